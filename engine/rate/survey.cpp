#include "engine/rate/survey.h"

#include <algorithm>

#include "engine/chunk_coder.h"
#include "engine/pack/word_sample.h"

namespace sluice {
namespace {

constexpr int kMostPasses = 4;

// Payload sizes of one chunk.
struct Needs {
  size_t raw_bytes = kChunkBytes;
  size_t estimate = 0;           // when exact, from a sample
  std::optional<int64_t> exact;  // measured
  int64_t least = 0;             // at the coarsest step

  // At `rate` payload bytes for each raw byte, on top of the least.
  [[nodiscard]] int64_t offer(double rate) const {
    return least + static_cast<int64_t>(rate * static_cast<double>(raw_bytes));
  }
  [[nodiscard]] int64_t take(double rate) const {
    return std::min(offer(rate), exact.value_or(INT64_MAX));
  }
  [[nodiscard]] bool worth_measuring(Codec codec, double rate) const {
    return !exact && may_fit(codec, estimate, offer(rate));
  }
};

// Goes through the chunks in order and codes some on trial. It looks at all of them, to find the
// axes that the encoder will.
class Trials {
 public:
  Trials(const Coding& coding, uint64_t message_bytes)
      : planner_(coding.type, coding.fill, coding.shape, coding.fields, message_bytes,
                 coding.mode.pwrel) {
    if (coding.codec != Codec::huffman) return;
    for_exact_.emplace(coding.shape, coding.fields, 0);
    for_least_.emplace(coding.shape, coding.fields, 0);
  }

  // Returns the payload that a sample predicts for the exact chunk.
  size_t look_at(Bytes chunk, pack::RemoteChunk* remote) {
    chunk_ = chunk;
    planner_.look_at(chunk, remote);
    exact_ = planner_.estimate(std::nullopt);
    if (for_exact_) for_exact_->next_chunk();
    if (for_exact_ && for_exact_->studies()) for_exact_->encode(exact_.plan, chunk, {});
    return exact_.bytes;
  }

  int64_t exact() { return measure(exact_, for_exact_); }

  // Without a bound, only values that must stay exact cost more than a frame's header.
  int64_t least(int coarsest, bool bounded) {
    const pack::Plan plan = planner_.with_exponent(coarsest);
    const size_t escapes = pack::WordSample(plan, chunk_, 0).escapes();
    if (!bounded && escapes == 0) return 0;
    if (for_least_) for_least_->next_chunk();
    return measure({plan, 0, escapes}, for_least_);
  }

 private:
  // With a margin, since the encoder will have learnt other things by this chunk.
  int64_t measure(const pack::Estimate& estimate, std::optional<huffman::Encoder>& huffman) {
    payload_.resize(chunk_.size());
    const ChunkCoder coder{cpu_device(), planner_, chunk_, payload_, huffman ? &*huffman : nullptr};
    const size_t bytes = chunk_.size() <= kFrameAlignment ? 0 : coder.code(estimate).bytes;
    return static_cast<int64_t>(bytes == 0 ? chunk_.size() : bytes + bytes / 64);
  }

  pack::Planner planner_;
  std::optional<huffman::Encoder> for_exact_;
  std::optional<huffman::Encoder> for_least_;
  std::vector<std::byte> payload_;
  Bytes chunk_;
  pack::Estimate exact_;
};

int64_t total_at(const std::vector<Needs>& chunks, double rate) {
  int64_t total = 0;
  for (const Needs& chunk : chunks) total += chunk.take(rate);
  return total;
}

double highest_rate(const std::vector<Needs>& chunks, int64_t budget) {
  double rate = 0;
  for (int bit = 0; bit < 20; ++bit) {
    const double higher = rate + power_of_two(-bit);
    if (total_at(chunks, higher) <= budget) rate = higher;
  }
  return rate;
}

// Measures the chunks that may be exact at `rate`, and with `coarsest` the least that each needs.
void measure_chunks(std::vector<Needs>& chunks, const Coding& coding, const ChunkSource& source,
                    pack::RemoteChunk* remote, double rate, std::optional<int> coarsest) {
  const bool bounded = coding.mode.abs > 0 || coding.mode.rel > 0 || coding.mode.pwrel > 0;
  Trials trials(coding, (chunks.size() - 1) * kChunkBytes + chunks.back().raw_bytes);
  std::vector<std::byte> scratch(kChunkBytes);
  for (size_t i = 0; i < chunks.size(); ++i) {
    Needs& chunk = chunks[i];
    const MutableBytes room = MutableBytes(scratch).first(chunk.raw_bytes);
    chunk.estimate = trials.look_at(source(i * kChunkBytes, room), remote);
    if (coarsest) chunk.least = trials.least(*coarsest, bounded);
    if (chunk.worth_measuring(coding.codec, rate)) chunk.exact = trials.exact();
  }
}

}  // namespace

// A sample can be far off on mixed data. It also stands for pack, which huffman beats.
bool may_fit(Codec codec, size_t estimate, int64_t payload) {
  const int64_t reach = codec == Codec::huffman ? 5 * payload / 2 : 2 * payload;
  return static_cast<int64_t>(estimate) <= reach;
}

std::vector<Claim> survey_claims(const Coding& coding, uint64_t message_bytes,
                                 const ChunkSource& source, pack::RemoteChunk* remote,
                                 int64_t budget, int coarsest) {
  std::vector<Needs> chunks(divide_up(message_bytes, kChunkBytes));
  chunks.back().raw_bytes = message_bytes - (chunks.size() - 1) * kChunkBytes;
  measure_chunks(chunks, coding, source, remote, highest_rate(chunks, budget), coarsest);
  // If the size is out of reach, starving the other chunks would gain nothing.
  if (total_at(chunks, 0) > budget) {
    for (Needs& chunk : chunks) chunk.least = 0;
  }
  double rate = highest_rate(chunks, budget);
  // What easy chunks leave may be enough to make others exact.
  const auto unsure = [&](const Needs& chunk) { return chunk.worth_measuring(coding.codec, rate); };
  for (int pass = 1; pass < kMostPasses && std::ranges::any_of(chunks, unsure); ++pass) {
    measure_chunks(chunks, coding, source, remote, rate + rate / 4, std::nullopt);
    rate = highest_rate(chunks, budget);
  }

  std::vector<Claim> claims(chunks.size() + 1);
  for (size_t i = chunks.size(); i-- > 0;) {
    const Needs& chunk = chunks[i];
    const bool open = chunk.take(rate) == chunk.offer(rate);
    claims[i] = {claims[i + 1].reserved + (open ? chunk.least : chunk.take(rate)),
                 claims[i + 1].open_bytes + (open ? chunk.raw_bytes : 0), chunk.exact.value_or(0),
                 claims[i + 1].some_exact || !open};
  }
  return claims;
}

}  // namespace sluice
