// Takes our attributes off a datatype or a communicator before the program frees it. Otherwise a
// pending request could drop the last reference inside MPI's progress engine, and MPICH unlocks
// that engine to call our delete callback, which lets another thread in.
#include "pmpi/communicator.h"
#include "pmpi/datatype/byte_types.h"
#include "pmpi/p2p/message.h"
#include "pmpi/p2p/order.h"
#include "pmpi/p2p/progress.h"
#include "pmpi/wrappers.h"

namespace sluice::pmpi {

int wrap::Type_free(MPI_Datatype* type) {
  if (type != nullptr) {
    const Turn turn;
    forget_type(*type);
  }
  return PMPI_Type_free(type);
}

int wrap::Comm_free(MPI_Comm* comm) {
  if (comm != nullptr && is_valid(*comm) && *comm != MPI_COMM_WORLD && *comm != MPI_COMM_SELF) {
    const Turn turn;
    Communicator::forget(*comm);
  }
  progress::before_blocking();
  const Order::Closing closing;
  return PMPI_Comm_free(comm);
}

}  // namespace sluice::pmpi
