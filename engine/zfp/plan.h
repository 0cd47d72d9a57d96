// What is chosen for a block without a look at its values, and the head that records it.
#pragma once

#include <optional>
#include <span>

#include "engine/frame.h"
#include "engine/zfp/layout.h"

namespace sluice::zfp {

inline constexpr size_t kHeadBytes = 16;

struct Plan {
  Layout layout;
  std::optional<uint32_t> cell_bits{};  // at a fixed rate
};

struct Head {
  Plan plan;
  uint32_t carried_bytes = 0;

  [[nodiscard]] std::array<std::byte, kHeadBytes> bytes() const;

  // For a block of `count` values. Throws an Error if it is damaged.
  static Head read(Type type, size_t count, Bytes head);
};

// For at least one value. `shape` has the slowest axis first, and may be empty; a last axis of up
// to 4 holds interleaved fields. With a `budget` for the payload, the plan has a fixed rate if one
// fits, and leaves room for `carried_bytes` unless that would leave the cells nothing.
Plan make_plan(Type type, uint32_t count, std::span<const uint64_t> shape,
               std::optional<size_t> budget, size_t carried_bytes = 0);

}  // namespace sluice::zfp
