#include "tests/fpga/stream_bench.h"

#include <Vsluice_stream.h>

#include <stdexcept>

#include "engine/chunk_coder.h"

namespace sluice::test {
namespace {

constexpr size_t kBeat = 64;
constexpr uint64_t kPatience = 100'000;  // cycles without a beat on either side

struct Beat {
  std::array<std::byte, kBeat> data;
  bool last = false;
  uint64_t keep = 0;

  bool operator==(const Beat&) const = default;
};

std::vector<Beat> beats_of(const std::vector<ChunkJob>& jobs) {
  std::vector<Beat> beats;
  for (const ChunkJob& job : jobs) {
    Buffer packet = bytes_of(std::vector{job.plan});
    packet.insert(packet.end(), job.chunk.begin(), job.chunk.end());
    packet.resize(round_up(packet.size(), kBeat), std::byte{0xa5});
    for (size_t at = 0; at < packet.size(); at += kBeat) {
      beats.push_back({load<decltype(Beat::data)>(&packet[at]), at + kBeat == packet.size()});
    }
  }
  return beats;
}

// `code` writes a payload.
template <class Code>
Frame frame_of(Header header, const pack::Plan& plan, Bytes chunk, Code code) {
  Buffer frame(frame_capacity(chunk.size()));
  const size_t room = round_up(chunk.size(), kFrameAlignment) - kFrameAlignment;
  const pack::Packed packed = code(MutableBytes(frame).subspan(kFrameHeaderBytes, room));
  header.stored = packed.bytes == 0;
  header.raw_bytes = chunk.size();
  header.bound = Coded{plan, packed.bytes}.bound();
  header.pack = static_cast<const pack::Parameters&>(plan);
  if (header.codec == Codec::huffman) header.pack.predictor = {0, 0};
  if (header.stored) std::ranges::copy(chunk, &frame[kFrameHeaderBytes]);
  seal_frame(header, header.stored ? chunk.size() : packed.bytes, frame);
  frame.resize(header.frame_bytes);
  return {frame, packed.listed};
}

}  // namespace

ChunkJob pack_job(Type type, const pack::Plan& plan, Bytes chunk) {
  const auto code = [&](MutableBytes room) { return pack::encode(plan, chunk, room); };
  return {fpga::plan_for_pack(type, plan, chunk.size()), Buffer(chunk.begin(), chunk.end()),
          frame_of({{type, Codec::pack}}, plan, chunk, code)};
}

std::vector<ChunkJob> jobs_for(Coding coding, Bytes message) {
  extend_range(coding.range, message, coding.type, coding.fill);
  pack::Planner planner(coding.type, coding.fill, coding.shape, coding.fields, message.size());
  huffman::Encoder huffman(coding.shape, coding.fields, 0);
  std::optional<int> exponent;
  if (coding.mode.lossy()) {
    exponent = pack::exponent_for(coding.mode, coding.range, width_of(coding.type));
  }
  std::vector<ChunkJob> jobs;
  for (size_t at = 0; at < message.size(); at += kChunkBytes) {
    const Bytes chunk = message.subspan(at, std::min(kChunkBytes, message.size() - at));
    planner.look_at(chunk);
    huffman.next_chunk();
    const pack::Plan plan = planner.estimate(exponent).plan;
    if (!fpga::can_code(plan.mapping, chunk.size())) continue;
    if (coding.codec != Codec::huffman) {
      jobs.push_back(pack_job(coding.type, plan, chunk));
      continue;
    }
    const auto [predictor, built] = huffman.decide(plan, chunk);
    const auto code = [&](MutableBytes room) { return huffman.encode(plan, chunk, room); };
    jobs.push_back({fpga::plan_for_huffman(coding.type, plan, chunk.size(), predictor,
                                           built ? &*built : nullptr),
                    Buffer(chunk.begin(), chunk.end()),
                    frame_of({{coding.type, Codec::huffman}}, plan, chunk, code)});
  }
  return jobs;
}

StreamBench::StreamBench() : context_(std::make_unique<VerilatedContext>()) {
  context_->randReset(2);
  context_->randSeed(7);
  top_ = std::make_unique<Vsluice_stream>(context_.get());
  reset();
}

StreamBench::~StreamBench() { top_->final(); }

void StreamBench::tick() {
  top_->aclk = 1;
  top_->eval();
  top_->aclk = 0;
}

void StreamBench::reset() {
  top_->aclk = 0;
  top_->aresetn = 0;
  top_->s_axis_tvalid = 0;
  top_->eval();
  tick();
  top_->aresetn = 1;
}

std::vector<Frame> StreamBench::run(const std::vector<ChunkJob>& jobs, size_t frames,
                                    Stalls stalls) {
  return drive(jobs, frames, stalls, UINT64_MAX);
}

void StreamBench::interrupt(const std::vector<ChunkJob>& jobs, uint64_t cycles, Stalls stalls) {
  drive(jobs, jobs.size(), stalls, cycles);
  reset();
}

std::vector<Frame> StreamBench::drive(const std::vector<ChunkJob>& jobs, size_t frames,
                                      Stalls stalls, uint64_t most_cycles) {
  const std::vector<Beat> beats = beats_of(jobs);
  std::vector<Frame> done;
  Buffer begun;
  std::optional<Beat> waiting;
  size_t sent = 0;
  bool offers = false;
  refused_ = 0;
  uint64_t last_move = 0;
  for (cycles_ = 0; (sent < beats.size() || done.size() < frames) && cycles_ < most_cycles;
       ++cycles_) {
    if (cycles_ - last_move > kPatience) throw std::runtime_error("the stream stands still");
    offers = offers || (sent < beats.size() && random_() % 100 >= stalls.sender);
    if (offers) std::memcpy(top_->s_axis_tdata.data(), beats[sent].data.data(), kBeat);
    top_->s_axis_tlast = offers && beats[sent].last;
    top_->s_axis_tvalid = offers;
    top_->m_axis_tready = random_() % 100 >= stalls.receiver;
    top_->eval();

    refused_ += top_->plan_refused_o;
    if (offers && top_->s_axis_tready) {
      ++sent;
      offers = false;
      input_cycles_ = cycles_ + 1;
      last_move = cycles_;
    }
    std::optional<Beat> out;
    if (top_->m_axis_tvalid) {
      out = {load<decltype(Beat::data)>(top_->m_axis_tdata.data()), top_->m_axis_tlast != 0,
             top_->m_axis_tkeep};
    }
    if (waiting && out != waiting) throw std::runtime_error("a beat changed while it waited");
    waiting = top_->m_axis_tready ? std::nullopt : out;
    if (out && !waiting) {
      begun.insert(begun.end(), out->data.begin(), out->data.begin() + std::popcount(out->keep));
      if (out->last) {
        done.push_back({std::exchange(begun, {}), top_->listed_o, top_->m_axis_tuser != 0});
      }
      last_move = cycles_;
    }
    tick();
  }
  return done;
}

}  // namespace sluice::test
