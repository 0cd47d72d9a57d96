// The header of NumPy's .npy format, versions 1 to 3.
#pragma once

#include <optional>
#include <string>

#include "io/storage.h"
#include "tools/result.h"

namespace sluice::tools {

struct NpyHeader {
  uint64_t data_offset = 0;
  std::string dtype;          // such as "<f8"; empty for records
  uint64_t dtype_offset = 0;  // where that text lies in the file
  Shape shape;                // slowest dimension first, in Fortran order too
};

// Empty if the file does not start with the format's magic. Throws an Error if it is malformed.
std::optional<NpyHeader> read_npy_header(const io::Storage& file);

}  // namespace sluice::tools
