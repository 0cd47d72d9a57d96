#include "gpu/pipeline.h"

#include <algorithm>
#include <cstring>

#include "engine/special_values.h"
#include "gpu/huffman/launch_decoder.h"
#include "gpu/huffman/launch_encoder.h"

namespace sluice::gpu {
namespace {

// In chunks. A small first batch starts the pipeline soon; later ones hide the launches.
constexpr size_t kFirstBatch = 8;
constexpr size_t kLargestBatch = 128;
// Up to so many bytes, a kernel writes frames to the host faster than a copy can be started.
constexpr size_t kLargestDirectWrite = kFirstBatch * kChunk;
constexpr u32 kRangeWarps = 16;
constexpr u32 kLongestWalk = 8;       // frames
constexpr size_t kLengthOffset = 12;  // of a frame's length in its header
constexpr size_t kCodecOffset = 3;
constexpr u8 kHuffmanCodec = 2;
constexpr size_t kMappingOffset = 6;
constexpr size_t kLongestFrame = kChunk + kFrameHeaderBytes;

const u8* start_of(Bytes bytes) { return reinterpret_cast<const u8*>(bytes.data()); }
u8* start_of(MutableBytes bytes) { return reinterpret_cast<u8*>(bytes.data()); }
u32 chunks_in(size_t bytes) { return static_cast<u32>(divide_up(bytes, kChunk)); }
size_t room_for_frames(size_t bytes) {
  return round_up(bytes, 16) + chunks_in(bytes) * kFrameHeaderBytes;
}

bool aligned(const void* pointer, size_t alignment) {
  return reinterpret_cast<uintptr_t>(pointer) % alignment == 0;
}

template <class Span>
bool in_reach(const Context& context, const Placed<Span>& buffer, size_t alignment) {
  return buffer.place.gpu == context.gpu && aligned(buffer.bytes.data(), alignment);
}

template <class Real>
Special special_of(const FillValues& fill, Type type = Type::bytes) {
  const SpecialValues<Real> values(fill, type);
  return {values.too_large, {values.fills[0], values.fills[1], values.fills[2], values.fills[3]}};
}

Chunks chunks_at(const u8* values, size_t bytes, Type type, const FillValues& fill) {
  return {values, bytes, chunks_in(bytes), type,
          type == Type::f64 ? special_of<double>(fill) : special_of<float>(fill, type)};
}

// A run of whole chunks.
class Batch {
 public:
  // Without a model, staged batches double.
  Batch(size_t total, bool staged, const BatchModel* model = nullptr)
      : model_(model),
        total_(total),
        wanted_(staged ? kFirstBatch : kMostChunks),
        largest_(staged ? kLargestBatch : kMostChunks) {}

  explicit operator bool() const { return offset_ < total_; }
  [[nodiscard]] size_t offset() const { return offset_; }
  [[nodiscard]] size_t bytes() const { return std::min(wanted_ * kChunk, total_ - offset_); }
  [[nodiscard]] Stage& stage(Context& context) const { return context.stages[index_ % 2]; }
  // Stages get their final size at once, as growing would stall the pipeline.
  [[nodiscard]] size_t most_bytes() const { return std::min(largest_ * kChunk, total_); }

  [[nodiscard]] Batch next() const {
    Batch next = *this;
    next.offset_ += bytes();
    next.wanted_ = model_ == nullptr ? std::min(2 * wanted_, largest_)
                                     : model_->next(wanted_ * kChunk, largest_ * kChunk) / kChunk;
    ++next.index_;
    return next;
  }

 private:
  const BatchModel* model_;
  size_t total_;
  size_t wanted_;
  size_t largest_;
  size_t offset_ = 0;
  size_t index_ = 0;
};

// Starts timing a call, and returns the model if that is to size its batches: from host to host.
const BatchModel* start_timing(Context& context, const BatchModel& model, Source from, Target to,
                               size_t value_bytes) {
  const bool timed =
      !from.place.on_device() && !to.place.on_device() && value_bytes > kFirstBatch * kChunk;
  context.stopwatch.restart(timed);
  return timed ? &model : nullptr;
}

// Brings batches of values to where a kernel can read them.
class Inflow {
 public:
  Inflow(Context& context, Source values)
      : context_(context), values_(values), staged_(!in_reach(context, values, kValueAlignment)) {}

  [[nodiscard]] bool staged() const { return staged_; }

  // The batch that last used the stage must be done.
  void send(const Batch& batch) const {
    if (!staged_ || !batch) return;
    Stage& stage = batch.stage(context_);
    u8* const to = stage.in.reserve(batch.most_bytes());
    context_.stopwatch.time(Step::copy_in, batch.bytes(), context_.in, [&] {
      runtime::copy(values_.bytes.data() + batch.offset(), batch.bytes(), to, context_.in);
    });
    runtime::record(stage.arrived, context_.in);
  }

  [[nodiscard]] const u8* receive(const Batch& batch) const {
    if (!staged_) return start_of(values_.bytes) + batch.offset();
    runtime::wait(context_.code, batch.stage(context_).arrived);
    return batch.stage(context_).in.reserve(batch.bytes());
  }

 private:
  Context& context_;
  Source values_;
  bool staged_;
};

void launch_encoder(Context& context, const GpuMessage& message, const GpuFrames& before,
                    const Chunks& chunks, u8* frames, size_t room) {
  const PlannerMemory& memory = before.memory;
  const auto segments = static_cast<u32>(segment_of(memory.chunks + chunks.count - 1) -
                                         segment_of(memory.chunks) + 1);
  const runtime::Shape shape = context.coder_shape(chunks.count);
  const PlanJob plan{context.work,
                     chunks,
                     special_of<float>({}),
                     special_of<double>({}),
                     memory,
                     message.bytes,
                     message.exponent.value_or(0),
                     message.exponent.has_value(),
                     message.shape_given};
  const EncodeJob encode{context.work,     chunks, frames, room, segments,
                         message.checksum, false,  {},     0};
  const bool tapers = message.digits && message.exponent;
  const bool common = !tapers && !is_half(message.type);
  if (tapers) {
    runtime::launch(ChunkRangeJob{{context.work, chunks}}, {chunks.count, kRangeWarps, kNotesBytes},
                    context.code);
  }
  if (common) {
    runtime::launch(plan, context.planner_shape(segments), context.code);
  } else {
    runtime::launch(FullPlanJob{plan, special_of<float>(message.fill), message.digits.value_or(-1)},
                    context.planner_shape(segments), context.code);
  }
  if (message.huffman) {
    launch_huffman(context, *message.huffman, before.lesson, memory.chunks, encode, shape);
  } else if (common) {
    runtime::launch(encode, shape, context.code);
  } else {
    runtime::launch(FullEncodeJob{encode}, shape, context.code);
  }
}

// One chunk, where a kernel can read it.
Chunks reach(Context& context, Source chunk, Type type, const FillValues& fill) {
  if (in_reach(context, chunk, kValueAlignment)) {
    return chunks_at(start_of(chunk.bytes), chunk.bytes.size(), type, fill);
  }
  u8* staged = context.stages[0].in.reserve(kChunk);
  runtime::copy(chunk.bytes.data(), chunk.bytes.size(), staged, context.code);
  return chunks_at(staged, chunk.bytes.size(), type, fill);
}

// Null if the frames are to go through a stage.
u8* direct_target(Context& context, Target frames, size_t value_bytes) {
  if (in_reach(context, frames, kFramesAlignment)) return start_of(frames.bytes);
  if (frames.place.on_device() || value_bytes > kLargestDirectWrite) return nullptr;
  if (frames.place.pinned && aligned(frames.bytes.data(), kFramesAlignment)) {
    return start_of(frames.bytes);
  }
  return context.host_frames.reserve(room_for_frames(value_bytes));
}

// Null unless there are `count` frames, none too long, and they end with the buffer.
const u64* index_on_host(Context& context, Bytes frames, u32 count) {
  u64* starts = context.host_starts.reserve<u64>(count + 1);
  starts[0] = 0;
  for (u32 i = 0; i < count; ++i) {
    if (starts[i] + kFrameHeaderBytes > frames.size()) return nullptr;
    const u32 length = load<u32>(frames.data() + starts[i] + kLengthOffset);
    if (length < kFrameHeaderBytes || length > kLongestFrame || length % 16 != 0) return nullptr;
    starts[i + 1] = starts[i] + length;
  }
  return starts[count] == frames.size() ? starts : nullptr;
}

const u64* index_on_device(Context& context, const u8* frames, size_t bytes, u32 count) {
  constexpr u32 kScanWarps = 4;
  const u32 spans = count <= kLongestWalk ? 0 : std::min(count, kMostSpans);
  const IndexJob job{context.work, frames, bytes, context.starts.reserve<u64>(count + 1),
                     count,        spans};
  if (spans != 0) {
    runtime::launch(ScanJob{job}, {static_cast<u32>(divide_up(spans, kScanWarps)), kScanWarps, 0},
                    context.code);
  }
  runtime::launch(job, {1, spans / kLanes + (spans < kMostSpans ? 1 : 0), kNotesBytes},
                  context.code);
  return job.starts;
}

// Frames where a kernel can read them, or else in host memory.
struct IndexedFrames {
  const u8* frames;
  const u64* starts;
  bool staged;
};

IndexedFrames index_frames(Context& context, Source frames, u32 count) {
  const u8* start = start_of(frames.bytes);
  if (!frames.place.on_device()) {
    return {start, index_on_host(context, frames.bytes, count), true};
  }
  if (!in_reach(context, frames, kFramesAlignment)) {
    u8* copy = context.stages[0].in.reserve(frames.bytes.size());
    runtime::copy(start, frames.bytes.size(), copy, context.code);
    start = copy;
  }
  return {start, index_on_device(context, start, frames.bytes.size(), count), false};
}

// Returns where the kernel will find the batch's first frame.
const u8* stage_frames(Context& context, const Batch& batch, const u8* frames, const u64* starts) {
  Stage& stage = batch.stage(context);
  u8* staged = stage.in.reserve(chunks_in(batch.most_bytes()) * kLongestFrame);
  runtime::wait(context.in, stage.coded);
  context.stopwatch.time(Step::copy_in, batch.bytes(), context.in, [&] {
    runtime::copy(frames + starts[0], starts[chunks_in(batch.bytes())] - starts[0], staged,
                  context.in);
  });
  runtime::record(stage.arrived, context.in);
  runtime::wait(context.code, stage.arrived);
  return staged;
}

// After the job's launch. Waiting for its answer would stall a pipeline, but costs a `direct` call
// nothing.
bool may_hold_huffman(Context& context, const IndexedFrames& index, const DecodeJob& job,
                      bool direct) {
  if (index.staged) {
    return std::any_of(job.starts, job.starts + job.count, [&](u64 start) {
      return index.frames[start + kCodecOffset] == kHuffmanCodec;
    });
  }
  if (!direct) return true;
  runtime::finish(context.code);
  return context.work.outcome->met_huffman != 0;
}

// A stage's way out, once the copy that last used it is done.
u8* claim_exit(Context& context, Stage& stage, size_t bytes) {
  runtime::wait(context.code, stage.left);
  return stage.out.reserve(bytes);
}

void leave(Context& context, const Batch& batch, size_t bytes, void* to) {
  Stage& stage = batch.stage(context);
  context.stopwatch.time(Step::copy_out, batch.bytes(), context.out,
                         [&] { runtime::copy(stage.out.reserve(bytes), bytes, to, context.out); });
  runtime::record(stage.left, context.out);
}

}  // namespace

Range find_range(Context& context, Source values, Type type, const FillValues& fill) {
  const Inflow inflow(context, values);
  Range range;
  Batch batch(values.bytes.size(), inflow.staged());
  for (inflow.send(batch); batch; batch = batch.next()) {
    const u32 blocks = std::min(
        {4 * chunks_in(batch.bytes()), 2 * context.properties.processors, kMostRangeBlocks});
    runtime::launch(
        RangeJob{context.work, chunks_at(inflow.receive(batch), batch.bytes(), type, fill)},
        {blocks, kMostWarps, kNotesBytes}, context.code);
    inflow.send(batch.next());
    runtime::finish(context.code);
    for (const Range& part : std::span(context.work.outcome->ranges, blocks)) {
      range = {std::min(range.min, part.min), std::max(range.max, part.max)};
    }
  }
  return range;
}

GpuFrames encode(Context& context, const GpuMessage& message, Source values, Target frames) {
  const Inflow inflow(context, values);
  u8* const direct = direct_target(context, frames, values.bytes.size());
  const size_t room = frames.bytes.size();
  const Outcome& outcome = *context.work.outcome;
  GpuFrames made{0, 0, message.memory, message.lesson};
  Batch batch(values.bytes.size(), inflow.staged() || direct == nullptr,
              start_timing(context, context.encoding, values, frames, values.bytes.size()));
  for (inflow.send(batch); batch && made.bytes <= room; batch = batch.next()) {
    Stage& stage = batch.stage(context);
    u8* target = direct != nullptr
                     ? direct + made.bytes
                     : claim_exit(context, stage, room_for_frames(batch.most_bytes()));
    const Chunks chunks =
        chunks_at(inflow.receive(batch), batch.bytes(), message.type, message.fill);
    context.stopwatch.time(Step::code, batch.bytes(), context.code, [&] {
      launch_encoder(context, message, made, chunks, target, room - made.bytes);
    });
    inflow.send(batch.next());
    runtime::finish(context.code);
    if (direct == nullptr && outcome.frame_bytes <= room - made.bytes) {
      leave(context, batch, outcome.frame_bytes, frames.bytes.data() + made.bytes);
    }
    const std::span bounds(outcome.bounds, context.coder_shape(chunks.count).blocks);
    made = {made.bytes + outcome.frame_bytes,
            std::max(made.largest_bound, std::ranges::max(bounds)), outcome.memory, outcome.lesson};
  }
  if (inflow.staged()) runtime::finish(context.in);
  if (direct == nullptr) {
    runtime::finish(context.out);
  } else if (direct != start_of(frames.bytes) && made.bytes <= room) {
    std::memcpy(frames.bytes.data(), direct, made.bytes);
  }
  context.stopwatch.report(context.encoding);
  return made;
}

pack::Packed encode(Context& context, const pack::Plan& plan, Source chunk, size_t room,
                    MutableBytes payload) {
  u8* frame = context.host_frames.reserve(kLongestFrame);
  const runtime::Shape shape = context.coder_shape(1);
  const Type type = pack::is_grid(plan.mapping) ? pack::type_of(plan.mapping) : Type::bytes;
  const Plan given{plan.mapping,
                   plan.exact,
                   static_cast<u8>(plan.predictor.lag),
                   static_cast<u8>(plan.coarse_tiles),
                   static_cast<u16>(plan.predictor.row),
                   static_cast<int16_t>(plan.exponent),
                   static_cast<u8>(plan.digits)};
  const EncodeJob job{context.work,
                      reach(context, chunk, type, plan.fill),
                      frame,
                      payload.empty() ? 0 : kLongestFrame,
                      0,
                      false,
                      true,
                      given,
                      static_cast<u32>(std::min<size_t>(room, kChunk))};
  if (is_common(plan.mapping)) {
    runtime::launch(job, shape, context.code);
  } else {
    runtime::launch(FullEncodeJob{job}, shape, context.code);
  }
  runtime::finish(context.code);
  const Outcome& outcome = *context.work.outcome;
  if (!payload.empty())
    std::memcpy(payload.data(), frame + kFrameHeaderBytes, outcome.payload_bytes);
  return {outcome.payload_bytes, outcome.listed};
}

Range sample(Context& context, const GpuChunk& chunk, std::span<const u32> starts,
             MutableBytes mirror) {
  SampleJob job{{context.work, reach(context, chunk.values, chunk.type, chunk.fill)},
                context.host_frames.reserve(kLongestFrame),
                static_cast<u32>(starts.size()),
                {}};
  std::ranges::copy(starts, job.starts);
  runtime::launch(job, {1, kRangeWarps, kNotesBytes}, context.code);
  runtime::finish(context.code);
  const size_t width = width_of(chunk.type);
  const size_t run_bytes = pack::kSampleRun * width;
  for (size_t i = 0; i < starts.size(); ++i) {
    std::memcpy(mirror.data() + starts[i] * width, job.runs + i * run_bytes, run_bytes);
  }
  return context.work.outcome->ranges[0];
}

size_t find_row(Context& context, const GpuChunk& chunk, size_t lag, size_t longest) {
  Chunks values = reach(context, chunk.values, chunk.type, chunk.fill);
  if (is_half(chunk.type)) values.special = special_of<float>(chunk.fill);
  runtime::launch(RowJob{{context.work, values}, static_cast<u32>(lag), static_cast<u32>(longest)},
                  context.planner_shape(1), context.code);
  runtime::finish(context.code);
  return context.work.outcome->row;
}

namespace {

// A guess from the first frame, which saves a second pass if that would cross the bus.
Mappings likely_mappings(Context& context, Source frames, Target values) {
  if (frames.bytes.size() < kFrameHeaderBytes ||
      (frames.place.on_device() && values.place.on_device())) {
    return Mappings::common;
  }
  const u8* header = start_of(frames.bytes);
  if (frames.place.on_device()) {
    u8* fetched = context.host_frames.reserve(kFrameHeaderBytes);
    runtime::copy(header, kFrameHeaderBytes, fetched, context.code);
    runtime::finish(context.code);
    header = fetched;
  }
  return is_common(static_cast<pack::Mapping>(header[kMappingOffset])) ? Mappings::common
                                                                       : Mappings::all;
}

bool decode_with(Mappings mappings, Context& context, Source frames, Target values, bool huffman) {
  Outcome& outcome = *context.work.outcome;
  outcome.refused = outcome.uncommon = outcome.met_huffman = 0;
  const IndexedFrames index = index_frames(context, frames, chunks_in(values.bytes.size()));
  if (index.starts == nullptr) return false;
  const bool direct = in_reach(context, values, kValueAlignment);
  const BatchModel* model =
      start_timing(context, context.decoding, frames, values, values.bytes.size());
  for (Batch batch(values.bytes.size(), index.staged || !direct, model); batch;
       batch = batch.next()) {
    Stage& stage = batch.stage(context);
    const u64* starts = index.starts + batch.offset() / kChunk;
    const u32 count = chunks_in(batch.bytes());
    const runtime::Shape shape = context.coder_shape(count);
    u8* const to = start_of(values.bytes) + batch.offset();
    const u8* from =
        index.staged ? stage_frames(context, batch, index.frames, starts) : index.frames;
    const DecodeJob job{context.work,
                        from,
                        index.staged ? starts[0] : 0,
                        starts,
                        direct ? to : claim_exit(context, stage, batch.most_bytes()),
                        batch.bytes(),
                        count};
    context.stopwatch.time(Step::code, batch.bytes(), context.code, [&] {
      if (mappings == Mappings::common) {
        runtime::launch(job, shape, context.code);
      } else {
        runtime::launch(FullDecodeJob{job}, shape, context.code);
      }
      if (huffman && may_hold_huffman(context, index, job, direct)) {
        launch_huffman_decoder(context, job);
      }
    });
    if (index.staged || !direct) runtime::record(stage.coded, context.code);
    if (direct) continue;
    runtime::wait(context.out, stage.coded);
    leave(context, batch, batch.bytes(), to);
  }
  runtime::finish(direct ? context.code : context.out);
  context.stopwatch.report(context.decoding);
  return outcome.refused == 0 && (huffman || outcome.met_huffman == 0);
}

}  // namespace

bool decode(Context& context, Source frames, Target values, bool unproven) {
  const Mappings first = unproven ? likely_mappings(context, frames, values) : Mappings::common;
  if (decode_with(first, context, frames, values, unproven)) return true;
  return unproven && context.work.outcome->uncommon != 0 &&
         decode_with(Mappings::all, context, frames, values, unproven);
}

}  // namespace sluice::gpu
