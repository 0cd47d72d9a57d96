// The benchmarks of the collectives: one program, which takes the call from the name it is run by.
#include <fmt/format.h>

#include <array>
#include <cctype>
#include <climits>
#include <filesystem>
#include <stdexcept>
#include <string_view>

#include "osu-bench/harness/benchmark.h"

namespace {

using osu::Parts;
using osu::Round;

constexpr int kRoot = 0;

template <class Blocking, class Nonblocking, class... Arguments>
void call(const Round& r, Blocking blocking, Nonblocking nonblocking, Arguments... arguments) {
  if (!r.options.nonblocking) {
    blocking(arguments..., MPI_COMM_WORLD);
    return;
  }
  MPI_Request request = MPI_REQUEST_NULL;
  nonblocking(arguments..., MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void bcast(Round& r) {
  void* buffer = r.rank == kRoot ? const_cast<void*>(r.outbox()) : r.inbox();
  call(r, MPI_Bcast, MPI_Ibcast, buffer, r.count, r.type, kRoot);
}

void gather(Round& r) {
  call(r, MPI_Gather, MPI_Igather, r.outbox(), r.count, r.type, r.inbox(), r.count, r.type, kRoot);
}

void gatherv(Round& r) {
  call(r, MPI_Gatherv, MPI_Igatherv, r.outbox(), r.count, r.type, r.inbox(), r.counts.data(),
       r.displacements.data(), r.type, kRoot);
}

void scatter(Round& r) {
  call(r, MPI_Scatter, MPI_Iscatter, r.outbox(), r.count, r.type, r.inbox(), r.count, r.type,
       kRoot);
}

void scatterv(Round& r) {
  call(r, MPI_Scatterv, MPI_Iscatterv, r.outbox(), r.counts.data(), r.displacements.data(), r.type,
       r.inbox(), r.count, r.type, kRoot);
}

void allgather(Round& r) {
  call(r, MPI_Allgather, MPI_Iallgather, r.outbox(), r.count, r.type, r.inbox(), r.count, r.type);
}

void allgatherv(Round& r) {
  call(r, MPI_Allgatherv, MPI_Iallgatherv, r.outbox(), r.count, r.type, r.inbox(), r.counts.data(),
       r.displacements.data(), r.type);
}

void alltoall(Round& r) {
  call(r, MPI_Alltoall, MPI_Ialltoall, r.outbox(), r.count, r.type, r.inbox(), r.count, r.type);
}

void alltoallv(Round& r) {
  call(r, MPI_Alltoallv, MPI_Ialltoallv, r.outbox(), r.counts.data(), r.displacements.data(),
       r.type, r.inbox(), r.counts.data(), r.displacements.data(), r.type);
}

void alltoallw(Round& r) {
  if (r.bytes * r.ranks > INT_MAX) throw std::runtime_error("Alltoallw addresses only 2 GiB");
  call(r, MPI_Alltoallw, MPI_Ialltoallw, r.outbox(), r.counts.data(), r.byte_displacements.data(),
       r.types.data(), r.inbox(), r.counts.data(), r.byte_displacements.data(), r.types.data());
}

void reduce(Round& r) {
  call(r, MPI_Reduce, MPI_Ireduce, r.outbox(), r.inbox(), r.count, r.type, MPI_SUM, kRoot);
}

void allreduce(Round& r) {
  call(r, MPI_Allreduce, MPI_Iallreduce, r.outbox(), r.inbox(), r.count, r.type, MPI_SUM);
}

void reduce_scatter(Round& r) {
  call(r, MPI_Reduce_scatter, MPI_Ireduce_scatter, r.outbox(), r.inbox(), r.counts.data(), r.type,
       MPI_SUM);
}

void reduce_scatter_block(Round& r) {
  call(r, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, r.outbox(), r.inbox(), r.count,
       r.type, MPI_SUM);
}

void check_bcast(Round& r) {
  if (r.rank != kRoot) r.expect(0, kRoot);
}

void check_allgather(Round& r) {
  for (int sender = 0; sender < r.ranks; ++sender) r.expect(sender, sender);
}

void check_gather(Round& r) {
  if (r.rank == kRoot) check_allgather(r);
}

void check_scatter(Round& r) { r.expect(0, kRoot, r.rank); }

void check_alltoall(Round& r) {
  for (int sender = 0; sender < r.ranks; ++sender) r.expect(sender, sender, r.rank);
}

void check_allreduce(Round& r) { r.expect_sum(0); }

void check_reduce(Round& r) {
  if (r.rank == kRoot) check_allreduce(r);
}

void check_reduce_scatter(Round& r) { r.expect_sum(r.rank); }

struct Collective {
  std::string_view name;
  Parts parts;
  void (*run)(Round&);
  void (*check)(Round&);
  bool sums = false;
};

constexpr auto kCollectives = std::to_array<Collective>({
    {"bcast", Parts::one, bcast, check_bcast},
    {"gather", Parts::one_per_rank, gather, check_gather},
    {"gatherv", Parts::one_per_rank, gatherv, check_gather},
    {"scatter", Parts::one_per_rank, scatter, check_scatter},
    {"scatterv", Parts::one_per_rank, scatterv, check_scatter},
    {"allgather", Parts::one_per_rank, allgather, check_allgather},
    {"allgatherv", Parts::one_per_rank, allgatherv, check_allgather},
    {"alltoall", Parts::one_per_rank, alltoall, check_alltoall},
    {"alltoallv", Parts::one_per_rank, alltoallv, check_alltoall},
    {"alltoallw", Parts::one_per_rank, alltoallw, check_alltoall},
    {"reduce", Parts::one, reduce, check_reduce, true},
    {"allreduce", Parts::one, allreduce, check_allreduce, true},
    {"reduce_scatter", Parts::one_per_rank, reduce_scatter, check_reduce_scatter, true},
    {"reduce_scatter_block", Parts::one_per_rank, reduce_scatter_block, check_reduce_scatter, true},
});

}  // namespace

int main(int argc, char** argv) {
  const std::string program = std::filesystem::path(argv[0]).filename();
  for (const auto& [name, parts, run, check, sums] : kCollectives) {
    if (program != fmt::format("osu_{}", name)) continue;
    const std::string title =
        fmt::format("{:c}{} Latency", std::toupper(name.front()), name.substr(1));
    return osu::run({title.c_str(), osu::Kind::collective, parts, run, check, nullptr, sums}, argc,
                    argv);
  }
  fmt::print(stderr, "{}: run it by the name of a collective, such as osu_gather\n", program);
  return 2;
}
