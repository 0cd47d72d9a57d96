// What a datatype tells about the array that it describes.
#pragma once

#include <cstdint>
#include <vector>

namespace sluice::pmpi {

struct Grid {
  // The bytes of a row, a plane and so on, as they travel. Each is a multiple of the one before.
  std::vector<uint64_t> periods;

  // Whether the program named the axes. One block of a vector, say, may itself hold several rows.
  bool declared = false;

  // Adds a slower axis, which spans `bytes`.
  void extend(uint64_t bytes);

  // Keeps the axes that `other` has too.
  void intersect(const Grid& other);

  // For Coding::shape, of `bytes` in values of `value_bytes`. Empty where detection does better.
  [[nodiscard]] std::vector<uint64_t> shape(uint64_t bytes, uint64_t value_bytes) const;
};

}  // namespace sluice::pmpi
