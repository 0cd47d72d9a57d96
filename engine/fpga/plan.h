// What the FPGA is told about a chunk: plan_t of fpga/rtl/sluice_pkg.sv.
#pragma once

#include <algorithm>

#include "engine/frame.h"
#include "engine/huffman/codebook.h"
#include "engine/huffman/lorenzo.h"
#include "engine/pack/grids.h"
#include "engine/special_values.h"

namespace sluice::fpga {

struct Plan {
  uint32_t raw_bytes = 0;
  uint8_t codec = 0;
  uint8_t element_type = 0;
  uint8_t mapping = 0;
  uint8_t restart = 0;
  uint8_t headroom = 0;
  uint8_t exact = 0;
  int16_t exponent = 0;
  uint8_t coarse_tiles = 0;
  uint8_t lag = 0;
  uint16_t row = 0;
  uint32_t target_bytes = 0;
  uint32_t spare = 0;
  std::array<uint16_t, huffman::kMaxDistances> distances{};
  double bound = 0;
  uint64_t too_large = 0;
  std::array<uint64_t, 2> reserved{};
  std::array<uint64_t, 4> fills{};
  std::array<uint8_t, huffman::kCarriedBookBytes> book{};
};
static_assert(sizeof(Plan) == 128);

// The RTL has the mappings of one word, and takes whole elements.
constexpr bool can_code(pack::Mapping mapping, size_t chunk_bytes) {
  using enum pack::Mapping;
  return (mapping == ints || mapping == bits32 || mapping == grid32 || mapping == grid64) &&
         chunk_bytes > 0 && chunk_bytes % pack::element_bytes(mapping) == 0;
}

inline Plan plan_for_pack(Type type, const pack::Plan& from, size_t chunk_bytes) {
  Plan plan{.raw_bytes = static_cast<uint32_t>(chunk_bytes),
            .codec = 1,
            .element_type = static_cast<uint8_t>(type),
            .mapping = static_cast<uint8_t>(from.mapping),
            .lag = static_cast<uint8_t>(from.predictor.lag),
            .row = static_cast<uint16_t>(from.predictor.row)};
  if (!pack::is_grid(from.mapping)) return plan;
  plan.exact = from.exact ? 1 : 0;
  plan.exponent = static_cast<int16_t>(from.exponent);
  plan.coarse_tiles = static_cast<uint8_t>(from.coarse_tiles);
  if (!from.exact) plan.bound = power_of_two(from.exponent) / (from.coarse_tiles > 0 ? 1 : 2);
  const auto take = [&](const auto& special) {
    const double reach = pack::grid_reach(from.mapping, from.exponent, 0, from.coarse_tiles > 0);
    plan.too_large = std::min(special.too_large, special.bits_of(reach));
    std::ranges::copy(special.fills, plan.fills.begin());
  };
  if (from.mapping == pack::Mapping::grid32) take(SpecialValues<float>(from.fill));
  if (from.mapping == pack::Mapping::grid64) take(SpecialValues<double>(from.fill));
  return plan;
}

// `built` is the codebook that lists may choose besides the dictionary's, or null.
inline Plan plan_for_huffman(Type type, const pack::Plan& from, size_t chunk_bytes,
                             const huffman::Predictor& predictor, const huffman::Lengths* built) {
  Plan plan = plan_for_pack(type, from, chunk_bytes);
  plan.codec = 2;
  plan.lag = 0;
  plan.row = 0;
  std::copy_n(predictor.distances.begin(), predictor.count, plan.distances.begin());
  for (size_t i = 0; built != nullptr && i < plan.book.size(); ++i) {
    plan.book[i] = static_cast<uint8_t>((*built)[2 * i] | (*built)[2 * i + 1] << 4);
  }
  return plan;
}

}  // namespace sluice::fpga
