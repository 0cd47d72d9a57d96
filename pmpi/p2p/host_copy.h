#pragma once

#include "engine/staging_buffer.h"
#include "pmpi/datatype/user_buffer.h"
#include "pmpi/job.h"
#include "pmpi/p2p/message.h"
#include "transports/buffer.h"

namespace sluice::pmpi {

// Whether the message lies in device memory, and MPI cannot take that.
inline bool needs_staging(const Message& message) {
  return job.stages && message.peer != MPI_PROC_NULL && message.bytes() > 0 &&
         UserBuffer(message.buffer, message.count, message.type).on_device();
}

// Packed host memory that MPI sends from, or receives into, in place of the program's buffer.
class HostCopy {
 public:
  explicit HostCopy(UserBuffer original);
  explicit HostCopy(const Message& message)
      : HostCopy(UserBuffer(message.buffer, message.count, message.type)) {}
  HostCopy(const HostCopy&) = delete;
  HostCopy& operator=(const HostCopy&) = delete;
  ~HostCopy();

  [[nodiscard]] Bytes bytes() const { return bytes_; }

  // Takes the values that the original has now.
  void fill() const { original_.read(0, bytes_); }

  // The same message, in this memory.
  [[nodiscard]] Message in_place_of(Message message) const;

 private:
  UserBuffer original_;
  Buffer for_host_;
  StagingBuffer for_device_;
  MutableBytes bytes_;
  MPI_Datatype long_run_ = MPI_DATATYPE_NULL;  // for more bytes than an int can count
};

}  // namespace sluice::pmpi
