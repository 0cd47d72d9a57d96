// Joins the wrappers to the loader's entry points.
#include "pmpi/module.h"

#include <algorithm>
#include <array>

#include "pmpi/job.h"
#include "pmpi/loader/module.h"
#include "pmpi/p2p/progress.h"
#include "pmpi/wrappers.h"

extern "C" {
void* sluice_native_slots[SLUICE_CALLS];

#define SLUICE_CALL(name, kind, note)
#define SLUICE_BLOCKING(name) void sluice_blocking_##name();
#include "pmpi/calls.def"
}

namespace sluice::pmpi {
namespace {

enum class Kind : uint8_t { setup, file, message, collective, blocking };

template <Kind kind, auto wrapper>
struct Entry;

template <Kind kind, class... Arguments, int (*wrapper)(Arguments...)>
struct Entry<kind, wrapper> {
  static int call(Arguments... arguments) {
    if constexpr (kind == Kind::file) progress::before_blocking();
    return guarded([&] { return wrapper(arguments...); });
  }
};

template <Kind kind, int (*wrapper)(int, ...)>
struct Entry<kind, wrapper> {
  static int call(int level) { return wrapper(level); }
};

struct Call {
  Kind kind;
  void* entry;
};

const std::array<Call, SLUICE_CALLS> calls = {{
#define SLUICE_CALL(name, kind, note) \
  {Kind::kind, reinterpret_cast<void*>(&Entry<Kind::kind, &wrap::name>::call)},
#define SLUICE_BLOCKING(name) {Kind::blocking, reinterpret_cast<void*>(&sluice_blocking_##name)},
#include "pmpi/calls.def"
}};

void** loader_slots = nullptr;

}  // namespace

void intercept_traffic(bool on) {
  for (size_t i = 0; i < calls.size(); ++i) {
    if (sluice_native_slots[i] == nullptr) continue;
    const bool wrapped = on || calls[i].kind == Kind::setup || calls[i].kind == Kind::file;
    loader_slots[i] = wrapped ? calls[i].entry : sluice_native_slots[i];
  }
}

}  // namespace sluice::pmpi

[[gnu::visibility("default")]] int sluice_attach_module(int calls, void* const* native,
                                                        void** slots) {
  if (calls != SLUICE_CALLS) return 0;
  std::copy_n(native, calls, sluice_native_slots);
  sluice::pmpi::loader_slots = slots;
  sluice::pmpi::intercept_traffic(false);
  return 1;
}
