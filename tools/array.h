// A raw or .npy file, as the array that `compress` and `bench` see in it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/pipeline.h"
#include "io/extent.h"
#include "io/storage.h"
#include "tools/result.h"

namespace sluice::tools {

inline constexpr size_t kBlockBytes = size_t{1} << 20;  // how much of a file is read at a time

struct ArrayOptions {
  Coding coding;  // its mode, fill values, codec, device and threads
  std::optional<Type> type;
  std::optional<Shape> shape;
  std::optional<double> storage_bytes_per_second{};
};

// Reads "AxBxC", or throws an Error.
Shape parse_shape(std::string_view text);

// Turns a big-endian .npy file into the little-endian one of the same values, and back.
struct ByteSwap {
  uint64_t mark_offset = 0;  // of the < or > in the header
  io::Run values;            // starts at a multiple of `width`
  uint64_t width = 0;

  // `block` lies at `offset` of the file, and cuts no value.
  void apply(uint64_t offset, MutableBytes block) const;
};

// A regular file that does not shrink while it is read.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  [[nodiscard]] const io::Storage& storage() const { return *storage_; }
  [[nodiscard]] uint64_t size() const { return size_; }

  // Fills all of `block`.
  void read(uint64_t offset, MutableBytes block, const std::optional<ByteSwap>& swap = {}) const;

 private:
  std::unique_ptr<io::Storage> storage_;
  uint64_t size_;
};

struct Array {
  io::Run values;  // the rest of the file is bytes
  Coding coding;   // all but its range
  std::optional<ByteSwap> swap{};
};

// Takes type and shape from the options, else from the header, else from the file's name.
Array find_array(const InputFile& file, const ArrayOptions& options);

}  // namespace sluice::tools
