#include "engine/zfp/plan.h"

#include <algorithm>
#include <vector>

#include "engine/header.h"

namespace sluice::zfp {
namespace {

constexpr uint16_t kNoFixedRate = 0xffff;
constexpr double kMostPadding = 1.4;
// With fewer bits than this, a small cell spends too many of them on its exponent.
constexpr uint32_t kFewBits = 40;
// So few after the exponent do not even give the cell's mean.
constexpr uint32_t kUselessBits = 8;

struct WireHead {
  uint8_t dimensions;
  uint8_t fields;
  uint16_t cell_bits;
  uint32_t x;
  uint32_t y;
  uint32_t carried_bytes;
};
static_assert(sizeof(WireHead) == kHeadBytes);

uint32_t lead_bits(Type type) {
  return type == Type::f32 ? Limits<float>::kLeadBits : Limits<double>::kLeadBits;
}

uint32_t raw_bits(Type type, const Layout& layout) {
  return 8 * width_of(type) * layout.cell_size();
}

// Also keeps a damaged head from asking for much more work than the block is worth.
std::optional<Layout> layout_if_dense(uint32_t count, uint32_t dimensions, uint32_t fields,
                                      uint64_t x, uint64_t y) {
  if (x == 0 || y == 0 || x > count || y > count || x * y * fields > count) return std::nullopt;
  const Layout layout = Layout::of(count, dimensions, fields, x, y);
  const double points = static_cast<double>(layout.cells()) * layout.cell_size();
  return dimensions == 1 || points <= kMostPadding * count ? std::optional(layout) : std::nullopt;
}

// Best first. Folding rows into planes makes cells larger, and so their exponents cheaper.
std::vector<Layout> layouts_for(uint32_t count, std::span<const uint64_t> shape) {
  std::vector<uint64_t> axes;  // fastest first
  std::copy_if(shape.rbegin(), shape.rend(), std::back_inserter(axes),
               [](uint64_t length) { return length > 1; });
  uint32_t fields = 1;
  while (axes.size() > 1 && axes[0] <= std::min(kMostFields, count) / fields) {
    fields *= axes[0];
    axes.erase(axes.begin());
  }
  std::vector<Layout> found;
  const auto offer = [&](uint32_t dimensions, uint64_t x, uint64_t y) {
    if (const auto layout = layout_if_dense(count, dimensions, fields, x, y)) {
      found.push_back(*layout);
    }
  };
  if (axes.size() > 2) offer(3, axes[0], axes[1]);
  if (axes.size() > 1) offer(2, axes[0], 1);
  if (axes.size() > 1) offer(3, axes[0], kSide);
  offer(3, kSide, kSide);
  offer(2, kSide, 1);
  offer(1, 1, 1);
  return found;
}

uint32_t bits_within(Type type, const Layout& layout, size_t budget, size_t taken) {
  const size_t words = (budget - std::min(budget, kHeadBytes + taken)) / 8;
  const size_t bits = std::min<size_t>(words * 64 / layout.cells(), raw_bits(type, layout));
  return bits > lead_bits(type) + kUselessBits ? bits : 0;
}

}  // namespace

std::array<std::byte, kHeadBytes> Head::bytes() const {
  const Layout& layout = plan.layout;
  return std::bit_cast<std::array<std::byte, kHeadBytes>>(
      WireHead{static_cast<uint8_t>(layout.dimensions), static_cast<uint8_t>(layout.fields),
               static_cast<uint16_t>(plan.cell_bits.value_or(kNoFixedRate)),
               layout.dimensions > 1 ? layout.lengths[0] : 1,
               layout.dimensions > 2 ? layout.lengths[1] : 1, carried_bytes});
}

Head Head::read(Type type, size_t count, Bytes head) {
  const auto wire = load<WireHead>(head.data());
  const bool known = wire.dimensions >= 1 && wire.dimensions <= 3 && wire.fields >= 1 &&
                     wire.fields <= kMostFields && (wire.dimensions > 1 || wire.x == 1) &&
                     (wire.dimensions > 2 || wire.y == 1) &&
                     count <= kLargestBlock / width_of(type);
  const auto layout =
      known ? layout_if_dense(count, wire.dimensions, wire.fields, wire.x, wire.y) : std::nullopt;
  if (!layout) throw_damaged_frame("its shape does not suit its size");
  if (wire.cell_bits == kNoFixedRate) return {{*layout}, wire.carried_bytes};
  if (wire.cell_bits > raw_bits(type, *layout) || wire.cell_bits <= lead_bits(type)) {
    throw_damaged_frame("its rate is impossible");
  }
  return {{*layout, wire.cell_bits}, wire.carried_bytes};
}

Plan make_plan(Type type, uint32_t count, std::span<const uint64_t> shape,
               std::optional<size_t> budget, size_t carried_bytes) {
  const std::vector<Layout> layouts = layouts_for(count, shape);
  if (!budget) return {layouts.front()};
  const auto plan_within = [&](size_t bytes, size_t taken) {
    const auto suits = [&](const Layout& layout) {
      return layout.dimensions == 3 || bits_within(type, layout, bytes, taken) >= kFewBits;
    };
    const auto best = std::ranges::find_if(layouts, suits);
    const Layout& layout = best == layouts.end() ? layouts.front() : *best;
    const uint32_t bits = bits_within(type, layout, bytes, taken);
    return bits == 0 ? Plan{layouts.front()} : Plan{layout, bits};
  };
  const Plan plan = plan_within(*budget, carried_bytes);
  // If what must stay exact takes all the room, the other values are not given up for it.
  return !plan.cell_bits && carried_bytes > *budget / 2 ? plan_within(*budget, 0) : plan;
}

}  // namespace sluice::zfp
