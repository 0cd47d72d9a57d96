// Whether to code a message. Needs the Turn.
#pragma once

#include <optional>

#include "pmpi/datatype/user_buffer.h"

namespace sluice::pmpi::policy {

struct History;

struct Plan {
  Family family;
  Coding coding;
  History* history = nullptr;  // of like messages, where the choice was ours
};

// Nothing, and the reason in the report, if `data` is to go plain to this rank of the job.
std::optional<Plan> plan(Family family, const Mode& mode, const UserBuffer& data, int job_rank);

// How a plan turned out.
void learn(const Plan& plan, uint64_t raw_bytes, uint64_t wire_bytes, double seconds);

// For SLUICE_POLICY=estimate: notes what each mode would have saved.
void estimate(const Mode& mode, const UserBuffer& data, bool crosses_link);

}  // namespace sluice::pmpi::policy
