#include "config/error.h"
#include "engine/multilevel/head.h"
#include "engine/multilevel/segment.h"
#include "gpu/multilevel/codec.h"
#include "gpu/multilevel/launch.h"

namespace sluice {

// The plugin links only the heads and models of the engine.
void throw_damaged_frame(std::string_view what) { throw Error(Cause::damaged, std::string(what)); }

}  // namespace sluice

namespace sluice::gpu::ml {
namespace {

// More than the longest head and kMostSegments lengths.
constexpr size_t kFrontBytes = size_t{10} << 10;

using AllPlaces = std::array<PassPlaces, format::kMostPasses>;

AllPlaces places_of(const format::Plan& plan) {
  const format::Axes strides = format::Lattice(plan).strides;
  AllPlaces all;
  for (u32 i = 0; i < plan.pass_count; ++i) {
    const format::PassPoints points = format::points_of(plan, i);
    all[i] = {points.first_code, points.spacing[points.axis] * strides[points.axis],
              points.counts[1], points.counts[2]};
    for (size_t k = 0; k < format::kAxes; ++k) {
      all[i].strides[k] = (points.place(k, 1) - points.place(k, 0)) * strides[k];
    }
  }
  return all;
}

bool has_marks(const format::Model& model) {
  for (u32 token = 0; token < kTokens; ++token) {
    if (token % format::kSymbols >= format::kMarkSymbol && model.roots[token] != 0) return true;
  }
  return false;
}

// The host checks every length; kernels check the segments' words and the patches' positions.
class BatchDecoder {
 public:
  BatchDecoder(Context& context, Type type, std::span<format::GpuFrame> frames)
      : context_(context),
        type_(type),
        width_(width_of(type)),
        frames_(frames),
        mail_(*context.multilevel.mail.reserve<Mail>(1)) {}

  bool run() {
    fetch_frames();
    try {
      for (size_t i = 0; i < frames_.size(); ++i) read_front(i);
    } catch (const Error&) {
      return false;
    }
    Shares::deal(context_.multilevel.work, [&](Shares& shares) { take_memory(shares); });
    mail_.damaged = 0;
    runtime::copy(&mail_.guides, sizeof(Guides), guides_, context_.code);
    read_segments();
    launch_sweeps(context_, type_, sweeps_, nullptr);
    restore_kept_values();
    const Checksums checksums = start_checksums();
    deliver();
    for (size_t i = 0; i < frames_.size(); ++i) {
      const auto expected = load<u32>(&mail_.fronts[i][Checksums::kOffset]);
      if (frames_[i].checksum && checksums.of(i) != expected) return false;
    }
    return mail_.damaged == 0;
  }

 private:
  struct Guides {
    std::array<Tables, kBatch> tables;
    std::array<AllPlaces, kBatch> places;
  };

  // In pinned memory.
  struct Mail {
    std::array<std::array<u8, kFrontBytes>, kBatch> fronts;
    Guides guides;
    Checksums::Spans spans;
    u32 damaged;
  };

  // Its parts, on the device.
  struct Block {
    u8* frame = nullptr;
    const u8* words = nullptr;
    const u8* patch_lists = nullptr;
    const u8* tail = nullptr;
    u32 patches = 0;
    bool has_marks = false;
  };

  [[nodiscard]] u32 front_bytes(size_t i) const {
    return std::min(kFrontBytes, frames_[i].frame.bytes.size());
  }
  [[nodiscard]] u32 tail_bytes(size_t i) const { return frames_[i].values.bytes.size() % width_; }

  void fetch_frames() {
    Shares::deal(context_.multilevel.frames, [&](Shares& shares) {
      for (size_t i = 0; i < frames_.size(); ++i) {
        const Source& frame = frames_[i].frame;
        blocks_[i].frame = is_in_reach(context_, frame, kFrameAlignment)
                               ? const_cast<u8*>(bytes_at(frame.bytes))
                               : shares.take(frame.bytes.size());
      }
    });
    std::vector<Piece> fronts;
    for (size_t i = 0; i < frames_.size(); ++i) {
      const Source& frame = frames_[i].frame;
      if (!is_in_reach(context_, frame, kFrameAlignment)) {
        runtime::copy(frame.bytes.data(), frame.bytes.size(), blocks_[i].frame, context_.code);
      }
      fronts.push_back({blocks_[i].frame, mail_.fronts[i].data(), front_bytes(i)});
    }
    copy_pieces(context_, fronts);
    runtime::finish(context_.code);
  }

  static void require(bool usual) {
    if (!usual) throw_damaged_frame("its lengths are not those of an encoder");
  }

  void read_front(size_t i) {
    const size_t bytes = frames_[i].values.bytes.size();
    require(bytes >= width_ && bytes <= format::kLargestBlock);
    format::PayloadReader reader(std::as_bytes(std::span(mail_.fronts[i]).first(front_bytes(i))));
    reader.take(kFrameHeaderBytes);
    const format::Head head = format::Head::read(type_, bytes / width_, reader);
    Sweep& sweep = sweeps_.emplace_back(Sweep{head.plan});
    sweep.lanes = {nullptr, head.lane_length,
                   format::Segments(sweep.codes(), head.lane_length).count};
    require(sweep.lanes.segments <= kMostSegments);

    Tables& tables = mail_.guides.tables[i];
    tables.ranges = head.model.ranges();
    tables.starts[0] = 0;
    for (u32 segment = 0; segment < sweep.lanes.segments; ++segment) {
      const u32 words = reader.get<u32>();
      require(words >= kStateWords && words <= format::most_words(head.lane_length));
      tables.starts[segment + 1] = tables.starts[segment] + words;
    }
    const size_t words_at = front_bytes(i) - reader.left();
    const size_t patches_at = words_at + tables.starts[sweep.lanes.segments] * sizeof(u16);
    const size_t tail_at = patches_at + head.patches * (sizeof(u32) + width_);
    frames_[i].used = tail_at + tail_bytes(i) - kFrameHeaderBytes;
    require(tail_at + tail_bytes(i) <= frames_[i].frame.bytes.size());
    require(frames_[i].frame.bytes.size() <= Checksums::kLongestFrame);

    u8* frame = blocks_[i].frame;
    blocks_[i] = {frame,           frame + words_at, frame + patches_at,
                  frame + tail_at, head.patches,     has_marks(head.model)};
    if (blocks_[i].has_marks) mail_.guides.places[i] = places_of(head.plan);
  }

  void take_memory(Shares& shares) {
    guides_ = shares.take<Guides>(1);
    for (size_t i = 0; i < frames_.size(); ++i) {
      const Target& values = frames_[i].values;
      Sweep& sweep = sweeps_[i];
      sweep.values = is_in_reach(context_, values, width_) ? bytes_at(values.bytes)
                                                           : shares.take(values.bytes.size());
      sweep.lanes.codes = shares.take<int32_t>(sweep.padded_codes());
      sweep.take_known(shares, width_);
    }
  }

  void read_segments() {
    Launch<ReadJob> launch;
    for (size_t i = 0; i < frames_.size(); ++i) {
      launch.add(Read{sweeps_[i].lanes, &guides_->tables[i], blocks_[i].words, &mail_.damaged},
                 divide_up(sweeps_[i].lanes.segments, kSegmentWarps));
    }
    launch.start(context_, kSegmentWarps, sizeof(ReadShared));
  }

  void restore_kept_values() {
    Launch<ApplyMarksJob> marks;
    Launch<ApplyPatchesJob> patches;
    std::vector<Piece> tails;
    for (size_t i = 0; i < frames_.size(); ++i) {
      const Block& block = blocks_[i];
      const Sweep& sweep = sweeps_[i];
      const format::Plan& plan = sweep.plan;
      if (block.has_marks && plan.pass_count > 0) {
        marks.add(
            ApplyMarks{sweep.lanes.codes, sweep.codes(), &guides_->places[i][plan.pass_count - 1],
                       plan.marks, width_, sweep.values, plan.count},
            divide_up(sweep.codes(), kTeamThreads * kMarkCodesEach));
      }
      patches.add(ApplyPatches{block.patch_lists, block.patches, width_, sweep.values, plan.count,
                               &mail_.damaged},
                  divide_up(block.patches, kTeamThreads));
      if (tail_bytes(i) == 0) continue;
      tails.push_back({block.tail, sweep.values + size_t{plan.count} * width_, tail_bytes(i)});
    }
    marks.start(context_);
    patches.start(context_);
    copy_pieces(context_, tails);
  }

  Checksums start_checksums() {
    Checksums checksums(mail_.spans);
    for (size_t i = 0; i < frames_.size(); ++i) {
      if (!frames_[i].checksum) continue;
      checksums.add(i, mail_.fronts[i].data(), blocks_[i].frame, frames_[i].frame.bytes.size());
    }
    checksums.start(context_);
    return checksums;
  }

  void deliver() {
    for (size_t i = 0; i < frames_.size(); ++i) {
      const Target& values = frames_[i].values;
      if (is_in_reach(context_, values, width_)) continue;
      runtime::copy(sweeps_[i].values, values.bytes.size(), values.bytes.data(), context_.code);
    }
    runtime::finish(context_.code);
  }

  Context& context_;
  Type type_;
  u32 width_;
  std::span<format::GpuFrame> frames_;
  Mail& mail_;
  std::array<Block, kBatch> blocks_{};
  std::vector<Sweep> sweeps_;
  Guides* guides_ = nullptr;
};

}  // namespace

bool decode(Context& context, Type type, std::span<format::GpuFrame> frames) {
  while (!frames.empty()) {
    const size_t count = std::min<size_t>(kBatch, frames.size());
    if (!BatchDecoder(context, type, frames.first(count)).run()) return false;
    frames = frames.subspan(count);
  }
  return true;
}

}  // namespace sluice::gpu::ml
