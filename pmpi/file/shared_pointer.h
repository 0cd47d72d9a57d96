#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "io/group.h"
#include "io/storage.h"

namespace sluice::pmpi::file {

// The shared file pointer. Collective calls move it by messages. Independent calls add to a counter
// in a hidden file beside the data, under a lock, as the MPI libraries themselves do: one-sided
// communication is missing on some of them, and stalls on others while its target computes.
class SharedPointer {
 public:
  SharedPointer(io::Group& group, const std::string& data_path, bool locks_work);  // collective

  int64_t advance(int64_t amount);  // returns the position before
  int64_t position();

  // Collective, all of these.
  int64_t settle();  // the position, once all ranks have arrived
  void move_settled(int64_t amount) { base_ += amount; }
  int64_t advance_in_rank_order(int64_t amount);
  void remove();

 private:
  int64_t add_to_counter(int64_t amount);

  io::Group& group_;
  std::string path_;
  bool locks_work_;
  int64_t base_ = 0;  // the same on all ranks; the pointer is this plus the counter
  std::unique_ptr<io::Storage> counter_;
};

}  // namespace sluice::pmpi::file
