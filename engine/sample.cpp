#include "engine/sample.h"

#include <algorithm>

#include "engine/fp_environment.h"
#include "engine/pack/planner.h"
#include "engine/pack/word_sample.h"
#include "engine/size_estimate.h"

namespace sluice {
namespace {

constexpr size_t kMostChunks = 64;

// A sample counts bit planes; this adds the header, and a guess at width tables and escapes.
size_t frame_bytes(const pack::Estimate& estimate, size_t chunk_bytes) {
  const size_t groups = chunk_bytes / pack::element_bytes(estimate.plan.mapping) / pack::kGroup;
  const size_t tables = std::min(groups * 5 / 8, estimate.bytes / 3);
  const size_t masks = std::min(2 * estimate.escapes, groups);
  return kFrameHeaderBytes + std::min(estimate.bytes + tables + masks, chunk_bytes);
}

double sampled_ratio(const Coding& coding, Bytes values, std::optional<int> exponent) {
  pack::Planner planner(coding.type, coding.fill, coding.shape, coding.fields, values.size(),
                        coding.mode.pwrel);
  const size_t chunks = divide_up(values.size(), kChunkBytes);
  const size_t taken = std::min(chunks, kMostChunks);
  size_t raw = 0;
  size_t coded = 0;
  for (size_t i = 0; i < taken; ++i) {
    const size_t offset = (taken == chunks ? i : pack::spread(i, taken, chunks)) * kChunkBytes;
    const Bytes chunk = values.subspan(offset, std::min(kChunkBytes, values.size() - offset));
    planner.look_at(chunk);
    raw += chunk.size();
    coded += frame_bytes(planner.estimate(exponent), chunk.size());
  }
  return static_cast<double>(raw) / static_cast<double>(coded);
}

}  // namespace

double estimate_ratio(const Coding& coding, Bytes values) {
  return in_default_fp_environment([&] {
    const Mode& mode = coding.mode;
    if (values.empty()) return 1.0;
    // A few values tell too little about entropy.
    if (coding.codec == Codec::huffman || is_block_codec(coding.codec)) {
      return static_cast<double>(values.size()) /
             static_cast<double>(estimate_size(coding, values).bytes);
    }
    if (coding.type == Type::bytes || !mode.lossy()) return sampled_ratio(coding, values, {});
    const auto exponent = pack::exponent_for(mode, coding.range, width_of(coding.type));
    if (!(mode.ratio > 0)) return sampled_ratio(coding, values, exponent);
    const double unbounded = std::max(mode.ratio, sampled_ratio(coding, values, {}));
    if (!(mode.abs > 0 || mode.rel > 0 || mode.pwrel > 0)) return unbounded;
    return std::min(unbounded, sampled_ratio(coding, values, exponent));
  });
}

}  // namespace sluice
