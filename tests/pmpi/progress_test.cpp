// The progress thread. Rank 0 sends to rank 1, and both stay outside MPI until the data is there.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <random>
#include <thread>

#include "tests/pmpi/support/job.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

// Counts of doubles: several batches, more than go before a match, and more than a window.
constexpr int kSeveral = 150'000;
constexpr int kMany = 700'000;
constexpr int kBeyondWindow = 1'800'000;

// Long enough for a thread to have made any wrong move that it is going to make.
constexpr auto kWhile = 60ms;

// The value of `field` in /proc for the progress thread; empty if there is no such thread.
std::string status_of_thread(const std::string& field) {
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(task.path() / "status");
    std::string line;
    if (!std::getline(status, line) || !line.ends_with("sluice-progress")) continue;
    while (std::getline(status, line)) {
      if (line.starts_with(field + ":")) return line.substr(field.size() + 2);
    }
  }
  return {};
}

// Peeks at a buffer that a receive owns, which no program may do.
[[gnu::no_sanitize("thread")]] bool is_written(const Array& room, int count) {
  const volatile std::byte* last = &room.bytes[count * sizeof(double) - 1];
  const std::byte seen = *last;
  return seen != kUntouched;
}

bool comes_true(const std::function<bool()>& condition) {
  for (int naps = 0; naps < 10'000 && !condition(); ++naps) std::this_thread::sleep_for(1ms);
  return condition();
}

class Progress : public testing::Test {
 protected:
  void SetUp() override {
    const char* wish = std::getenv("SLUICE_PROGRESS");
    if (wish == nullptr || wish != std::string_view("on") || ranks() != 2) {
      GTEST_SKIP() << "needs two ranks on one host, with SLUICE_PROGRESS=on";
    }
    void* base = nullptr;
    MPI_Aint bytes = 0;
    int unit = 0;
    MPI_Win_allocate_shared(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window_);
    MPI_Win_shared_query(window_, 0, &bytes, &unit, &base);
    arrivals_ = static_cast<int*>(base);
    if (rank() == 0) *arrivals_ = 0;
    MPI_Barrier(MPI_COMM_WORLD);
  }
  void TearDown() override {
    if (window_ != MPI_WIN_NULL) MPI_Win_free(&window_);
  }

  // A barrier in which MPI makes no progress.
  void meet() {
    const std::atomic_ref arrivals(*arrivals_);
    ++arrivals;
    meetings_ += 2;
    EXPECT_TRUE(comes_true([&] { return arrivals >= meetings_; }));
  }

  void isend(uint64_t seed, int count, int tag, MPI_Comm comm = MPI_COMM_WORLD) {
    if (rank() != 0) return;
    if (count >= kSeveral) expect_compressed("send", count * sizeof(double));
    Array& values = sent_.emplace_back(Array::of(Kind::f64, seed, count));
    MPI_Isend(values.data(), count, MPI_DOUBLE, 1, tag, comm, &requests.emplace_back());
  }

  void irecv(Array& room, int tag, MPI_Comm comm = MPI_COMM_WORLD, int source = 0) {
    if (rank() != 1) return;
    MPI_Irecv(room.data(), room.count, MPI_DOUBLE, source, tag, comm, &requests.emplace_back());
  }

  void expect_early(const Array& room, int count) {
    if (rank() == 1) {
      EXPECT_TRUE(comes_true([&] { return is_written(room, count); })) << "nothing was decoded";
    }
    meet();
  }

  void linger() {
    meet();
    std::this_thread::sleep_for(kWhile);
  }

  void wait_all() {
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    requests.clear();
  }

  static void expect_holds(const Array& room, uint64_t seed, int count) {
    if (rank() != 1) return;
    EXPECT_TRUE(room.holds(seed, count));
  }

  void expect_overlap(int tag, MPI_Comm comm = MPI_COMM_WORLD) {
    Array room = Array::room(Kind::f64, kMany + 1);
    irecv(room, tag, comm);
    meet();
    isend(9, kMany, tag, comm);
    expect_early(room, kMany);
    wait_all();
    expect_holds(room, 9, kMany);
  }

  std::vector<MPI_Request> requests;

 private:
  std::vector<Array> sent_;
  MPI_Win window_ = MPI_WIN_NULL;
  int* arrivals_ = nullptr;
  int meetings_ = 0;
};

TEST_F(Progress, DecodesWhenTheReceiveComesFirst) { expect_overlap(1); }

TEST_F(Progress, DecodesWhenTheSendComesFirst) {
  Array room = Array::room(Kind::f64, kBeyondWindow + 1);
  isend(1, kBeyondWindow, 2);
  linger();
  irecv(room, 2);
  expect_early(room, kBeyondWindow);
  wait_all();
  expect_holds(room, 1, kBeyondWindow);
}

TEST_F(Progress, CompletesASendWhileTheReceiverComputes) {
  expect_overlap(3);
  Array room = Array::room(Kind::f64, kMany);
  irecv(room, 3);
  meet();
  isend(1, kMany, 3);
  if (rank() == 0) wait_all();
  meet();
  wait_all();
  expect_holds(room, 1, kMany);
}

TEST_F(Progress, CountsEveryKindOfEarlierMessage) {
  constexpr int kTag = 4;
  MPI_Comm world = MPI_COMM_WORLD;
  int word = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank() == 0) {
    MPI_Sendrecv_replace(&word, 1, MPI_INT, 1, kTag, MPI_PROC_NULL, 0, world, MPI_STATUS_IGNORE);
    MPI_Ssend(&word, 1, MPI_INT, 1, kTag, world);
    for (int i = 0; i < 3; ++i) MPI_Send(&word, 0, MPI_INT, 1, kTag, world);
  } else {
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Sendrecv(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, &word, 1, MPI_INT, 0, kTag, world,
                 MPI_STATUS_IGNORE);
    MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, kTag, world, MPI_STATUS_IGNORE);
    MPI_Mprobe(0, kTag, world, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(&word, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Irecv(&word, 1, MPI_INT, 0, MPI_ANY_TAG, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Recv(&word, 1, MPI_INT, 0, kTag, world, MPI_STATUS_IGNORE);
  }
  Array first = Array::room(Kind::f64, kMany);
  irecv(first, kTag);
  meet();
  isend(1, 3, kTag);
  expect_overlap(kTag);
  expect_holds(first, 1, 3);
}

TEST_F(Progress, DoesNotGuessBehindAWildcard) {
  Array any = Array::room(Kind::f64, kMany);
  Array named = Array::room(Kind::f64, kMany);
  irecv(any, 5, MPI_COMM_WORLD, MPI_ANY_SOURCE);
  irecv(named, 5);
  meet();
  isend(1, kMany, 5);
  isend(2, kSeveral, 5);
  if (rank() == 0) wait_all();  // which needs the thread to have stored both
  linger();
  wait_all();
  expect_holds(any, 1, kMany);
  expect_holds(named, 2, kSeveral);
  expect_overlap(5);
}

TEST_F(Progress, DoesNotGuessBehindACancelledReceive) {
  std::vector rooms(3, Array::room(Kind::f64, kMany));
  for (Array& room : rooms) irecv(room, 6);
  if (rank() == 1) MPI_Cancel(requests.data());
  meet();
  isend(1, kSeveral, 6);
  isend(2, kMany, 6);
  linger();
  wait_all();
  expect_holds(rooms[0], 0, 0);
  expect_holds(rooms[1], 1, kSeveral);
  expect_holds(rooms[2], 2, kMany);
}

TEST_F(Progress, KeepsAReceiveThatALaterOneReliesOn) {
  Array small = Array::room(Kind::f64, 3);
  Array large = Array::room(Kind::f64, kMany);
  irecv(small, 7);
  irecv(large, 7);
  meet();
  isend(1, 3, 7);
  isend(2, kMany, 7);
  expect_early(large, kMany);
  if (rank() == 1) MPI_Cancel(requests.data());
  wait_all();
  expect_holds(small, 1, 3);
  expect_holds(large, 2, kMany);
}

TEST_F(Progress, TellsCommunicatorsApart) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  for (const bool known : {false, true}) {
    Array on_world = Array::room(Kind::f64, kMany);
    Array on_copy = Array::room(Kind::f64, kMany);
    irecv(on_copy, 8, copy);
    irecv(on_world, 8);
    meet();
    isend(1, kMany, 8);
    isend(2, kSeveral, 8, copy);
    expect_early(on_world, kMany);
    if (known) expect_early(on_copy, kSeveral);
    wait_all();
    expect_holds(on_world, 1, kMany);
    expect_holds(on_copy, 2, kSeveral);
  }
  MPI_Comm_free(&copy);
}

TEST_F(Progress, MovesPersistentMessagesAndCollectives) {
  Array values = Array::of(Kind::f64, 1, kMany);
  Array room = Array::room(Kind::f64, kMany);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank() == 0) MPI_Send_init(values.data(), kMany, MPI_DOUBLE, 1, 9, MPI_COMM_WORLD, &request);
  if (rank() == 1) MPI_Recv_init(room.data(), kMany, MPI_DOUBLE, 0, 9, MPI_COMM_WORLD, &request);
  const auto finish = [&] {
    expect_early(room, kMany);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_holds(room, 1, kMany);
    std::ranges::fill(room.bytes, kUntouched);
  };
  for (int round = 0; round < 2; ++round) {
    MPI_Start(&request);
    finish();
  }
  MPI_Request_free(&request);
  MPI_Ibcast((rank() == 0 ? values : room).data(), kMany, MPI_DOUBLE, 0, MPI_COMM_WORLD, &request);
  finish();
}

// Receives are posted in another order than the sends, as far as their tags allow.
TEST_F(Progress, MatchesRandomMessagesAsMpiDoes) {
  constexpr int kMessages = 8;
  constexpr int kFirstTag = 20;
  constexpr std::array kCounts{0, 3, 5'000, 40'000, kSeveral};
  std::mt19937 dice(option("seed", 1));
  for (int round = 0; round < option("rounds", 12); ++round) {
    std::array<int, kMessages> tags{};
    std::array<int, kMessages> counts{};
    for (int& tag : tags) tag = kFirstTag + static_cast<int>(dice() % 3);
    for (int& count : counts) count = kCounts[dice() % kCounts.size()];
    std::array<int, kMessages> posted = tags;
    std::ranges::shuffle(posted, dice);
    std::vector rooms(kMessages, Array::room(Kind::f64, kSeveral));
    for (int i = 0; i < kMessages; ++i) {
      irecv(rooms[i], posted[i], MPI_COMM_WORLD, dice() % 12 == 0 ? MPI_ANY_SOURCE : 0);
      isend(i, counts[i], tags[i]);
    }
    std::this_thread::sleep_for(dice() % 8 * 1ms);
    wait_all();
    for (int i = 0; i < kMessages; ++i) {
      auto* const match = std::ranges::find(posted, tags[i]);
      *match = -1;
      expect_holds(rooms[match - posted.begin()], i, counts[i]);
    }
    meet();
  }
}

TEST_F(Progress, SleepsWhenIdleAndTakesNoSignals) {
  expect_overlap(10);
  std::this_thread::sleep_for(150ms);
  const std::string switches = status_of_thread("voluntary_ctxt_switches");
  std::this_thread::sleep_for(150ms);
  EXPECT_EQ(status_of_thread("voluntary_ctxt_switches"), switches);
  EXPECT_EQ(status_of_thread("State"), "S (sleeping)");
  const uint64_t blocked = std::strtoull(status_of_thread("SigBlk").c_str(), nullptr, 16);
  for (const int signal : {SIGINT, SIGTERM, SIGALRM, SIGUSR1, SIGPROF, SIGCHLD}) {
    EXPECT_EQ(blocked >> (signal - 1) & 1, 1) << "signal " << signal;
  }
}

}  // namespace
}  // namespace sluice::test
