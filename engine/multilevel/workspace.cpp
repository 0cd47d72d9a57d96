#include "engine/multilevel/workspace.h"

#include <sys/mman.h>

#include <new>

#include "engine/bits.h"
#include "engine/spares.h"

// Shows the address sanitizer where each part ends. Without it these do nothing.
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

namespace sluice::multilevel {
namespace {

constexpr size_t kLargePage = size_t{2} << 20;
constexpr size_t kLargestHeld = size_t{32} << 20;
constexpr size_t kLargestKept = size_t{96} << 20;
constexpr size_t kCacheLine = 64;

}  // namespace

struct Workspace::Memory {
  size_t bytes;
  std::byte* start;

  explicit Memory(size_t wanted)
      : bytes(round_up(wanted, kLargePage)),
        start(static_cast<std::byte*>(::operator new (bytes, std::align_val_t{kLargePage}))) {
    madvise(start, bytes, MADV_HUGEPAGE);  // only a hint
  }
  ~Memory() { ::operator delete (start, std::align_val_t{kLargePage}); }
};

Workspace::Workspace(size_t bytes) : memory_(Spares<Memory, 1>::take()) {
  bytes += 4 * kCacheLine;
  if (!memory_ || memory_->bytes < bytes) {
    memory_.reset();
    memory_ = std::make_unique<Memory>(bytes);
  }
  ASAN_POISON_MEMORY_REGION(memory_->start, memory_->bytes);
}

Workspace::~Workspace() {
  if (memory_->bytes > kLargestKept) return;
  if (memory_->bytes > kLargestHeld) {
    madvise(memory_->start + kLargestHeld, memory_->bytes - kLargestHeld, MADV_FREE);
  }
  Spares<Memory, 1>::keep(std::move(memory_));
}

void* Workspace::take_bytes(size_t bytes) {
  std::byte* part = memory_->start + taken_;
  taken_ += round_up(bytes, kCacheLine);
  ASAN_UNPOISON_MEMORY_REGION(part, bytes);
  return part;
}

}  // namespace sluice::multilevel
