#include "engine/buffers.h"

#include <algorithm>

#include "engine/cuda.h"
#include "engine/device.h"
#include "engine/fp_environment.h"
#include "engine/fpga/decoder.h"
#include "engine/fpga/encoder.h"
#include "engine/huffman/axes.h"
#include "engine/multilevel/for_gpu.h"
#include "engine/pack/grids.h"
#include "engine/pack/planner.h"
#include "engine/threaded_encoder.h"
#include "engine/workers.h"
#include "engine/zfp/on_gpu.h"

namespace sluice {
namespace {

// How much of a device buffer the CPU fetches at a time.
constexpr size_t kFetchBytes = 16 * kChunkBytes;

template <class Span>
Placed<Span> placed(Span bytes) {
  return {bytes, bytes.empty() ? Place{} : place_of(bytes.data())};
}

bool wants_gpu(DeviceKind device, Place first, Place second = {}) {
  if (device == DeviceKind::automatic) return first.on_device() || second.on_device();
  return find_device(device).kind() == DeviceKind::cuda;
}

void copy(Source from, Target to, AfterStream after) {
  if (from.bytes.empty()) return;
  if (from.place.on_device() || to.place.on_device()) {
    cuda_plugin().copy(from, to, after);
  } else {
    std::ranges::copy(from.bytes, to.bytes.data());
  }
}

// Lets the CPU read a buffer, from front to back.
class HostView {
 public:
  HostView(Source source, AfterStream after) : source_(source), after_(after) {}

  // Valid until the next call; shorter than asked at the buffer's end.
  Bytes read(size_t offset, size_t bytes) {
    const Bytes rest = source_.bytes.subspan(offset);
    bytes = std::min(bytes, rest.size());
    if (!source_.place.on_device()) return rest.first(bytes);
    if (offset + bytes > offset_ + held_.size()) {
      held_.resize(std::clamp(rest.size(), bytes, std::max(bytes, kFetchBytes)));
      offset_ = offset;
      copy({rest.first(held_.size()), source_.place}, {held_, {}}, after_);
    }
    return Bytes(held_).subspan(offset - offset_, bytes);
  }

 private:
  Source source_;
  AfterStream after_;
  std::vector<std::byte> held_;
  size_t offset_ = 0;
};

ChunkSource chunks_of(Source message, AfterStream after) {
  return [=](uint64_t at, MutableBytes scratch) {
    const Bytes chunk = message.bytes.subspan(at, scratch.size());
    if (!message.place.on_device()) return chunk;
    copy({chunk, message.place}, {scratch, {}}, after);
    return Bytes(scratch);
  };
}

size_t bytes_of_chunks(const Coding& coding, size_t bytes_left, size_t chunks) {
  if (chunks >= bytes_left) return bytes_left;
  size_t bytes = 0;
  for (; chunks > 0 && bytes < bytes_left; --chunks)
    bytes += chunk_bytes_for(coding, bytes_left - bytes);
  return bytes;
}

[[noreturn]] void throw_no_room() {
  throw Error(Cause::no_space, "the output buffer is too small");
}

// As pack::Planner begins: short last dimensions are fields, and then comes the row.
void apply_shape(const Coding& coding, GpuMessage& message) {
  uint64_t run = message.memory.fields = std::clamp<int>(coding.fields, 1, pack::kMaxLag);
  const size_t ranks = coding.type == Type::bytes ? 0 : coding.shape.size();
  for (size_t rank = ranks; rank > 1 && run < pack::kMinRow; --rank) {
    run *= std::clamp<uint64_t>(coding.shape[rank - 1], 1, pack::kMaxRow + 1);
    if (run <= 4) message.memory.fields = run;
    message.shape_given = true;
  }
  if (run >= pack::kMinRow && run <= pack::kMaxRow) {
    message.memory.row_bytes = run * width_of(coding.type);
  }
}

GpuHuffman huffman_for_gpu(const Coding& coding, std::optional<int> exponent) {
  const huffman::Axes axes(coding.shape, std::clamp<int>(coding.fields, 1, pack::kMaxLag));
  GpuHuffman settings{.shape_given = axes.given()};
  std::ranges::copy(axes.distances(), settings.distances.begin());
  if (!exponent) return settings;
  settings.grids = in_default_fp_environment([&] {
    return huffman::message_grids(coding.type, coding.fill, *exponent, free_bound(coding));
  });
  return settings;
}

void decode_on_cpu(Source frames, Target values, AfterStream after, unsigned threads = 1) {
  HostView view(frames, after);
  std::vector<std::byte> spare;
  MutableBytes rest = values.bytes;
  for (size_t done = 0; done < frames.bytes.size();) {
    const FrameInfo info = read_frame_header(view.read(done, kFrameHeaderBytes));
    if (info.raw_bytes > rest.size()) break;
    if (values.place.on_device() && spare.size() < info.raw_bytes) spare.resize(info.raw_bytes);
    decode_frame(view.read(done, info.frame_bytes), spare.empty() ? rest : MutableBytes(spare),
                 threads);
    if (!spare.empty()) copy({Bytes(spare).first(info.raw_bytes), {}}, {rest, values.place}, after);
    rest = rest.subspan(info.raw_bytes);
    done += info.frame_bytes;
    if (done == frames.bytes.size() && rest.empty()) return;
  }
  if (frames.bytes.empty() && rest.empty()) return;
  throw Error(Cause::damaged, "the frames do not add up to the array: it is cut or damaged");
}

void decode_on_threads(Bytes frames, MutableBytes values, unsigned threads) {
  const Header first = peek_header(frames, values.size()).value_or(Header{});
  if (first.raw_bytes > kChunkBytes) {  // the threads share each block
    decode_on_cpu({frames, {}}, {values, {}}, {}, threads);
    return;
  }
  const Codec codec = first.codec;
  Workers workers(threads_for(threads, values.size() / bytes_worth_a_thread(codec)));
  while (const auto info = peek_header(frames, values.size())) {
    workers.add([frames, values] { decode_frame(frames, values); });
    frames = frames.subspan(info->frame_bytes);
    values = values.subspan(info->raw_bytes);
  }
  workers.finish_all();
  decode_on_cpu({frames, {}}, {values, {}}, {});  // says what is wrong with any rest
}

DeviceKind decode_on_fpga(Bytes frames, MutableBytes values, DeviceKind device) {
  FpgaDecoder decoder(FpgaDevice::open(device));
  while (const auto info = peek_header(frames, values.size())) {
    decoder.decode(frames, values);
    frames = frames.subspan(info->frame_bytes);
    values = values.subspan(info->raw_bytes);
  }
  decoder.flush();
  decode_on_cpu({frames, {}}, {values, {}}, {});  // says what is wrong with any rest
  return decoder.offloaded().device();
}

Range range_on_threads(Bytes values, const Coding& coding, unsigned threads) {
  const size_t piece =
      std::min(kFetchBytes, divide_up(values.size(), 4 * kChunkBytes * threads) * kChunkBytes);
  std::vector<Range> ranges(divide_up(values.size(), piece));
  Workers workers(threads);
  for (Range& range : ranges) {
    const Bytes part = values.first(std::min(piece, values.size()));
    workers.add([&range, &coding, part] { extend_range(range, part, coding.type, coding.fill); });
    values = values.subspan(part.size());
  }
  workers.finish_all();
  return in_default_fp_environment([&] {
    Range all;
    for (const Range& each : ranges)
      all = {std::min(all.min, each.min), std::max(all.max, each.max)};
    return all;
  });
}

}  // namespace

// Under ratio:N each chunk's step follows from the size of those before it, and verifying needs
// the values on the host: both go chunk by chunk.
std::optional<GpuMessage> message_for_gpu(const Coding& coding, size_t bytes) {
  const bool lossy = coding.type != Type::bytes && coding.mode.lossy();
  if (coding.verify || (lossy && coding.mode.ratio > 0)) return {};
  if (!gpu_codes(coding.type, coding.mode, coding.device)) return {};
  const bool huffman =
      codec_used(coding) == Codec::huffman && allows_unproven_gpu_code(coding.device);
  if (coding.codec != Codec::automatic && coding.codec != Codec::pack && !huffman) return {};
  GpuMessage message{coding.type, coding.fill, {}, bytes, false, coding.checksum};
  if (lossy) {
    message.exponent = in_default_fp_environment(
        [&] { return pack::exponent_for(coding.mode, coding.range, width_of(coding.type)); });
    if (coding.mode.pwrel > 0) message.digits = pack::digits_for(coding.mode.pwrel);
  }
  apply_shape(coding, message);
  if (huffman) {
    message.huffman = huffman_for_gpu(coding, message.exponent);
    message.lesson.axes.lag = message.huffman->distances[0];
  }
  return message;
}

bool is_device_memory(const void* pointer) { return place_of(pointer).on_device(); }

void copy_buffer(Bytes from, MutableBytes to, AfterStream after) {
  if (from.size() > to.size()) throw_no_room();
  copy(placed(from), placed(to), after);
}

std::optional<Header> peek_header(Bytes frames, size_t room, AfterStream after) {
  std::array<std::byte, kFrameHeaderBytes> start;
  if (frames.size() < start.size()) return std::nullopt;
  copy_buffer(frames.first(start.size()), start, after);
  try {
    const Header header = parse_header(start);
    if (header.frame_bytes > frames.size() || header.raw_bytes > room) return std::nullopt;
    return header;
  } catch (const Error&) {
    return std::nullopt;
  }
}

Range range_of_buffer(Bytes values, const Coding& coding, AfterStream after) {
  if (coding.type == Type::bytes || values.empty()) return {};
  const Source source = placed(values);
  // The CPU reads pageable memory faster than it can be sent.
  const bool near_gpu = source.place.on_device() || source.place.pinned;
  if (wants_gpu(coding.device, source.place) && near_gpu &&
      gpu_codes(coding.type, {}, coding.device)) {
    const auto found = try_gpu([&](const Gpu& gpu) {
      const Range range = gpu.range(source, coding.type, coding.fill, after);
      return Range{range.min + 0.0, range.max + 0.0};  // either zero may have come first
    });
    if (found) return *found;
  }
  const unsigned threads = threads_for(coding.threads, values.size() / (2 * kFetchBytes));
  if (threads > 1 && !source.place.on_device()) return range_on_threads(values, coding, threads);
  Range range;
  HostView view(source, after);
  for (size_t done = 0; done < values.size(); done += kFetchBytes) {
    extend_range(range, view.read(done, kFetchBytes), coding.type, coding.fill);
  }
  return range;
}

BufferEncoder::BufferEncoder(Coding coding, Bytes message, AfterStream after)
    : coding_(std::move(coding)),
      message_(placed(message)),
      after_(after),
      for_gpu_(message_for_gpu(coding_, message.size())) {}

size_t BufferEncoder::encode(MutableBytes frames, size_t most_chunks) {
  Bytes values = message_.bytes.subspan(totals_.raw_bytes);
  values = values.first(bytes_of_chunks(coding_, values.size(), most_chunks));
  if (values.empty()) return 0;
  const Target target = placed(frames);
  if (for_gpu_ && !encoder_ && wants_gpu(coding_.device, message_.place, target.place)) {
    if (const auto length = encode_on_gpu(values, target)) return *length;
    coding_.device = DeviceKind::cpu;
  }
  if (values.size() == message_.bytes.size()) {
    if (FpgaEncoder::suits(coding_, values.size())) return encode_on_fpga(target);
    if (ThreadedEncoder::suits(coding_, values.size())) return encode_on_threads(target);
  }
  if (!encoder_) catch_up();
  return encode_by_chunk(values, target);
}

std::optional<size_t> BufferEncoder::encode_on_gpu(Bytes values, Target frames) {
  const auto made = try_gpu([&](const Gpu& gpu) {
    return gpu.encode(*for_gpu_, {values, message_.place}, frames, after_);
  });
  if (!made) return std::nullopt;
  if (made->bytes > frames.bytes.size()) throw_no_room();
  for_gpu_->memory = made->memory;
  for_gpu_->lesson = made->lesson;
  totals_ += {values.size(), made->bytes, made->largest_bound};
  totals_.offloaded[DeviceKind::cuda] += values.size();
  return made->bytes;
}

// The planner learns from chunk to chunk, so the CPU goes over what a GPU has coded before it.
void BufferEncoder::catch_up() {
  if (ResidentMessage::suits(coding_, message_.place)) {
    resident_ = std::make_unique<ResidentMessage>(coding_, message_, after_);
    encoder_.emplace(coding_, message_.bytes.size(), resident_.get())
        .look_ahead(
            [&](uint64_t at, MutableBytes room) { return resident_->select(at, room.size()); });
    return;
  }
  encoder_.emplace(coding_, message_.bytes.size()).look_ahead(chunks_of(message_, after_));
  HostView view(message_, after_);
  std::vector<std::byte> frame(totals_.raw_bytes == 0 ? 0 : frame_capacity(kChunkBytes));
  for (size_t done = 0; done < totals_.raw_bytes; done += kChunkBytes) {
    encoder_->encode(view.read(done, kChunkBytes), frame);
  }
}

size_t BufferEncoder::encode_by_chunk(Bytes values, Target frames) {
  HostView view({values, message_.place}, after_);
  const uint64_t in_runs =
      totals_.offloaded[DeviceKind::cuda] - encoder_->totals().offloaded[DeviceKind::cuda];
  std::vector<std::byte> spare;
  size_t used = 0;
  for (size_t done = 0, bytes = 0; done < values.size(); done += bytes) {
    const uint64_t before = encoder_->totals().raw_bytes;
    used += encoder_->encode_on_gpu({values.subspan(done), message_.place},
                                    {frames.bytes.subspan(used), frames.place}, after_);
    bytes = encoder_->totals().raw_bytes - before;
    if (bytes > 0) continue;
    bytes = encoder_->next_chunk_bytes();
    const Bytes chunk = resident_ ? resident_->select(before, bytes) : view.read(done, bytes);
    const MutableBytes rest = frames.bytes.subspan(used);
    if (!frames.place.on_device() && rest.size() >= frame_capacity(bytes)) {
      used += encoder_->encode(chunk, rest);
      continue;
    }
    spare.resize(frame_capacity(bytes));
    const Bytes frame = Bytes(spare).first(encoder_->encode(chunk, spare));
    if (frame.size() > rest.size()) throw_no_room();
    copy({frame, {}}, {rest, frames.place}, after_);
    used += frame.size();
  }
  totals_ = encoder_->totals();
  totals_.offloaded[DeviceKind::cuda] += in_runs;
  return used;
}

size_t BufferEncoder::encode_on_threads(Target frames) {
  ThreadedEncoder encoder(coding_, message_.bytes.size(), chunks_of(message_, after_));
  while (encoder.totals().raw_bytes < message_.bytes.size()) {
    const MutableBytes rest = frames.bytes.subspan(encoder.totals().frame_bytes);
    const Bytes frame = encoder.next();
    if (frame.size() > rest.size()) throw_no_room();
    copy({frame, {}}, {rest, frames.place}, after_);
  }
  totals_ = encoder.totals();
  return totals_.frame_bytes;
}

size_t BufferEncoder::encode_on_fpga(Target frames) {
  FpgaEncoder encoder(coding_, message_.bytes.size(), chunks_of(message_, after_));
  std::vector<std::byte> frame(frame_capacity(kChunkBytes));
  while (encoder.totals().raw_bytes < message_.bytes.size()) {
    const MutableBytes rest = frames.bytes.subspan(encoder.totals().frame_bytes);
    const size_t bytes = encoder.encode(frame);
    if (bytes > rest.size()) throw_no_room();
    copy({Bytes(frame).first(bytes), {}}, {rest, frames.place}, after_);
  }
  totals_ = encoder.totals();
  return totals_.frame_bytes;
}

DeviceKind decode_buffer(Bytes frames, MutableBytes values, DeviceKind device, AfterStream after,
                         unsigned threads) {
  const Source source = placed(frames);
  const Target target = placed(values);
  if (wants_gpu(device, source.place, target.place) && !values.empty() && !frames.empty()) {
    // What the GPU refuses, the CPU decodes, or says what is wrong with it.
    const bool unproven = allows_unproven_gpu_code(device);
    const auto done =
        try_gpu([&](const Gpu& gpu) { return gpu.decode(source, target, unproven, after); });
    if (done.value_or(false)) return DeviceKind::cuda;
    if (done && unproven) {
      if (const auto used = zfp::decode_on_gpu(source, target, after, threads)) return *used;
      if (const auto used = multilevel::decode_on_gpu(source, target, after, threads)) return *used;
    }
  }
  const bool on_host = !source.place.on_device() && !target.place.on_device();
  if (on_host && is_fpga(device)) return decode_on_fpga(frames, values, device);
  if (on_host && threads != 1) {
    decode_on_threads(frames, values, threads);
  } else {
    decode_on_cpu(source, target, after, threads);
  }
  return DeviceKind::cpu;
}

CudaBuffer::CudaBuffer(size_t bytes, Kind kind)
    : kind_(kind),
      bytes_(cuda_plugin().allocate(std::max<size_t>(bytes, 1), kind == Kind::pinned), bytes) {}

CudaBuffer::~CudaBuffer() { cuda_plugin().release(bytes_.data(), kind_ == Kind::pinned); }

}  // namespace sluice
