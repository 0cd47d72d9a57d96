// The names that libsluice.so exports.
#include "pmpi/loader/jump.inc"

#define SLUICE_CALL(name, kind, note)              \
  JUMP MPI_##name, sluice_mpi_slots, call_index;   \
  JUMP PMPI_##name, sluice_pmpi_slots, call_index; \
  .globl sluice_pmpi_##name;                       \
  .hidden sluice_pmpi_##name;                      \
  .set sluice_pmpi_##name, PMPI_##name;            \
  .set call_index, call_index + 1
#include "pmpi/calls.def"

// Where every slot points at first.
  .globl sluice_first_call
  .hidden sluice_first_call
sluice_first_call:
  CALL_THEN_JUMP sluice_bind_slots
