#pragma once

#include "hdf5/writer/contents.h"
#include "hdf5/writer/ranks.h"

namespace sluice::hdf5 {

struct Statistics {
  uint64_t raw = 0;
  uint64_t predicted = 0;
  uint64_t written = 0;
  uint64_t overflowed = 0;
  uint64_t unused = 0;
  uint64_t file = 0;
  uint64_t moved = 0;
};

// Collective. A failure on any rank throws the same Error on all.
Statistics write_file(Ranks& ranks, const Contents& contents, const std::string& path);

}  // namespace sluice::hdf5
