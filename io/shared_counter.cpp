// POSIX shared memory, since some MPIs have no windows, or take milliseconds to make one.
#include "io/shared_counter.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <random>
#include <string>

namespace sluice::io {
namespace {

using Counter = SharedCounter::element_type;
static_assert(Counter::is_always_lock_free, "a lock would belong to one process");

SharedCounter map_counter(const std::string& name, int flags) {
  const int file = ::shm_open(name.c_str(), O_RDWR | flags, 0600);
  if (file < 0) return nullptr;
  // Without its page, a full tmpfs would raise SIGBUS at the first use.
  const bool has_page = (flags & O_CREAT) == 0 || ::posix_fallocate(file, 0, sizeof(Counter)) == 0;
  void* memory = ::mmap(nullptr, sizeof(Counter), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  ::close(file);
  if (memory == MAP_FAILED) return nullptr;
  const SharedCounter counter(static_cast<Counter*>(memory),
                              [](Counter* mapped) { ::munmap(mapped, sizeof(Counter)); });
  return has_page ? counter : nullptr;
}

std::string counter_name(uint64_t token) { return fmt::format("/sluice-counter-{:016x}", token); }

}  // namespace

SharedCounter share_counter(Group& group) {
  if (group.size() == 1) return nullptr;
  SharedCounter counter;
  uint64_t token = 0;
  if (group.leads()) {
    std::random_device random;
    token = uint64_t{random()} << 32 | random();
    counter = map_counter(counter_name(token), O_CREAT | O_EXCL);
  }
  group.broadcast(writable_bytes_of(token), 0);
  if (!group.leads()) counter = map_counter(counter_name(token), 0);
  uint64_t missing = counter ? 0 : 1;
  group.max({&missing, 1});
  if (group.leads()) ::shm_unlink(counter_name(token).c_str());
  return missing == 0 ? counter : nullptr;
}

}  // namespace sluice::io
