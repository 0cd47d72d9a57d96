// What a benchmark works with. Only this class hands out message buffers, so it alone decides
// where they live.
#pragma once

#include <mpi.h>

#include <array>
#include <cstddef>
#include <vector>

#include "osu-bench/harness/field.h"
#include "osu-bench/harness/gpu_buffer.h"
#include "osu-bench/harness/options.h"

namespace osu {

// What a benchmark that leaves MPI times by itself.
enum Lap { kAlone, kPosting, kAway, kWaiting, kCpu, kLaps };

// The rounds of one message size. Buffers consist of parts, each of `count` values.
class Round {
 public:
  Round(const Options& chosen, const Field& field, size_t part_bytes, size_t parts);

  // This round's values to send, and where to receive.
  [[nodiscard]] const void* outbox(int part = 0) const { return outbox_ + part * bytes; }
  [[nodiscard]] void* inbox(int part = 0) {
    return (gpu_inbox_ ? gpu_inbox_->data() : inbox_.data()) + part * bytes;
  }

  // The other rank of this one's pair, or MPI_PROC_NULL. The lower ranks of all pairs come first.
  [[nodiscard]] int partner() const;

  // Compares a part of the inbox with a part of the outbox of `sender`.
  void expect(int part, int sender, int senders_part = 0);

  // Compares the start of the inbox with the sum of one part of every rank's outbox.
  void expect_sum(int senders_part);

  // For the harness.
  void start(size_t number);
  void clear_inbox();
  [[nodiscard]] double error() const { return error_; }

  const Options& options;
  const int rank;
  const int ranks;
  const size_t bytes;
  const int count;
  const MPI_Datatype type;

  // One for each part, for the v and w forms and for nonblocking calls.
  std::vector<int> counts;
  std::vector<int> displacements;
  std::vector<int> byte_displacements;
  std::vector<MPI_Datatype> types;
  std::vector<MPI_Request> requests;

  std::array<std::vector<double>, kLaps> laps;  // seconds, for each round so far

 private:
  const std::byte* received(int part);

  const Field& field_;
  std::optional<GpuBuffer> gpu_field_;
  std::optional<GpuBuffer> gpu_inbox_;
  std::vector<std::byte> inbox_;
  const std::byte* outbox_ = nullptr;
  size_t number_ = 0;
  double error_ = 0;
};

int world_rank();
int world_size();
int count_pairs(const Options& options);
MPI_Datatype datatype_of(Type type);

}  // namespace osu
