#pragma once

#include <mpi.h>

#include <string>

#include "config/settings.h"

namespace sluice::pmpi {

struct RankSettings {
  LoadedSettings loaded;
  std::string error;  // why they could not be read, if so
};

RankSettings read_rank_settings();

// Whether every rank has read its settings, and all have the same. If not, one rank has said why.
// Warnings too are printed by one rank. Collective.
bool settings_agree(const RankSettings& mine, MPI_Comm comm);

}  // namespace sluice::pmpi
