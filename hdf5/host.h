// The copy of HDF5 that has called the plugin.
//
// The plugin links to no HDF5. A process may hold several, each with its own identifiers and none
// in the global scope, as Python does with the wheels of h5py and netCDF4. So functions are looked
// up in the library that a callback returns to.
#pragma once

#include <hdf5.h>

#include <cstddef>

namespace sluice::hdf5 {

class Host {
 public:
  explicit Host(const void* return_address) noexcept;

  // Throws an Error if this HDF5 lacks the function, or hides it.
  template <class Function>
  [[nodiscard]] Function* function(const char* name) const {
    return reinterpret_cast<Function*>(required(name));
  }

  // Buffers that pass between HDF5 and a filter. allocate() throws std::bad_alloc.
  [[nodiscard]] void* allocate(size_t bytes) const;
  void release(void* buffer) const noexcept;

  // Adds to HDF5's error stack, or else prints on stderr.
  void report(const char* message) const noexcept;

 private:
  [[nodiscard]] void* find(const char* name) const noexcept;
  [[nodiscard]] void* required(const char* name) const;
  [[nodiscard]] bool has_wide_identifiers() const noexcept;
  [[nodiscard]] bool push_error(const char* message) const noexcept;

  void* library_ = nullptr;  // null if it exports nothing, as when it is linked statically
};

}  // namespace sluice::hdf5

// A function of the host, with the type that HDF5's headers give it.
#define SLUICE_H5(host, name) (host).function<decltype(name)>(#name)
