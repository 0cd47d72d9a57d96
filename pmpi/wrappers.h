// Declares wrap::X, with the signature of PMPI_X, for each call in the table.
#pragma once

#include "pmpi/native.h"

namespace sluice::pmpi::wrap {

#define SLUICE_CALL(name, kind, note) decltype(PMPI_##name) name;
#define SLUICE_BLOCKING(name)
#include "pmpi/calls.def"

}  // namespace sluice::pmpi::wrap
