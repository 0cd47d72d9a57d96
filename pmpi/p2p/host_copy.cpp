#include "pmpi/p2p/host_copy.h"

#include "pmpi/datatype/byte_types.h"

namespace sluice::pmpi {

HostCopy::HostCopy(UserBuffer original) : original_(std::move(original)) {
  const uint64_t size = original_.size();
  if (original_.on_device()) {
    for_device_ = StagingBuffer(size);
    bytes_ = for_device_.bytes();
  } else {
    for_host_ = Buffer(size);
    bytes_ = for_host_.first(size);
  }
  if (size > INT_MAX) long_run_ = make_run_type(size);
}

HostCopy::~HostCopy() {
  if (long_run_ != MPI_DATATYPE_NULL) PMPI_Type_free(&long_run_);
}

Message HostCopy::in_place_of(Message message) const {
  const bool is_long = long_run_ != MPI_DATATYPE_NULL;
  message.buffer = bytes_.data();
  message.count = is_long ? 1 : static_cast<MPI_Count>(bytes_.size());
  message.type = is_long ? long_run_ : MPI_PACKED;
  return message;
}

}  // namespace sluice::pmpi
