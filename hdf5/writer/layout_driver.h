// An HDF5 file driver for chunks that are already in the file. It gives each the address at which
// it lies and drops HDF5's write of it. HDF5's own structures stay in memory, so that the library
// never meets a full disk, after which it cannot close a file.
#pragma once

#include <hdf5.h>

#include <cstdint>

#include "io/format.h"

namespace sluice::hdf5 {

struct FileImage {
  uint64_t data_end = 0;
  io::Buffer head{};  // at the start of the file
  io::Buffer tail{};  // from data_end on

  uint64_t allocated_end = 0;
  haddr_t awaited_chunk = HADDR_UNDEF;  // the driver resets it when HDF5 writes there
};

// The caller unregisters it.
hid_t register_layout_driver();

// Lets a file that is made with these access properties go to `image`.
herr_t use_layout_driver(hid_t access, hid_t driver, FileImage& image);

}  // namespace sluice::hdf5
