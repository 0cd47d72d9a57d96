#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>

#include "io/frame_maker.h"
#include "pmpi/datatype/layout.h"

namespace sluice::pmpi::file {

// A file view: which bytes of the logical file a rank sees. Positions count etypes.
class View {
 public:
  View() : View(0, MPI_BYTE, MPI_BYTE) {}
  View(MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype);

  [[nodiscard]] MPI_Offset displacement() const { return displacement_; }
  [[nodiscard]] uint64_t etype_bytes() const { return etype_bytes_; }
  [[nodiscard]] const Grid& grid() const { return filetype_->grid(); }
  [[nodiscard]] bool empty() const { return filetype_->size() == 0 || etype_bytes_ == 0; }

  // Throws a Refusal unless all of `bytes` from `position` have offsets that a file can hold.
  void check(MPI_Offset position, uint64_t bytes) const;

  [[nodiscard]] io::Placement placement(MPI_Offset position) const;
  [[nodiscard]] MPI_Offset byte_offset(MPI_Offset position) const;

  // The first position that lies wholly past a file of this size.
  [[nodiscard]] MPI_Offset end_position(uint64_t file_size) const;

 private:
  [[nodiscard]] bool holds(uint64_t view_bytes) const;
  [[nodiscard]] uint64_t offset_of(uint64_t view_byte) const;

  MPI_Offset displacement_;
  uint64_t etype_bytes_;
  std::shared_ptr<const Layout> filetype_;
};

}  // namespace sluice::pmpi::file
