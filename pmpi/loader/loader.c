// Finds the program's MPI at its first MPI call, and opens the module built for that ABI. It links
// to nothing but libc and runs nothing before that call, so it is harmless in any other program.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmpi/loader/module.h"

void sluice_first_call(void);
#define SLUICE_CALL(name, kind, note) void sluice_pmpi_##name(void);
#include "pmpi/calls.def"

void* sluice_mpi_slots[SLUICE_CALLS] = {[0 ... SLUICE_CALLS - 1] = (void*)sluice_first_call};
void* sluice_pmpi_slots[SLUICE_CALLS] = {[0 ... SLUICE_CALLS - 1] = (void*)sluice_first_call};

static const struct {
  const char* pmpi_name;  // from its second letter on, the MPI_ name
  void (*entry)(void);
} calls[SLUICE_CALLS] = {
#define SLUICE_CALL(name, kind, note) {"PMPI_" #name, sluice_pmpi_##name},
#include "pmpi/calls.def"
};

// Every MPI defines it, and neither we nor profilers do.
static const char mpi_marker[] = "PMPI_Comm_rank";

static void absent_call(void) {
  fputs("sluice: the program made an MPI call that no library in this process provides\n", stderr);
  exit(EXIT_FAILURE);
}

static Dl_info owner_of(const void* symbol) {
  Dl_info info = {0};
  dladdr(symbol, &info);
  return info;
}

struct nth_object {
  int skip;
  const char* name;
};

static int take_name(struct dl_phdr_info* object, size_t size, void* state) {
  (void)size;
  struct nth_object* wanted = state;
  wanted->name = object->dlpi_name;
  return wanted->skip-- == 0;
}

// Python loads its MPI late and locally, where neither RTLD_NEXT nor the module would see it.
static void make_mpi_global(void) {
  for (int n = 1; !dlsym(RTLD_DEFAULT, mpi_marker); n++) {
    // dlopen inside the callback could deadlock with another thread's.
    struct nth_object object = {n, NULL};
    if (!dl_iterate_phdr(take_name, &object)) return;
    void* handle = dlopen(object.name, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) continue;
    void* marker = dlsym(handle, mpi_marker);
    if (marker) dlopen(owner_of(marker).dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    dlclose(handle);
  }
}

// Each family's mpi.h refers to one of these symbols, so its libraries must export it.
static const char* mpi_family(void) {
  if (dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world")) return "openmpi";
  if (dlsym(RTLD_DEFAULT, "MPIR_Dup_fn")) return "mpich";
  return NULL;
}

// Returns why it failed, or null.
static const char* attach_module(void* const* native, void** slots) {
  const char* family = mpi_family();
  if (!family) return "this MPI is neither Open MPI nor of the MPICH family";

  // The loader may be a link of any name, and the program may have changed its folder.
  char folder[PATH_MAX];
  char path[PATH_MAX + NAME_MAX + 1];
  const char* name = owner_of(calls).dli_fname;
  void* self = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  if (!self || dlinfo(self, RTLD_DI_ORIGIN, folder) != 0) return dlerror();
  snprintf(path, sizeof path, "%s/%s", folder, basename(name));
  if (realpath(path, folder)) *strrchr(folder, '/') = '\0';
  snprintf(path, sizeof path, "%s/libsluice-%s.so", folder, family);

  void* module = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  __typeof__(sluice_attach_module)* attach = module ? dlsym(module, "sluice_attach_module") : NULL;
  if (!attach) return dlerror();
  return attach(SLUICE_CALLS, native, slots) ? NULL : "its libraries are from different builds";
}

// MPI_X goes to a profiler that was preloaded after us, which then calls our PMPI_X. A tool that
// defines PMPI_X too is already below us, like the MPI library.
static void* target_of_mpi_name(int call, const void* native) {
  void* next = dlsym(RTLD_NEXT, calls[call].pmpi_name + 1);
  if (next && native && owner_of(next).dli_fbase != owner_of(native).dli_fbase) return next;
  return (void*)calls[call].entry;
}

static void bind_once(void) {
  static void* native[SLUICE_CALLS];
  make_mpi_global();
  for (int i = 0; i < SLUICE_CALLS; i++) native[i] = dlsym(RTLD_NEXT, calls[i].pmpi_name);

  const char* failure = attach_module(native, sluice_pmpi_slots);
  if (failure) fprintf(stderr, "sluice: running without compression: %s\n", failure);
  for (int i = 0; i < SLUICE_CALLS; i++) {
    if (!native[i]) {
      // An MPI without a profiling interface, such as a serial stand-in, still gets its calls.
      void* plain = dlsym(RTLD_NEXT, calls[i].pmpi_name + 1);
      sluice_pmpi_slots[i] = plain ? plain : (void*)absent_call;
    } else if (failure) {
      sluice_pmpi_slots[i] = native[i];
    }
    sluice_mpi_slots[i] = target_of_mpi_name(i, native[i]);
  }
}

void sluice_bind_slots(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, bind_once);
}
