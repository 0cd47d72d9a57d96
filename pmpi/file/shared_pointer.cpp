#include "pmpi/file/shared_pointer.h"

#include <fmt/format.h>

#include <filesystem>
#include <random>

#include "io/held_lock.h"

namespace sluice::pmpi::file {

SharedPointer::SharedPointer(io::Group& group, const std::string& data_path, bool locks_work)
    : group_(group), locks_work_(locks_work) {
  if (group.size() == 1) return;
  uint64_t token = 0;
  if (group.leads()) {
    std::random_device random;
    token = uint64_t{random()} << 32 | random();
  }
  group.broadcast(io::writable_bytes_of(token), 0);
  path_ = std::filesystem::path(data_path).replace_filename(
      fmt::format(".sluice-pointer-{:016x}", token));
}

int64_t SharedPointer::add_to_counter(int64_t amount) {
  if (!counter_) counter_ = io::open_file(path_, io::Access::create);
  const io::HeldLock alone(*counter_, 0);
  int64_t before = 0;
  counter_->read(0, io::writable_bytes_of(before));
  if (amount != 0) counter_->write(0, io::bytes_of(before + amount));
  return before;
}

int64_t SharedPointer::advance(int64_t amount) {
  if (group_.size() == 1) return (base_ += amount) - amount;
  if (!locks_work_) {
    throw Error(Cause::unsupported,
                "independent access through the shared pointer of a compressed file needs file "
                "locks, which this file system lacks");
  }
  return base_ + add_to_counter(amount);
}

int64_t SharedPointer::position() {
  const bool counted = counter_ || (group_.size() > 1 && std::filesystem::exists(path_));
  return base_ + (counted ? add_to_counter(0) : 0);
}

int64_t SharedPointer::settle() {
  uint64_t counted = counter_ ? 1 : 0;
  group_.max({&counted, 1});
  if (counted == 0) return base_;
  int64_t counter = 0;
  group_.together([&] {
    if (group_.leads()) counter = add_to_counter(0);
  });
  group_.broadcast(io::writable_bytes_of(counter), 0);
  return base_ + counter;
}

int64_t SharedPointer::advance_in_rank_order(int64_t amount) {
  const int64_t start = settle();
  const uint64_t before = group_.sum_before(amount);
  uint64_t total = before + amount;
  group_.max({&total, 1});
  move_settled(static_cast<int64_t>(total));
  return start + static_cast<int64_t>(before);
}

void SharedPointer::remove() {
  uint64_t counted = counter_ ? 1 : 0;
  counter_.reset();
  group_.max({&counted, 1});
  std::error_code ignored;
  if (counted != 0 && group_.leads()) std::filesystem::remove(path_, ignored);
}

}  // namespace sluice::pmpi::file
