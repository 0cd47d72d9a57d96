#include "engine/blocks.h"

#include <algorithm>
#include <cmath>

#include "engine/buffers.h"
#include "engine/multilevel/codec.h"
#include "engine/rate_control.h"
#include "engine/verification.h"
#include "engine/zfp/codec.h"

namespace sluice {
namespace {

static_assert(kBlockChunkBytes <= multilevel::kLargestBlock);

// The largest of a value, a row, a plane and so on that fits.
uint64_t largest_slice(const Coding& coding, size_t most_bytes) {
  uint64_t slice = width_of(coding.type) * std::clamp<int>(coding.fields, 1, pack::kMaxLag);
  for (size_t rank = coding.shape.size(); rank > 1; --rank) {
    const uint64_t length = std::max<uint64_t>(coding.shape[rank - 1], 1);
    if (length > most_bytes / slice) break;
    slice *= length;
  }
  return slice;
}

// What the header can promise for a block, when `absolute` may be 0 for none.
double bound_of_block(const Coding& coding, double absolute, Bytes block) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  double bound = absolute > 0 ? std::min(absolute, kLargest) : kLargest;
  if (coding.mode.pwrel > 0) {
    Range range;
    extend_range(range, block, coding.type, coding.fill);
    const double largest = std::max({-range.min, range.max, 0.0});
    bound = std::min(bound, std::nextafter(coding.mode.pwrel * largest, kLargest));
  }
  return bound;
}

// The frames inside a block are those of small chunks, and promise no less than the block does.
void check_nested(const Header& block, Bytes frames) {
  while (!frames.empty()) {
    const Header inner = parse_header(frames);
    if (inner.frame_bytes > frames.size() || inner.raw_bytes > kChunkBytes ||
        is_block_codec(inner.codec) || inner.type != block.type || inner.bound > block.bound) {
      throw_damaged_frame("a frame inside it does not belong there");
    }
    frames = frames.subspan(inner.frame_bytes);
  }
}

}  // namespace

size_t chunk_bytes_for(const Coding& coding, uint64_t bytes_left) {
  if (coding.largest_chunk <= kChunkBytes || !codes_blocks(coding)) {
    return std::min<uint64_t>(kChunkBytes, bytes_left);
  }
  const size_t most = std::min(coding.largest_chunk, kBlockChunkBytes);
  if (bytes_left <= most) return bytes_left;
  const uint64_t slice = largest_slice(coding, most);
  const uint64_t slices = divide_up(bytes_left, slice);
  return divide_up(slices, divide_up(slices, most / slice)) * slice;
}

BlockEncoder::BlockEncoder(Coding coding, uint64_t message_bytes)
    : coding_(std::move(coding)), message_bytes_(message_bytes) {
  if (coding_.codec == Codec::zfp) zfp::require_library();
}

size_t BlockEncoder::next_chunk_bytes() const {
  return chunk_bytes_for(coding_, message_bytes_ - totals_.raw_bytes);
}

// The largest payload under ratio:N: the block's part of what is left, in whole frames.
std::optional<size_t> BlockEncoder::budget(size_t block_bytes) const {
  if (!(coding_.mode.ratio > 0)) return std::nullopt;
  const int64_t left =
      bytes_allowed(coding_, message_bytes_) - static_cast<int64_t>(totals_.frame_bytes);
  const double part =
      static_cast<double>(block_bytes) / static_cast<double>(message_bytes_ - totals_.raw_bytes);
  const auto frame = static_cast<size_t>(std::max(static_cast<double>(left) * part, 0.0));
  return std::max(frame, kFrameHeaderBytes) / kFrameAlignment * kFrameAlignment - kFrameHeaderBytes;
}

BlockEncoder::Payload BlockEncoder::code_multilevel(Bytes block, MutableBytes room) {
  if (coding_.mode.ratio > 0) return code_nested(block, room);
  const multilevel::Bounds bounds{absolute_bound(coding_.mode, coding_.range), coding_.mode.pwrel,
                                  coding_.fill};
  const multilevel::Plan plan = multilevel::make_plan(coding_.type, block, coding_.shape, bounds);
  const size_t bytes = multilevel::encode(coding_.type, plan, bounds, block, room, coding_.threads);
  if (bytes == 0 || bytes > room.size()) return code_nested(block, room);
  return {bytes, bound_of_block(coding_, bounds.absolute, block), bounds.pwrel};
}

BlockEncoder::Payload BlockEncoder::code_zfp(Bytes block, MutableBytes room) {
  const zfp::Bounds bounds{absolute_bound(coding_.mode, coding_.range), coding_.mode.pwrel,
                           coding_.fill};
  const zfp::Encoded encoded = zfp::encode(
      {coding_.type, coding_.shape, bounds, budget(block.size())}, block, room, coding_.threads);
  if (encoded.bytes > room.size()) return code_nested(block, room);
  return {encoded.bytes, std::min(encoded.bound, std::numeric_limits<double>::max()), bounds.pwrel};
}

// As a message of huffman frames.
BlockEncoder::Payload BlockEncoder::code_nested(Bytes block, MutableBytes room) {
  Coding coding = coding_;
  coding.codec = Codec::huffman;
  coding.device = DeviceKind::cpu;
  coding.checksum = coding.verify = false;
  coding.message_overhead = coding.frame_overhead = 0;
  if (const auto most = budget(block.size())) {
    coding.mode.ratio = static_cast<double>(block.size()) / (static_cast<double>(*most) + 0.5);
  }
  std::vector<std::byte> frames(frames_capacity(block.size()));
  BufferEncoder encoder(coding, block);
  const size_t bytes = encoder.encode(frames);
  if (bytes > room.size()) return {};
  std::copy_n(frames.begin(), bytes, room.begin());
  return {bytes, encoder.totals().largest_bound, coding.mode.pwrel, true};
}

size_t BlockEncoder::encode(Bytes block, MutableBytes frame) {
  if (block.size() <= kFrameAlignment) return store(block, frame);
  // A coded frame must be shorter than a stored one.
  const MutableBytes room =
      frame.subspan(kFrameHeaderBytes, round_up(block.size(), kFrameAlignment) - kFrameAlignment);
  return finish(coding_.codec == Codec::zfp ? code_zfp(block, room) : code_multilevel(block, room),
                block, frame);
}

size_t BlockEncoder::store(Bytes block, MutableBytes frame) { return finish({}, block, frame); }

size_t BlockEncoder::finish(const Payload& payload, Bytes block, MutableBytes frame) {
  const bool stored = payload.bytes == 0;
  if (stored) std::ranges::copy(block, frame.data() + kFrameHeaderBytes);
  Header header{
      {coding_.type, coding_.codec, stored, block.size(), 0, payload.bound, payload.pwrel},
      coding_.checksum};
  header.nested = payload.nested;
  seal_frame(header, stored ? block.size() : payload.bytes, frame);
  const double error =
      coding_.verify ? verify_frame(frame, block, coding_.mode.pwrel, coding_.threads) : 0;
  totals_ += {header.raw_bytes, header.frame_bytes, header.bound, error};
  totals_.over_ratio = coding_.mode.ratio > 0 && static_cast<int64_t>(totals_.frame_bytes) >
                                                     bytes_allowed(coding_, message_bytes_);
  return header.frame_bytes;
}

void decode_block(const Header& header, Bytes payload, MutableBytes block, unsigned threads) {
  if (header.nested) {
    check_nested(header, payload);
    decode_buffer(payload, block, DeviceKind::cpu, {}, threads);
    return;
  }
  const auto decode = header.codec == Codec::zfp ? zfp::decode : multilevel::decode;
  if (round_up(decode(header.type, payload, block, threads), kFrameAlignment) != payload.size()) {
    throw_damaged_frame("its payload does not end where the frame does");
  }
}

}  // namespace sluice
