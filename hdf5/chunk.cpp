#include "hdf5/chunk.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "config/error.h"
#include "engine/bits.h"
#include "engine/crc.h"
#include "engine/fp_environment.h"
#include "hdf5/elements.h"
#include "hdf5/rewrites.h"

namespace sluice::hdf5 {
namespace {

constexpr uint32_t kMagic = 0x35484c53;  // "SLH5"
constexpr uint8_t kVersion = 1;
constexpr uint8_t kSwapped = 1;
constexpr uint8_t kHasStandIn = 2;

struct ChunkHeader {
  uint32_t magic = kMagic;
  uint8_t version = kVersion;
  uint8_t flags = 0;
  uint16_t width = 0;  // of an element; 0 without flags
  uint64_t stream_bytes = 0;
  uint64_t fill_bits = 0;
  uint32_t raw_bytes = 0;
  uint32_t checksum = 0;
};
static_assert(sizeof(ChunkHeader) == kChunkHeaderBytes);

[[noreturn]] void throw_damaged(std::string_view what) {
  throw Error(Cause::damaged, fmt::format("a chunk is damaged: {}", what));
}

// Covers the headers of the frames, and through their own checksums all the rest and its order.
uint32_t checksum_of(const ChunkHeader& header, Bytes frames) {
  const Bytes own = std::as_bytes(std::span(&header, 1));
  uint32_t crc = extend_crc(UINT32_MAX, own.first(offsetof(ChunkHeader, checksum)));
  uint64_t raw_bytes = 0;
  while (!frames.empty()) {
    const FrameInfo frame = read_frame_header(frames);
    if (frame.frame_bytes > frames.size()) throw_damaged("a frame reaches past its end");
    crc = extend_crc(crc, frames.first(kFrameHeaderBytes));
    raw_bytes += frame.raw_bytes;
    frames = frames.subspan(frame.frame_bytes);
  }
  if (raw_bytes != header.raw_bytes) throw_damaged("its frames do not add up to its length");
  return ~crc;
}

Bytes frames_of(const ChunkHeader& header, Bytes stream) {
  return stream.first(header.stream_bytes).subspan(kChunkHeaderBytes);
}

ChunkHeader read_header(Bytes stream) {
  if (stream.size() < kChunkHeaderBytes) throw_damaged("it is cut inside its header");
  const auto header = load<ChunkHeader>(stream.data());
  if (header.magic != kMagic) throw_damaged("it does not begin as Sluice's chunks do");
  if (header.version != kVersion) {
    throw Error(Cause::unsupported,
                fmt::format("a chunk is damaged or of a later release: its version is {}, not {}",
                            header.version, kVersion));
  }
  if (header.stream_bytes < kChunkHeaderBytes || header.stream_bytes > stream.size()) {
    throw_damaged(fmt::format("it claims {} bytes and has {}", header.stream_bytes, stream.size()));
  }
  if (header.checksum != checksum_of(header, frames_of(header, stream))) {
    throw_damaged("its checksum does not match");
  }
  const bool has_width = header.width == 2 || header.width == 4 || header.width == 8;
  if (header.flags > (kSwapped | kHasStandIn) || (header.flags != 0 && !has_width)) {
    throw_damaged("its flags are unknown");
  }
  return header;
}

size_t write_stream(ChunkHeader header, Coding coding, Bytes values, MutableBytes stream) {
  if (values.size() > kMostChunkBytes) {
    throw Error(Cause::bad_input, "a chunk must be smaller than 4 GiB");
  }
  if (stream.size() < kChunkHeaderBytes) throw Error(Cause::no_space, "a chunk does not fit");
  coding.checksum = true;
  coding.message_overhead = kChunkHeaderBytes;
  BufferEncoder encoder(std::move(coding), values);
  header.stream_bytes = kChunkHeaderBytes + encoder.encode(stream.subspan(kChunkHeaderBytes));
  header.raw_bytes = static_cast<uint32_t>(values.size());
  header.checksum = checksum_of(header, frames_of(header, stream));
  put(stream.data(), header);
  return header.stream_bytes;
}

// Rounding to a power of two moves nothing a second time, unless the step has grown, as it may
// under rel and ratio. All such moves add up to less than twice the last, so half of each limit is
// safe. Rounded values may also span more than the true ones did.
Mode safe_to_repeat(Mode mode) {
  if (!(mode.rel > 0 || mode.ratio > 0)) return mode;
  const auto half = [](double limit) { return limit / 2 > 0 ? limit / 2 : limit; };
  mode.abs = half(mode.abs);
  mode.pwrel = half(mode.pwrel);
  mode.rel = half(mode.rel / (1 + mode.rel));
  return mode;
}

}  // namespace

Coding coding_for(const Parameters& parameters, Bytes values) {
  Coding coding{.fill = parameters.fill,
                .codec = codec_for_storage(parameters.codec),
                .device = DeviceKind::cpu,
                .checksum = true,
                .binary_step = true,
                .largest_chunk = kBlockChunkBytes};
  if (!parameters.layout || parameters.layout->type == Type::bytes) return coding;
  coding.type = parameters.layout->type;
  coding.shape = parameters.layout->shape;
  coding.mode = is_block_codec(coding.codec)
                    ? parameters.mode
                    : in_default_fp_environment([&] { return safe_to_repeat(parameters.mode); });
  if (coding.mode.rel > 0) coding.range = range_without_padding(values, coding.type, coding.fill);
  return coding;
}

size_t encode_chunk(Coding coding, Bytes chunk, MutableBytes stream) {
  return write_stream({}, std::move(coding), chunk, stream);
}

size_t encode_chunk(const Parameters& parameters, Bytes chunk, MutableBytes stream, bool rewrite) {
  const Layout layout = parameters.layout.value_or(Layout{});
  if (layout.chunk_bytes != 0 && layout.chunk_bytes != chunk.size()) {
    throw Error(Cause::bad_input, fmt::format("a chunk has {} bytes, and the dataset's have {}",
                                              chunk.size(), layout.chunk_bytes));
  }
  const size_t width = width_of(layout.type);
  ChunkHeader header;
  std::vector<std::byte> copy;
  const auto change = [&](uint8_t flag) -> MutableBytes {
    if (header.flags == 0) copy.assign(chunk.begin(), chunk.end());
    header.flags |= flag;
    header.width = static_cast<uint16_t>(width);
    chunk = copy;
    return copy;
  };
  if (layout.big_endian && width > 1) swap_bytes(change(kSwapped), width);

  // The engine's list of fill values may be full, but it keeps every NaN.
  Parameters used =
      is_block_codec(parameters.codec) ? share_limits(parameters, rewrite) : parameters;
  // Only zfp moves zeros.
  const bool moves = may_move(layout.fill_bits, layout.type, used.fill) ||
                     (used.codec == Codec::zfp && layout.fill_bits == 0 && width >= sizeof(float));
  if (used.mode.lossy() && moves && contains(chunk, width, layout.fill_bits)) {
    if (contains(chunk, width, stand_in(width))) {
      used.mode = {};
    } else {
      replace(change(kHasStandIn), width, layout.fill_bits, stand_in(width));
      header.fill_bits = layout.fill_bits;
    }
  }
  return write_stream(header, coding_for(used, chunk), chunk, stream);
}

size_t decoded_bytes(Bytes stream) { return read_header(stream).raw_bytes; }

void decode_chunk(Bytes stream, MutableBytes chunk) {
  const ChunkHeader header = read_header(stream);
  decode_buffer(frames_of(header, stream), chunk, DeviceKind::cpu);
  if ((header.flags & kHasStandIn) != 0) {
    replace(chunk, header.width, stand_in(header.width), header.fill_bits);
  }
  if ((header.flags & kSwapped) != 0) swap_bytes(chunk, header.width);
}

}  // namespace sluice::hdf5
