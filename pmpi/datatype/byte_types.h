// Datatypes made of nothing but MPI_BYTE. Needs the Turn.
#pragma once

#include <mpi.h>

#include <cstdint>

namespace sluice::pmpi {

// The type to receive with in place of `type`. MPICH refuses a message that ends inside a basic
// element, as a frame may, so types with odd elements get a twin with the same layout. Those
// without gaps do too, since MPICH does not always see that they have none. The twin lives
// as long as `type`.
MPI_Datatype landing_type(MPI_Datatype type);

// Takes our attributes off a type that the program is about to free. Needs the Turn.
//
// Otherwise they would go when the type's last receive completes. MPICH gives up its lock to call
// an attribute's callback, and there that lets a second thread into UCX.
void forget_type(MPI_Datatype type);

// At the end of the job, or MPICH warns of leaked handles.
void free_twins();

// A committed type of so many bytes, however many. The caller frees it.
MPI_Datatype make_run_type(uint64_t bytes);

}  // namespace sluice::pmpi
