#include "engine/chunk_coder.h"

#include "engine/fpga/coder.h"

namespace sluice {
namespace {

bool is_noise(const pack::Estimate& estimate, Bytes chunk) {
  return estimate.bytes > chunk.size() - chunk.size() / 64 && !pack::is_grid(estimate.plan.mapping);
}

}  // namespace

double Coded::bound() const {
  if (bytes == 0 || !pack::is_grid(plan.mapping) || plan.exact) return 0;
  if (free_bound > 0) return free_bound;
  return power_of_two(plan.exponent) / (plan.coarse_tiles > 0 ? 1 : 2);
}

huffman::Written ChunkCoder::encode(const pack::Plan& plan) const {
  if (fpga != nullptr) {
    if (const auto packed = fpga->encode(plan, huffman, chunk, payload)) return {*packed};
  }
  if (huffman != nullptr) return huffman->encode(plan, chunk, payload);
  if (pack::RemoteChunk* remote = planner.remote()) {
    if (const auto packed = remote->measure(plan, payload.size())) return {*packed};
  }
  return {device.encode(plan, chunk, payload)};
}

std::optional<pack::Estimate> ChunkCoder::estimate(std::optional<int> exponent) const {
  const pack::Estimate first = planner.estimate(exponent);
  return is_noise(first, chunk) ? std::nullopt : std::optional(first);
}

Coded ChunkCoder::code(std::optional<int> exponent) const {
  const auto first = estimate(exponent);
  return first ? code(*first) : Coded{};
}

void ChunkCoder::study(std::optional<int> exponent) const {
  const auto first = estimate(exponent);
  if (first && huffman != nullptr && huffman->studies()) huffman->encode(first->plan, chunk, {});
}

Coded ChunkCoder::code(const pack::Estimate& estimate) const {
  const size_t elements = chunk.size() / pack::element_bytes(estimate.plan.mapping);
  const size_t expected = 2 * estimate.escapes + elements / 64;
  Coded best;
  // The sample may have missed values that the grid cannot hold.
  for (pack::Plan plan = estimate.plan;; plan = pack::widen(plan)) {
    const huffman::Written packed = encode(plan);
    const bool better = packed.bytes != 0 && (best.bytes == 0 || packed.bytes < best.bytes);
    if (better) best = {plan, packed.bytes, packed.bound};
    if (pack::is_grid(plan.mapping) && (packed.bytes == 0 || packed.listed > expected)) continue;
    if (!better && best.bytes != 0) best.bytes = encode(best.plan).bytes;
    return best;
  }
}

}  // namespace sluice
