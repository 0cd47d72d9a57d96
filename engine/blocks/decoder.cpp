#include "engine/blocks/decoder.h"

#include "engine/buffers.h"
#include "engine/multilevel/codec.h"
#include "engine/zfp/codec.h"

namespace sluice {
namespace {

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
