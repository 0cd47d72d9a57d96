#include "hdf5/rewrites.h"

#include <array>
#include <atomic>

#include "engine/crc.h"
#include "engine/fp_environment.h"

namespace sluice::hdf5 {
namespace {

constexpr double kShareOfRewrites = 0.25;

// Datasets that collide here only lose some ratio.
std::atomic<bool>& was_decoded(std::span<const unsigned> values) {
  static std::array<std::atomic<bool>, size_t{1} << 16> table;
  return table[extend_crc(UINT32_MAX, std::as_bytes(values)) % table.size()];
}

}  // namespace

void note_decoded(std::span<const unsigned> values) { was_decoded(values) = true; }
bool may_be_rewrite(std::span<const unsigned> values) { return was_decoded(values); }

Parameters share_limits(Parameters parameters, bool rewrite) {
  if (rewrite) parameters.codec = Codec::huffman;
  Mode& mode = parameters.mode;
  in_default_fp_environment([&] {
    // A rewrite takes its relative limits from values that have moved already.
    const auto share = [&](double limit, double growth) {
      const double part = limit * (rewrite ? kShareOfRewrites / growth : 1 - kShareOfRewrites);
      return part > 0 ? part : limit;
    };
    mode.abs = share(mode.abs, 1);
    mode.rel = share(mode.rel, 1 + 2 * mode.rel);
    mode.pwrel = share(mode.pwrel, 1 + mode.pwrel);
  });
  return parameters;
}

}  // namespace sluice::hdf5
