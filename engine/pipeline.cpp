#include "engine/pipeline.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "config/error.h"
#include "engine/blocks.h"
#include "engine/fp_environment.h"
#include "engine/fpga_coder.h"
#include "engine/huffman/decoder.h"
#include "engine/rate_control.h"
#include "engine/resident_message.h"
#include "engine/verification.h"

namespace sluice {
namespace {

bool uses_gpu(const Coding& coding) {
  return find_device(coding.device).kind() == DeviceKind::cuda &&
         codec_used(coding) != Codec::huffman;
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

double free_bound(const Coding& coding) {
  if (coding.binary_step || coding.mode.ratio > 0 || is_fpga(coding.device)) return 0;
  return absolute_bound(coding.mode, coding.range);
}

struct Encoder::State {
  // How an encoder comes by its next chunk: by itself, or from another, which may have studied it.
  // A chunk that was sent ahead to an FPGA has been planned, too.
  enum class Start : uint8_t { own, handed, studied, planned };

  std::optional<CudaDevice> cuda;
  std::optional<FpgaCoder> fpga;
  Type type;
  bool checksum;
  bool verify;
  double pwrel;
  uint64_t message_bytes;
  pack::Planner planner;
  std::optional<int> exponent;
  std::optional<RateControl> rate;
  std::unique_ptr<huffman::Encoder> huffman;
  EncodeTotals totals;
  EncodeTotals last_frame;
  uint64_t handed_bytes = 0;  // that helpers still have
  Start start = Start::own;
  std::optional<pack::Estimate> planned;

  State(const Coding& coding, uint64_t bytes)
      : type(coding.type),
        checksum(coding.checksum),
        verify(coding.verify),
        pwrel(coding.mode.pwrel),
        message_bytes(bytes),
        planner(coding.type, coding.fill, coding.shape, coding.fields, bytes, pwrel) {
    if (coding.codec == Codec::huffman) {
      huffman = std::make_unique<huffman::Encoder>(coding.shape, coding.fields, free_bound(coding));
    }
    if (uses_gpu(coding)) cuda.emplace();
    if (is_fpga(coding.device)) fpga.emplace(FpgaDevice::open(coding.device), type);
    if (type == Type::bytes || !coding.mode.lossy()) return;
    exponent = pack::exponent_for(coding.mode, coding.range, width_of(type));
    if (coding.mode.ratio > 0) rate.emplace(coding, bytes);
  }

  [[nodiscard]] size_t next_chunk_bytes() const {
    return std::min<uint64_t>(kChunkBytes, message_bytes - totals.raw_bytes - handed_bytes);
  }

  ChunkCoder coder_for(Bytes chunk, MutableBytes payload, ResidentMessage* resident = nullptr) {
    if (start == Start::own || start == Start::handed) planner.look_at(chunk, resident);
    if (huffman && start == Start::own) huffman->next_chunk();
    const Device& device = cuda && resident == nullptr ? *cuda : cpu_device();
    return {device, planner, chunk, payload, huffman.get(), fpga ? &*fpga : nullptr};
  }

  void send_ahead(Bytes chunk, const std::shared_ptr<FpgaBatch>& batch) {
    if (chunk.size() <= kFrameAlignment) return;
    planned = coder_for(chunk, {}).estimate(exponent);
    start = Start::planned;
    if (planned) fpga->send_ahead(planned->plan, huffman.get(), chunk, batch);
  }

  Coded code_with(const ChunkCoder& coder) {
    if (start == Start::planned) return planned ? coder.code(*planned) : Coded{};
    return rate ? rate->code(coder, totals) : coder.code(exponent);
  }

  Coded code(Bytes chunk, MutableBytes frame, ResidentMessage* resident = nullptr) {
    if (chunk.size() <= kFrameAlignment) return {};
    // A coded frame must be shorter than a stored one.
    const size_t room = round_up(chunk.size(), kFrameAlignment) - kFrameAlignment;
    const ChunkCoder coder = coder_for(chunk, frame.subspan(kFrameHeaderBytes, room), resident);
    Coded coded = code_with(coder);
    if (coded.bytes == 0) return coded;
    const bool on_gpu =
        resident != nullptr ? resident->write(coded.plan, coder.payload) : cuda && !cuda->failed();
    if (on_gpu) coded.device = DeviceKind::cuda;
    if (fpga) coded.device = fpga->last_device();
    return coded;
  }

  // Few chunks teach anything, and only those are read here.
  void hand_over(Bytes chunk, State& helper) {
    if (huffman) huffman->next_chunk();
    const bool teaches = planner.learns_from_next() || (huffman && huffman->studies());
    if (teaches && chunk.size() > kFrameAlignment) {
      planner.look_at(chunk);
      ChunkCoder{cpu_device(), planner, chunk, {}, huffman.get()}.study(exponent);
    }
    helper.planner = planner;
    helper.start = teaches ? Start::studied : Start::handed;
    if (!teaches) planner.skip();
    if (huffman) helper.huffman->follow(*huffman);
    helper.totals = {.raw_bytes = totals.raw_bytes + handed_bytes};
    handed_bytes += chunk.size();
  }

  void count(const EncodeTotals& frame) {
    last_frame = frame;
    totals += frame;
    totals.over_ratio = rate && rate->exceeded(totals);
  }

  size_t finish(const Coded& coded, Bytes chunk, MutableBytes frame) {
    const bool stored = coded.bytes == 0;
    if (stored) std::ranges::copy(chunk, frame.data() + kFrameHeaderBytes);
    const Codec codec = huffman ? Codec::huffman : Codec::pack;
    Header header{{type, codec, stored, chunk.size(), 0, coded.bound()}, checksum};
    header.pack = static_cast<const pack::Parameters&>(coded.plan);
    if (huffman) header.pack.predictor = {0, 0};
    seal_frame(header, stored ? chunk.size() : coded.bytes, frame);
    const double error = verify ? verify_frame(frame, chunk, pwrel) : 0;
    EncodeTotals made{header.raw_bytes, header.frame_bytes, header.bound, error};
    if (coded.device != DeviceKind::cpu) made.offloaded[coded.device] = chunk.size();
    count(made);
    return header.frame_bytes;
  }
};

Encoder::Encoder(const Coding& coding, uint64_t message_bytes) {
  in_default_fp_environment([&] {
    if (codes_blocks(coding)) {
      blocks_ = std::make_unique<BlockEncoder>(coding, message_bytes);
    } else if (is_block_codec(coding.codec)) {
      Coding instead = coding;
      instead.codec = codec_used(coding);
      state_ = std::make_unique<State>(instead, message_bytes);
    } else {
      state_ = std::make_unique<State>(coding, message_bytes);
    }
  });
}

Encoder::Encoder(Encoder&& other) noexcept = default;
Encoder& Encoder::operator=(Encoder&& other) noexcept = default;
Encoder::~Encoder() = default;

void Encoder::look_ahead(const ChunkSource& source) {
  if (blocks_) {
    in_default_fp_environment([&] { blocks_->look_ahead(source); });
    return;
  }
  std::optional<RateControl>& rate = state_->rate;
  if (rate) in_default_fp_environment([&] { rate->look_ahead(source); });
}

void Encoder::look_ahead(Bytes message) {
  look_ahead(
      [&](uint64_t at, MutableBytes scratch) { return message.subspan(at, scratch.size()); });
}

void Encoder::look_ahead(ResidentMessage& message) {
  std::optional<RateControl>& rate = state_->rate;
  const auto source = [&](uint64_t at, MutableBytes room) {
    return message.select(at, room.size());
  };
  if (rate) in_default_fp_environment([&] { rate->look_ahead(source, &message); });
}

size_t Encoder::next_chunk_bytes() const {
  return blocks_ ? blocks_->next_chunk_bytes() : state_->next_chunk_bytes();
}

size_t Encoder::encode(Bytes chunk, MutableBytes frame) {
  check_room(next_chunk_bytes(), chunk, frame);
  return in_default_fp_environment([&] {
    if (blocks_) return blocks_->encode(chunk, frame);
    return state_->finish(state_->code(chunk, frame), chunk, frame);
  });
}

size_t Encoder::encode(ResidentMessage& message, MutableBytes frame) {
  const Bytes mirror = message.select(state_->totals.raw_bytes, next_chunk_bytes());
  check_room(next_chunk_bytes(), mirror, frame);
  return in_default_fp_environment([&] {
    const Coded coded = state_->code(mirror, frame, &message);
    if (coded.bytes == 0) message.fetch_all();
    return state_->finish(coded, mirror, frame);
  });
}

size_t Encoder::encode_on_gpu(Source values, Target frames, AfterStream after) {
  if (!blocks_) return 0;
  return in_default_fp_environment([&] { return blocks_->encode_on_gpu(values, frames, after); });
}

size_t Encoder::store(Bytes chunk, MutableBytes frame) {
  check_room(next_chunk_bytes(), chunk, frame);
  return in_default_fp_environment(
      [&] { return blocks_ ? blocks_->store(chunk, frame) : state_->finish({}, chunk, frame); });
}

const EncodeTotals& Encoder::totals() const { return blocks_ ? blocks_->totals() : state_->totals; }

bool Encoder::can_hand_over(const Coding& coding) {
  return !codes_blocks(coding) && !uses_gpu(coding) &&
         (coding.type == Type::bytes || !(coding.mode.ratio > 0));
}

void Encoder::hand_over(Bytes chunk, Encoder& helper) {
  in_default_fp_environment([&] { state_->hand_over(chunk, *helper.state_); });
}

void Encoder::take_back(const Encoder& helper) {
  const EncodeTotals& frame = helper.state_->last_frame;
  state_->handed_bytes -= frame.raw_bytes;
  in_default_fp_environment([&] { state_->count(frame); });
}

void Encoder::send_ahead(Bytes chunk, const std::shared_ptr<FpgaBatch>& batch) {
  in_default_fp_environment([&] { state_->send_ahead(chunk, batch); });
}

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
