#include "io/write_planner.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/bits.h"

namespace sluice::io {

Forecast forecast(const Coding& coding, Bytes values) {
  return {estimate_size(coding, values), values.size()};
}

uint64_t room_for(const Forecast& part, double most_extra) {
  constexpr double kDeviations = 2.5;
  constexpr double kUnsampled = 0.01;  // for choices of the encoder that a sample does not repeat
  constexpr double kMostOfRaw = 0.012;
  constexpr double kAlwaysAllowed = 0.08;
  const auto bytes = static_cast<double>(part.bytes);
  const double affordable =
      std::max(kAlwaysAllowed * bytes, kMostOfRaw * static_cast<double>(part.raw_bytes));
  const double extra = std::min({(kDeviations * part.error + kUnsampled) * bytes, affordable,
                                 std::max(most_extra - 1, 0.0) * bytes});
  // No frame is longer than its stored form.
  const uint64_t stored =
      round_up(part.raw_bytes, 16) + divide_up(part.raw_bytes, kChunkBytes) * kFrameHeaderBytes;
  return std::min(part.bytes + static_cast<uint64_t>(std::ceil(extra)), stored);
}

// Coding and writing form a two-machine flow shop, for which Johnson's rule is optimal: first the
// parts that are quicker to code than to write, by rising time to code; then the others, by falling
// time to write.
std::vector<size_t> overlap_order(std::span<const Forecast> parts,
                                  double written_bytes_per_second) {
  std::vector<size_t> order(parts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) {
    const double code = parts[i].code_seconds;
    const double write = static_cast<double>(parts[i].bytes) / written_bytes_per_second;
    return code < write ? std::pair(0, code) : std::pair(1, -write);
  });
  return order;
}

}  // namespace sluice::io
