// The start and the end of a job.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "pmpi/datatype/byte_types.h"
#include "pmpi/job.h"
#include "pmpi/module.h"
#include "pmpi/p2p/first_batch.h"
#include "pmpi/p2p/progress.h"
#include "pmpi/p2p/requests.h"
#include "pmpi/report.h"
#include "pmpi/staging/need.h"
#include "pmpi/startup/agreement.h"
#include "pmpi/startup/roll_call.h"
#include "pmpi/startup/transport_choice.h"
#include "pmpi/wrappers.h"

namespace sluice::pmpi {
namespace {

bool was_spawned() {
  MPI_Comm parent = MPI_COMM_NULL;
  PMPI_Comm_get_parent(&parent);
  return parent != MPI_COMM_NULL;
}

bool any_message_mode_is_on(const Settings& settings) {
  return !settings.mode.off || std::ranges::any_of(settings.family_modes, [](auto& mode) {
    return mode && !mode->off;
  }) || std::ranges::any_of(settings.rules, [](auto& rule) { return !rule.mode.off; });
}

int largest_tag() {
  int* tag = nullptr;
  int found = 0;
  PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&tag), &found);
  return *tag;
}

// For all ranks at once, when one has said why.
[[noreturn]] void leave_together() {
  PMPI_Finalize();  // quieter than an abort, which could also cut the message off
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

void open_channels() {
  std::random_device entropy;
  job.secret = std::uniform_int_distribution<uint64_t>()(entropy);
  PMPI_Bcast(&job.secret, 1, MPI_UINT64_T, 0, job.own_comm);
  job.transport = start_transport();
  if (!job.transport) leave_together();
}

void survey_hosts() {
  job.hosts = find_hosts(job.own_comm);
  if (job.hosts.count == 1 || settings().policy == Policy::always) return;
  if (const auto& given = settings().link_bytes_per_second) {
    job.hosts.link.bytes_per_second = *given;
  } else {
    job.hosts.link = measure_link(job.own_comm, job.hosts);
  }
}

// Within a host, only device memory that would be staged can gain. Collective.
bool frames_could_pay() {
  if (job.hosts.count > 1) return true;
  int all_stage = job.stages ? 1 : 0;
  PMPI_Allreduce(MPI_IN_PLACE, &all_stage, 1, MPI_INT, MPI_MIN, job.own_comm);
  return all_stage != 0;
}

int end_job(MPI_Comm /*comm*/, int /*key*/, void* /*value*/, void* /*state*/) {
  intercept_traffic(false);
  if (job.frames_possible) progress::finish();
  requests::free_spares();
  free_twins();
  report::write();
  job.started = false;
  job.stages = false;
  job.transport.reset();
  PMPI_Comm_free(&job.own_comm);
  PMPI_Group_free(&job.group);
  return MPI_SUCCESS;
}

// MPI_Finalize deletes the attributes of MPI_COMM_SELF last to first. Ours is the first, so the
// program's own callbacks still communicate through us.
void end_job_in_finalize() {
  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end_job, &key, nullptr);
  PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  PMPI_Comm_free_keyval(&key);
}

void start_job() {
  // Its launcher shares the parent's name service, and may not have passed our settings on.
  if (was_spawned()) return;
  int level = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&level);
  job.threaded = level == MPI_THREAD_MULTIPLE;
  job.takes_turns = job.threaded;
  PMPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &job.size);

  const RankSettings mine = read_rank_settings();
  job.settings = mine.loaded.settings;
  job.own_comm = call_the_roll(job.rank, job.size, settings().startup_timeout_seconds);
  if (!settings_agree(mine, job.own_comm)) leave_together();

  PMPI_Comm_group(MPI_COMM_WORLD, &job.group);
  job.largest_tag = largest_tag();
  job.min_message_bytes = std::max(settings().min_bytes, kShortestFirstBatch + 1);
  survey_hosts();
  job.stages = must_stage_device_memory();
  job.frames_possible = any_message_mode_is_on(settings()) &&
                        (settings().policy == Policy::always ||
                         (settings().policy == Policy::automatic && frames_could_pay()));
  // A transport that is named must work, even in a job that turns out not to need it.
  if (job.frames_possible || settings().transport != TransportKind::mpi) open_channels();
  if (!job.frames_possible) job.transport.reset();
  report::start();
  end_job_in_finalize();
  progress::start();
  job.started = true;
  intercept_traffic(job.frames_possible || job.stages || report::wanted());
}

}  // namespace

int wrap::Init(int* argc, char*** argv) {
  const int code = PMPI_Init(argc, argv);
  if (code == MPI_SUCCESS && !job.started) start_job();
  return code;
}

int wrap::Init_thread(int* argc, char*** argv, int required, int* provided) {
  const int code = PMPI_Init_thread(argc, argv, required, provided);
  if (code == MPI_SUCCESS && !job.started) start_job();
  return code;
}

int wrap::Pcontrol(const int level, ...) {
  if (level == 0 || level == 1) job.paused = level == 0;
  return PMPI_Pcontrol(level);
}

}  // namespace sluice::pmpi
