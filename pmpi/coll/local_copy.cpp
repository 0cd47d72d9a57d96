#include "pmpi/coll/local_copy.h"

#include <algorithm>
#include <cstring>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace sluice::pmpi {
namespace {

// With its source and the peers' parts, so large a copy outgrows a core's share of the cache.
constexpr uint64_t kLeastStreamed = 4 << 20;

// Writes past the cache, which spares reading the lines that it overwrites. memcpy would do so only
// if it saw the whole part. Two halves go side by side, since one stream leaves the memory idle.
void stream(const std::byte* from, std::byte* to, size_t bytes) {
#if defined(__x86_64__)
  constexpr size_t kLine = 64;
  const size_t head = std::min(bytes, -reinterpret_cast<uintptr_t>(to) % kLine);
  const size_t half = (bytes - head) / (2 * kLine) * kLine;
  std::memcpy(to, from, head);
  for (size_t first = head; first < head + half; first += kLine) {
    for (const size_t line : {first, first + half}) {
#pragma GCC unroll 4
      for (size_t at = 0; at < kLine; at += sizeof(__m128i)) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(to + line + at),
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + line + at)));
      }
    }
  }
  _mm_sfence();
  const size_t done = head + 2 * half;
#else
  const size_t done = 0;
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace

void LocalCopy::advance() {
  const uint64_t end = std::min(from_.size(), to_.size());
  // A GPU is done with all of it about as soon as with a piece.
  const uint64_t bytes = to_.on_device() ? end : std::min<uint64_t>(end - done_, kChunkBytes);
  if (end >= kLeastStreamed && from_.contiguous() && to_.contiguous()) {
    stream(from_.address(done_), to_.address(done_), bytes);
  } else {
    to_.slice(done_, bytes).copy_from(from_.slice(done_, bytes));
  }
  done_ += bytes;
  if (done_ < end) return;
  if (from_.size() > to_.size()) set_result(status(), MPI_ERR_TRUNCATE);
  set_state(State::retired);
}

}  // namespace sluice::pmpi
