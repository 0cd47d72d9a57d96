#include "hdf5/host.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <new>
#include <string>

#include "config/error.h"

namespace sluice::hdf5 {
namespace {

static_assert(sizeof(hid_t) == 8, "the filter needs HDF5 1.10 or later");

// The handle is never closed, so that an address keeps its meaning.
void* library_at(const void* address) {
  Dl_info caller{};
  if (dladdr(address, &caller) == 0) return nullptr;
  void* library = dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) library = dlopen(nullptr, RTLD_LAZY);  // the program itself
  Dl_info found{};
  const bool is_caller = dladdr(dlsym(library, "H5get_libversion"), &found) != 0 &&
                         found.dli_fbase == caller.dli_fbase;
  return is_caller ? library : nullptr;
}

}  // namespace

// dladdr() walks a whole table of symbols, which takes longer than coding a small chunk.
Host::Host(const void* return_address) noexcept {
  thread_local const void* last_address = nullptr;
  thread_local void* last_library = nullptr;
  if (return_address != last_address) last_library = library_at(return_address);
  last_address = return_address;
  library_ = last_library;
}

void* Host::find(const char* name) const noexcept {
  return library_ == nullptr ? nullptr : dlsym(library_, name);
}

// They came with 1.10, as did this function.
bool Host::has_wide_identifiers() const noexcept { return find("H5Rdereference2") != nullptr; }

void* Host::required(const char* name) const {
  if (!has_wide_identifiers()) {
    throw Error(Cause::unsupported,
                "creating a dataset needs HDF5 1.10 or later, as a shared library");
  }
  if (void* symbol = find(name)) return symbol;
  throw Error(Cause::unsupported, std::string("this HDF5 does not export ") + name);
}

// Outside its debugging builds, HDF5 uses malloc() and free().
void* Host::allocate(size_t bytes) const {
  auto* own = reinterpret_cast<decltype(&H5allocate_memory)>(find("H5allocate_memory"));
  void* buffer = own != nullptr ? own(bytes, false) : std::malloc(bytes);
  if (buffer == nullptr) throw std::bad_alloc();
  return buffer;
}

void Host::release(void* buffer) const noexcept {
  if (auto* own = reinterpret_cast<decltype(&H5free_memory)>(find("H5free_memory"))) {
    own(buffer);
  } else {
    std::free(buffer);
  }
}

void Host::report(const char* message) const noexcept {
  if (!push_error(message)) std::fprintf(stderr, "sluice: %s\n", message);
}

bool Host::push_error(const char* message) const noexcept {
  auto* push = reinterpret_cast<decltype(&H5Epush2)>(find("H5Epush2"));
  auto* count = reinterpret_cast<decltype(&H5Eget_num)>(find("H5Eget_num"));
  if (push == nullptr || count == nullptr || !has_wide_identifiers()) return false;
  // A program that names these has its own copies, which the library then uses too.
  const auto id = [&](const char* name) {
    const auto* own = static_cast<const hid_t*>(find(name));
    const auto* copy = static_cast<const hid_t*>(dlsym(RTLD_DEFAULT, name));
    return own != nullptr && *own > 0 ? *own : copy != nullptr ? *copy : hid_t{-1};
  };
  const ssize_t before = count(H5E_DEFAULT);
  push(H5E_DEFAULT, "sluice", "filter", 0, id("H5E_ERR_CLS_g"), id("H5E_PLINE_g"),
       id("H5E_CANTFILTER_g"), "sluice: %s", message);
  return count(H5E_DEFAULT) > before;  // HDF5 2.0 pauses its stack while a filter runs
}

}  // namespace sluice::hdf5
