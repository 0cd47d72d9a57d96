// What `compress` records about an array, in the compressed file's description.
#pragma once

#include <optional>
#include <string>

#include "io/reader.h"
#include "tools/array.h"

namespace sluice::tools {

struct Description {
  Mode mode;
  FillValues fill;
  Shape shape;
  std::optional<ByteSwap> swap;
};

std::string describe(const Array& array);

// Empty for a file that `compress` did not write.
std::optional<Description> read_description(const io::Reader& reader);

}  // namespace sluice::tools
