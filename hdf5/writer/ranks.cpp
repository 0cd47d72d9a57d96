#include "hdf5/writer/ranks.h"

#include <climits>
#include <numeric>

namespace sluice::hdf5 {
namespace {

int ask(int (*question)(MPI_Comm, int*), MPI_Comm comm) {
  int running = 0;
  int finished = 0;
  MPI_Initialized(&running);
  MPI_Finalized(&finished);
  if (running == 0 || finished != 0) throw Error(Cause::bad_input, "MPI is not running");
  if (comm == MPI_COMM_NULL) throw Error(Cause::bad_input, "the communicator is MPI_COMM_NULL");
  int answer = 0;
  question(comm, &answer);
  return answer;
}

}  // namespace

Ranks::Ranks(MPI_Comm comm) : Group(ask(MPI_Comm_rank, comm), ask(MPI_Comm_size, comm)) {
  if (ask(MPI_Comm_test_inter, comm) != 0) {
    throw Error(Cause::bad_input, "an intercommunicator cannot write a file");
  }
  if (MPI_Comm_dup(comm, &comm_) != MPI_SUCCESS) {
    throw Error(Cause::io, "MPI has no communicator left for a file");
  }
  MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
}

void Ranks::max(std::span<uint64_t> values) {
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T, MPI_MAX,
                comm_);
}

uint64_t Ranks::sum_before(uint64_t value) {
  uint64_t sum = 0;
  MPI_Exscan(&value, &sum, 1, MPI_UINT64_T, MPI_SUM, comm_);
  return leads() ? 0 : sum;
}

void Ranks::broadcast(MutableBytes bytes, int root) {
  MPI_Bcast(bytes.data(), static_cast<int>(bytes.size()), MPI_UINT8_T, root, comm_);
}

std::vector<int> Ranks::share_lengths(size_t bytes) {
  const uint64_t mine = bytes / sizeof(uint64_t);
  std::vector<uint64_t> words(size());
  MPI_Allgather(&mine, 1, MPI_UINT64_T, words.data(), 1, MPI_UINT64_T, comm_);
  if (std::accumulate(words.begin(), words.end(), uint64_t{0}) > INT_MAX) {
    throw Error(Cause::unsupported, "the list of blocks or chunks would take more than 16 GiB");
  }
  return {words.begin(), words.end()};
}

size_t Ranks::total_bytes(const std::vector<int>& words) {
  return std::accumulate(words.begin(), words.end(), size_t{0}) * sizeof(uint64_t);
}

void Ranks::gather_words(const void* mine, const std::vector<int>& words, void* all, bool for_all) {
  std::vector<int> starts(words.size());
  std::exclusive_scan(words.begin(), words.end(), starts.begin(), 0);
  if (for_all) {
    MPI_Allgatherv(mine, words[rank()], MPI_UINT64_T, all, words.data(), starts.data(),
                   MPI_UINT64_T, comm_);
  } else {
    MPI_Gatherv(mine, words[rank()], MPI_UINT64_T, all, words.data(), starts.data(), MPI_UINT64_T,
                0, comm_);
  }
}

void Ranks::exchange(std::span<const Transfer> sends, std::span<const Transfer> receives) {
  std::vector<MPI_Request> requests;
  for (const auto& [peer, bytes] : receives) {
    MPI_Irecv(bytes.data(), static_cast<int>(bytes.size()), MPI_UINT8_T, peer, 0, comm_,
              &requests.emplace_back());
  }
  for (const auto& [peer, bytes] : sends) {
    MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_UINT8_T, peer, 0, comm_,
              &requests.emplace_back());
  }
  for (MPI_Request& request : requests) MPI_Wait(&request, MPI_STATUS_IGNORE);
}

}  // namespace sluice::hdf5
