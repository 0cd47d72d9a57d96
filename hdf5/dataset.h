// What the filter asks HDF5 about a dataset that is being created.
#pragma once

#include "hdf5/host.h"

namespace sluice::hdf5 {

// Checks the filter's parameters in the creation properties, and adds the dataset's layout in place
// of any that was copied from another. Throws an Error.
void store_layout(const Host& host, hid_t properties, hid_t type);

}  // namespace sluice::hdf5
