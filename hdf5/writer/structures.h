// Has HDF5 describe chunks that are already in the file.
#pragma once

#include <span>

#include "hdf5/writer/contents.h"
#include "io/format.h"

namespace sluice::hdf5 {

struct StoredChunk {
  uint64_t field;
  uint64_t number;
  uint64_t address;
  uint64_t bytes;
};

struct Structures {
  io::Buffer head;  // for the start of the file
  io::Buffer tail;  // for `data_end` on
};

Structures describe_file(const Contents& contents, std::span<const Point> chunk_shapes,
                         std::vector<StoredChunk> chunks, uint64_t data_end);

}  // namespace sluice::hdf5
