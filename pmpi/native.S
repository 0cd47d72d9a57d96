// The module's ways into the MPI library.
#include "pmpi/loader/jump.inc"

// Private PMPI_ names, which do not lead to libsluice.so again.
#define SLUICE_CALL(name, kind, note)                \
  JUMP PMPI_##name, sluice_native_slots, call_index; \
  .hidden PMPI_##name;                               \
  .set call_index, call_index + 1

// Blocking calls need no wrapper, and so no prototype.
#define SLUICE_BLOCKING(name)                                                         \
  JUMP sluice_blocking_##name, sluice_native_slots, call_index,                       \
       sluice_blocking_needs_care, release_first;                                     \
  .hidden sluice_blocking_##name;                                                     \
  SLUICE_CALL(name, blocking, "")
#include "pmpi/calls.def"

release_first:
  CALL_THEN_JUMP sluice_before_blocking
