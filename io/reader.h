// Reads a compressed file without MPI. docs/file-format.md specifies the layout.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/frame.h"
#include "io/extent.h"
#include "io/storage.h"

namespace sluice::io {

// Whether this is a compressed file, sound or not.
bool is_compressed(const Storage& storage);

// Shows the file as it was at its last commit. A cut or damaged file throws an Error, here or in
// the call that meets the damage. Holds the index, and up to 256 MiB of frames if reads keep coming
// back to them. For one thread at a time.
class Reader {
 public:
  // The storage must outlive the reader. `threads`, as in Settings, share the frames of a read,
  // unless another `device` decodes them.
  explicit Reader(const Storage& storage, unsigned threads = 1,
                  DeviceKind device = DeviceKind::automatic);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader();

  [[nodiscard]] uint32_t version() const;
  [[nodiscard]] uint64_t size() const;  // of the logical file
  [[nodiscard]] const std::string& description() const;

  // Returns less than `out` holds only at the end. What was never written reads as zeros.
  size_t read(uint64_t offset, MutableBytes out);

  // The first byte from `offset` on that was written, or size().
  [[nodiscard]] uint64_t next_data(uint64_t offset) const;

  // `offset`, or the end of the block that it would cut. Reads that end there spare the cache.
  [[nodiscard]] uint64_t end_of_block(uint64_t offset) const;

  // How many bytes were decoded since the last call. Scattered writes make it more than was read.
  uint64_t take_decoded_bytes();

  // What the file is made of, by offset. Extents may share a frame, and strided ones may overlap.
  [[nodiscard]] std::vector<Extent> extents() const;

  // The header of an extent's frame, after checking the whole frame against its checksum.
  FrameInfo frame_info(const Extent& extent);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::io
