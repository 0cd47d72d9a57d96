// `sluice model`: the predictions by which the policy chooses a collective's algorithm.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "pmpi/coll/algorithms.h"

namespace sluice::tools {

struct ModelInputs {
  std::optional<pmpi::Collective> collective;  // all, if none
  int64_t ranks = 64;
  int64_t ranks_per_host = 1;
  uint64_t bytes = 1 << 20;
  pmpi::Machine machine;
};

struct ModelOption {
  const char* name;
  const char* help;
  void (*set)(ModelInputs&, std::string_view text);
};

std::span<const ModelOption> model_options();

void print_model(const ModelInputs& inputs, bool json);

}  // namespace sluice::tools
