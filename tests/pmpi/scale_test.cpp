// Very long messages, and very many.
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "tests/pmpi/support/job.h"

namespace sluice::test {
namespace {

// Lets MPI take in whatever is sent, without receiving it.
void be_late() {
  int found = 0;
  for (const double end = MPI_Wtime() + 0.4; MPI_Wtime() < end;) {
    MPI_Iprobe(MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }
}

template <class Work>
int64_t extra_memory_of(Work work) {
  MPI_Barrier(MPI_COMM_WORLD);
  malloc_trim(0);  // memory that earlier tests freed would hide new use
  forget_peak();
  const int64_t before = resident_bytes();
  work();
  return peak_resident_bytes() - before;
}

class Scale : public testing::Test {
  void SetUp() override {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "AddressSanitizer keeps freed memory";
#endif
  }
};

// Its frames are as large as its values, so a copy of them on either side would show.
TEST_F(Scale, ALongSendTakesLittleMemory) {
  const int count = rank() < 2 ? 128 * kMiB : 0;
  Array buffer =
      rank() == 0 ? Array::of(Kind::fraying, 1, count) : Array::room(Kind::fraying, count);
  const int64_t extra = extra_memory_of([&] {
    if (rank() == 0) MPI_Send(buffer.data(), count, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    if (rank() != 1) return;
    be_late();
    MPI_Recv(buffer.data(), count, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect_compressed("send", count);
  });
  EXPECT_LT(extra, 64 * kMiB);
  EXPECT_TRUE(buffer.holds(1));
}

// Plain MPI would make each of these wait, but their frames are short enough to leave at once.
TEST_F(Scale, SendersDoNotFloodALateReceiver) {
  constexpr int kMessages = 6'000;
  constexpr int kCount = 9'000;
  Array buffer = Array::of(Kind::constant, 1, kCount);
  const Data sent = buffer.bytes;
  const int64_t extra = extra_memory_of([&] {
    if (rank() == 0) be_late();
    for (int i = 0; i < kMessages * (rank() == 0 ? ranks() - 1 : 1); ++i) {
      rank() == 0 ? MPI_Recv(buffer.data(), kCount, MPI_DOUBLE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE)
                  : MPI_Send(buffer.data(), kCount, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    }
  });
  EXPECT_LT(extra, (ranks() - 1) * 16 * kMiB);
  EXPECT_EQ(difference(Kind::f64, sent, buffer.bytes), "");
  if (rank() > 0) expect_compressed("send", kMessages * sent.size());
}

// All blocks but the last are one block of memory, mapped again and again.
class Repeating {
 public:
  static constexpr size_t kBlock = 4 * kMiB;
  static constexpr size_t kBytes = 514 * kBlock;

  Repeating()
      : base_(static_cast<std::byte*>(
            mmap(nullptr, kBytes, kAccess, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
    const int file = memfd_create("block", 0);
    EXPECT_EQ(ftruncate(file, kBlock), 0);
    for (size_t at = 0; at + kBlock < kBytes; at += kBlock) {
      EXPECT_NE(mmap(base_ + at, kBlock, kAccess, MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0),
                MAP_FAILED);
    }
    close(file);
  }
  Repeating(const Repeating&) = delete;
  Repeating& operator=(const Repeating&) = delete;
  ~Repeating() { munmap(base_, kBytes); }

  [[nodiscard]] std::span<std::byte> first() const { return {base_, kBlock}; }
  [[nodiscard]] std::span<std::byte> last() const { return {base_ + kBytes - kBlock, kBlock}; }

 private:
  static constexpr int kAccess = PROT_READ | PROT_WRITE;
  std::byte* base_;
};

TEST_F(Scale, AMessageOfOverTwoGibibytes) {
  if (rank() > 1) return;
  constexpr int kCount = Repeating::kBytes / sizeof(double);
  const Data first = field(Kind::f64, 1, Repeating::kBlock / sizeof(double));
  const Data last = field(Kind::f64, 2, Repeating::kBlock / sizeof(double));
  const Repeating memory;
  if (rank() == 0) {
    std::ranges::copy(first, memory.first().begin());
    std::ranges::copy(last, memory.last().begin());
    MPI_Send(memory.first().data(), kCount, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    expect_compressed("send", Repeating::kBytes);
    return;
  }
  MPI_Status status;
  MPI_Probe(0, 0, MPI_COMM_WORLD, &status);
  EXPECT_EQ(count_in(status, MPI_DOUBLE), kCount);
  MPI_Recv(memory.first().data(), kCount, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &status);
  EXPECT_EQ(count_in(status, MPI_DOUBLE), kCount);
  EXPECT_EQ(difference(Kind::f64, first, memory.first()), "");
  EXPECT_EQ(difference(Kind::f64, last, memory.last()), "");
}

}  // namespace
}  // namespace sluice::test
