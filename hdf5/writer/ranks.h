#pragma once

#include <mpi.h>

#include "io/group.h"

namespace sluice::hdf5 {

// The ranks that write a file, on a communicator of their own. All that they exchange travels as
// integers, which a preloaded Sluice never rounds.
class Ranks final : public io::Group {
 public:
  struct Transfer {
    int peer;
    MutableBytes bytes;
  };

  explicit Ranks(MPI_Comm comm);  // collective
  ~Ranks() override { MPI_Comm_free(&comm_); }

  void max(std::span<uint64_t> values) override;
  uint64_t sum_before(uint64_t value) override;
  void broadcast(MutableBytes bytes, int root) override;
  std::vector<io::Extent> gather(std::span<const io::Extent> mine, bool for_all) override {
    return concatenate(mine, for_all);
  }

  // Everyone's records in the order of ranks, for the leader or for all.
  template <class Record>
  std::vector<Record> concatenate(std::span<const Record> mine, bool for_all = true) {
    static_assert(sizeof(Record) % sizeof(uint64_t) == 0);
    const std::vector<int> words = share_lengths(mine.size_bytes());
    std::vector<Record> all;
    together([&] { all.resize(for_all || leads() ? total_bytes(words) / sizeof(Record) : 0); });
    gather_words(mine.data(), words, all.data(), for_all);
    return all;
  }

  // Transfers between two ranks match in the order of the lists.
  void exchange(std::span<const Transfer> sends, std::span<const Transfer> receives);

 private:
  std::vector<int> share_lengths(size_t bytes);
  static size_t total_bytes(const std::vector<int>& words);
  void gather_words(const void* mine, const std::vector<int>& words, void* all, bool for_all);

  MPI_Comm comm_ = MPI_COMM_NULL;
};

}  // namespace sluice::hdf5
