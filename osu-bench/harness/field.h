// The values that the benchmarks send. Every rank holds the same field, so a receiver knows what
// should have arrived.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "osu-bench/harness/options.h"

namespace osu {

class Field {
 public:
  // Reads `path`, or makes a terrain if it is empty. The field repeats, so that every window is
  // `window_bytes` long.
  Field(const std::string& path, Type type, size_t window_bytes);

  // Starts elsewhere for each round and rank, so that no library gains by remembering a message.
  [[nodiscard]] const std::byte* window(size_t round, int rank) const;
  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::vector<std::byte> bytes_;
  size_t period_ = 0;
};

// The largest difference between two arrays. It is infinite if the bits of a NaN or an infinity
// differ.
double largest_error(const std::byte* got, const std::byte* sent, size_t bytes, Type type);

// The largest distance from the exact sum of the arrays `terms`, less what adding them in any order
// may round. `type` is not bytes.
double largest_sum_error(const std::byte* got, const std::vector<const std::byte*>& terms,
                         size_t bytes, Type type);

}  // namespace osu
