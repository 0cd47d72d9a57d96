#pragma once

#include "pmpi/datatype/user_buffer.h"
#include "pmpi/p2p/message.h"

namespace sluice::pmpi {

// What goes to, or comes from, one rank.
struct Part {
  const void* buffer = nullptr;
  MPI_Count count = 0;
  MPI_Datatype type = MPI_BYTE;

  [[nodiscard]] uint64_t bytes() const { return bytes_of(count, type); }
  [[nodiscard]] UserBuffer data() const {
    return count > 0 ? UserBuffer(buffer, count, type) : UserBuffer(nullptr, 0, MPI_BYTE);
  }

  // `count` elements, `index` elements into the array that starts here.
  [[nodiscard]] Part at(MPI_Count index, MPI_Count items) const {
    if (bytes_of(items, type) == 0) return {};
    MPI_Count lower = 0;
    MPI_Count extent = 0;
    PMPI_Type_get_extent_x(type, &lower, &extent);
    return {displaced(buffer, index * extent), items, type};
  }
};

}  // namespace sluice::pmpi
