// Whether to code a message. Needs the Turn.
#pragma once

#include <optional>

#include "pmpi/datatype/user_buffer.h"
#include "pmpi/policy/cost_model.h"
#include "pmpi/report.h"

namespace sluice::pmpi::policy {

struct History;

// How many like messages are to go plain without another look, and why.
struct Rest {
  uint32_t left = 0;
  report::Skip reason = report::Skip::not_faster;
};

struct Plan {
  Family family;
  Coding coding;
  History* history = nullptr;    // of like messages, where the choice was ours
  std::optional<GpuPath> gpu{};  // if the choice went by a GPU's costs
};

struct Decision {
  std::optional<Plan> plan;  // none, and the reason in the report, if the data is to go plain
  Rest* rest = nullptr;      // that `auto` went by, if any; a caller may count it down itself
};

// For `data` that goes to this rank of the job.
Decision decide(Family family, const Mode& mode, const UserBuffer& data, int job_rank, Core core);

// How a plan turned out.
void learn(const Plan& plan, uint64_t raw_bytes, uint64_t wire_bytes, double seconds);

// For SLUICE_POLICY=estimate: notes what each mode would have saved.
void estimate(const Mode& mode, const UserBuffer& data, bool crosses_link);

}  // namespace sluice::pmpi::policy
