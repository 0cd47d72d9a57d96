// What the loader hands to the module that was built for the program's MPI.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

enum {
#define SLUICE_CALL(name, kind, note) SLUICE_INDEX_##name,
#include "pmpi/calls.def"
  SLUICE_CALLS
};

// `native` holds the MPI library's functions, null where it lacks one. `slots` holds where each
// PMPI_ entry point jumps, and is the module's to change from now on. Returns 0 if `calls` shows
// that the loader is from another build.
int sluice_attach_module(int calls, void* const* native, void** slots);

#ifdef __cplusplus
}
#endif
