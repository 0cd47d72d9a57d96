// The arguments of a send or a receive, and the native calls that take them.
#pragma once

#include <climits>
#include <cstdint>

#include "pmpi/native.h"

namespace sluice::pmpi {

// Zero for arguments that are wrong, so that they reach the MPI library and its own checks.
inline uint64_t bytes_of(MPI_Count count, MPI_Datatype type) {
  if (count <= 0 || type == MPI_DATATYPE_NULL || type == MPI_Datatype{}) return 0;
  if (type == MPI_DOUBLE) return count * sizeof(double);
  if (type == MPI_FLOAT) return count * sizeof(float);
  if (type == MPI_BYTE) return count;
  MPI_Count size = 0;
  PMPI_Type_size_x(type, &size);
  return size > 0 ? count * size : 0;
}

inline bool is_valid(MPI_Comm comm) { return comm != MPI_COMM_NULL && comm != MPI_Comm{}; }

struct Message {
  Message(const void* data, MPI_Count items, MPI_Datatype datatype, int rank, int label,
          MPI_Comm on)
      : buffer(const_cast<void*>(data)),
        count(items),
        type(datatype),
        peer(rank),
        tag(label),
        comm(on) {}

  [[nodiscard]] uint64_t bytes() const { return bytes_of(count, type); }

  // A count beyond an int can only have come from a large-count call, so the library has those.
  [[nodiscard]] bool large_count() const { return count > INT_MAX || count < INT_MIN; }

  template <class Call, class LargeCall, class... Rest>
  int pass_to(Call call, LargeCall large_call, Rest... rest) const {
    return large_count() ? large_call(buffer, count, type, peer, tag, comm, rest...)
                         : call(buffer, static_cast<int>(count), type, peer, tag, comm, rest...);
  }

  int isend(MPI_Request* request) const { return pass_to(PMPI_Isend, PMPI_Isend_c, request); }
  int irecv(MPI_Request* request) const { return pass_to(PMPI_Irecv, PMPI_Irecv_c, request); }
  int imrecv(MPI_Message* matched, MPI_Request* request) const {
    return large_count() ? PMPI_Imrecv_c(buffer, count, type, matched, request)
                         : PMPI_Imrecv(buffer, static_cast<int>(count), type, matched, request);
  }

  void* buffer;
  MPI_Count count;
  MPI_Datatype type;
  int peer;
  int tag;
  MPI_Comm comm;
};

inline uint64_t bytes_in(const MPI_Status& status) {
  int few = 0;
  PMPI_Get_count(&status, MPI_BYTE, &few);  // takes half the time
  if (few != MPI_UNDEFINED) return few;
  MPI_Count bytes = 0;
  PMPI_Get_elements_x(&status, MPI_BYTE, &bytes);
  return bytes;
}

inline bool was_cancelled(const MPI_Status& status) {
  int cancelled = 0;
  PMPI_Test_cancelled(&status, &cancelled);
  return cancelled != 0;
}

inline void set_bytes(MPI_Status& status, uint64_t bytes) {
  PMPI_Status_set_elements_x(&status, MPI_BYTE, static_cast<MPI_Count>(bytes));
}

// The error field belongs to the calls that complete several requests; all others leave it.
inline void copy_status(const MPI_Status& status, MPI_Status* out) {
  if (out == MPI_STATUS_IGNORE) return;
  const int error = out->MPI_ERROR;
  *out = status;
  out->MPI_ERROR = error;
}

}  // namespace sluice::pmpi
