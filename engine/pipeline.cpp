#include "engine/pipeline.h"

#include <algorithm>
#include <string>

#include "config/error.h"
#include "engine/blocks/decoder.h"
#include "engine/blocks/encoder.h"
#include "engine/chunk_encoder.h"
#include "engine/fp_environment.h"
#include "engine/huffman/decoder.h"
#include "engine/workers.h"

namespace sluice {
namespace {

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

void check_room(size_t expected, Bytes chunk, MutableBytes frame) {
  if (chunk.size() != expected) {
    throw Error(Cause::bad_input, "the next chunk has " + std::to_string(expected) +
                                      " bytes, not " + std::to_string(chunk.size()));
  }
  if (frame.size() < frame_capacity(chunk.size())) {
    throw Error(Cause::no_space, "a frame needs " + std::to_string(frame_capacity(chunk.size())) +
                                     " bytes of room, not " + std::to_string(frame.size()));
  }
}

}  // namespace

Codec codec_used(const Coding& coding) {
  if (!is_block_codec(coding.codec)) return coding.codec;
  const Mode& mode = coding.mode;
  const bool exact = !mode.lossy() || (mode.rel > 0 && absolute_bound(mode, coding.range) == 0);
  return exact || width_of(coding.type) < sizeof(float) ? Codec::huffman : coding.codec;
}

size_t chunk_bytes_for(const Coding& coding, uint64_t bytes_left) {
  if (coding.largest_chunk < 4 * kChunkBytes || !codes_blocks(coding)) {
    return std::min<uint64_t>(kChunkBytes, bytes_left);
  }
  const size_t most = std::min(coding.largest_chunk, kBlockChunkBytes);
  if (bytes_left == 0) return 0;
  const uint64_t slice = largest_slice(coding, most);
  const uint64_t slices = divide_up(bytes_left, slice);
  return std::min(bytes_left, divide_up(slices, divide_up(slices, most / slice)) * slice);
}

// Under ratio:N threads start twice, and wait for each other toward the end.
unsigned threads_for_chunks(const Coding& coding, uint64_t message_bytes) {
  const Codec codec = codec_used(coding);
  const size_t times = coding.mode.ratio > 0 && codec != Codec::huffman ? 4 : 1;
  return threads_for(coding.threads, message_bytes / (times * bytes_worth_a_thread(codec)));
}

double free_bound(const Coding& coding) {
  if (coding.binary_step || coding.mode.ratio > 0 || is_fpga(coding.device)) return 0;
  return absolute_bound(coding.mode, coding.range);
}

Encoder::Encoder(const Coding& coding, uint64_t message_bytes, ResidentMessage* resident) {
  if (in_default_fp_environment([&] { return codes_blocks(coding); })) {
    codec_ = std::make_unique<BlockEncoder>(coding, message_bytes);
  } else {
    codec_ = std::make_unique<ChunkEncoder>(coding, message_bytes, resident);
  }
}

Encoder::Encoder(Encoder&& other) noexcept = default;
Encoder& Encoder::operator=(Encoder&& other) noexcept = default;
Encoder::~Encoder() = default;

void Encoder::look_ahead(const ChunkSource& source) { codec_->look_ahead(source); }

void Encoder::look_ahead(Bytes message) {
  look_ahead(
      [&](uint64_t at, MutableBytes scratch) { return message.subspan(at, scratch.size()); });
}

size_t Encoder::next_chunk_bytes() const { return codec_->next_chunk_bytes(); }

size_t Encoder::encode(Bytes chunk, MutableBytes frame) {
  check_room(next_chunk_bytes(), chunk, frame);
  return codec_->encode(chunk, frame);
}

size_t Encoder::encode_on_gpu(Source values, Target frames, AfterStream after) {
  return codec_->encode_on_gpu(values, frames, after);
}

size_t Encoder::store(Bytes chunk, MutableBytes frame) {
  check_room(next_chunk_bytes(), chunk, frame);
  return codec_->store(chunk, frame);
}

const EncodeTotals& Encoder::totals() const { return codec_->totals(); }

FrameInfo decode_frame(Bytes bytes, MutableBytes out, unsigned threads) {
  const Header header = parse_header(bytes);
  check_frame(header, bytes);
  if (header.raw_bytes > out.size()) {
    throw Error(Cause::no_space, "a frame holds " + std::to_string(header.raw_bytes) +
                                     " bytes, and there is room for " + std::to_string(out.size()));
  }
  const Bytes payload = bytes.first(header.frame_bytes).subspan(kFrameHeaderBytes);
  if (header.stored) {
    std::ranges::copy(payload.first(header.raw_bytes), out.data());
  } else if (is_block_codec(header.codec)) {
    in_default_fp_environment(
        [&] { decode_block(header, payload, out.first(header.raw_bytes), threads); });
  } else if (header.codec == Codec::huffman) {
    in_default_fp_environment(
        [&] { huffman::decode(header.pack, payload, out.first(header.raw_bytes)); });
  } else {
    const size_t used = cpu_device().decode(header.pack, payload, out.first(header.raw_bytes));
    if (round_up(used, kFrameAlignment) != payload.size()) {
      throw_damaged_frame("its tiles do not match their sizes");
    }
  }
  return static_cast<const FrameInfo&>(header);
}

}  // namespace sluice
