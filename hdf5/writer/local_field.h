#pragma once

#include "hdf5/writer/contents.h"
#include "hdf5/writer/ranks.h"
#include "hdf5/writer/tiling.h"
#include "io/write_planner.h"

namespace sluice::hdf5 {

// The chunks of one field that one rank codes.
class LocalField {
 public:
  // Throws an Error unless the blocks, one for each rank, cover the field exactly once.
  LocalField(const Field& field, int rank, std::span<const Box> blocks, const Range& range);

  [[nodiscard]] const Coding& coding() const { return coding_; }
  [[nodiscard]] const Point& chunk_shape() const { return coding_.shape; }
  [[nodiscard]] size_t chunk_bytes() const { return volume(chunk_shape()) * field_.width(); }
  [[nodiscard]] size_t chunks() const { return share_.chunks.size(); }

  // A chunk's place among all of the field, the last dimension fastest.
  [[nodiscard]] uint64_t number_of(size_t chunk) const;

  // Lists the pieces that change ranks. The others need them done.
  void add_transfers(std::vector<Ranks::Transfer>& sends, std::vector<Ranks::Transfer>& receives);

  // In the program's memory where it lies there whole, and else in `scratch`.
  [[nodiscard]] Bytes values_of(size_t chunk, io::Buffer& scratch) const;

  [[nodiscard]] io::Forecast forecast() const;

 private:
  [[nodiscard]] io::Forecast forecast_sample() const;
  [[nodiscard]] Window window_of(const Box& box) const;

  const Field& field_;
  Coding coding_;
  Share share_;
  std::vector<io::Buffer> sent_;
  std::vector<std::vector<io::Buffer>> received_;  // for each chunk
};

Range range_of_block(const Field& field);

// The first value of the chunk with this number.
Point origin_of(uint64_t number, const Point& shape, const Point& chunk_shape);

}  // namespace sluice::hdf5
