#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <memory>

#include "config/settings.h"
#include "engine/frame_stream.h"
#include "pmpi/datatype/layout.h"

namespace sluice::pmpi {

// The program's (buffer, count, datatype), seen as the bytes that travel.
class UserBuffer {
 public:
  UserBuffer() = default;
  UserBuffer(const void* base, MPI_Count count, MPI_Datatype type);

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] const Layout& layout() const { return *layout_; }

  // Memory on a GPU is only ever copied, never touched, so it does not count as contiguous.
  [[nodiscard]] bool on_device() const;
  [[nodiscard]] bool contiguous() const { return one_run_ && !on_device(); }

  // Where the bytes lie, on the host or a GPU; null unless they are in one piece.
  [[nodiscard]] std::byte* memory() const { return one_run_ && size_ > 0 ? address() : nullptr; }

  // The bytes [offset, offset + bytes), as a buffer of their own.
  [[nodiscard]] UserBuffer slice(uint64_t offset, uint64_t bytes) const;

  // The same kind and number of values, lying without gaps at `packed`.
  [[nodiscard]] UserBuffer moved_to(const void* packed) const;

  // The bytes from `offset` on, as many as `scratch` holds: in place if they are contiguous,
  // else packed into `scratch`.
  [[nodiscard]] Bytes view(uint64_t offset, MutableBytes scratch) const;

  void read(uint64_t offset, MutableBytes out) const;
  void write(uint64_t offset, Bytes in) const;
  void copy_from(const UserBuffer& source) const;

  // Visits all bytes in order, with their offset, in as few pieces as need no large copy.
  void for_each_chunk(const std::function<void(uint64_t, Bytes)>& visit) const;

  // Decodes the frame at the start of `frame` to `offset`, and drops what does not fit.
  FrameInfo decode(FrameReader& reader, uint64_t offset, Bytes frame) const;

  // This buffer must stay where it is while the writer lives.
  [[nodiscard]] FrameWriter frames(const Coding& coding) const;

  // Whether a GPU would make those frames.
  [[nodiscard]] bool coded_on_gpu(const Coding& coding) const {
    return memory() != nullptr && codes_in_runs(coding, {memory(), size_});
  }

  [[nodiscard]] Range range(const FillValues& fill, DeviceKind device) const;

  // The shape of these values if they lie on `grid`; empty if it is better detected.
  [[nodiscard]] std::vector<uint64_t> shape_on(const Grid& grid) const;

  // How to code these values under `mode`; finds their range if the mode needs it.
  [[nodiscard]] Coding coding(const Mode& mode, const Settings& settings) const;

  // Only of a buffer that is in one piece and not empty.
  [[nodiscard]] std::byte* address(uint64_t offset = 0) const;

 private:
  void* base_ = nullptr;
  std::shared_ptr<const Layout> layout_;
  uint64_t first_ = 0;
  uint64_t size_ = 0;
  bool one_run_ = true;
};

}  // namespace sluice::pmpi
