// The corners of point-to-point MPI that random traffic does not reach. Rank 0 sends to rank 1.
#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <functional>
#include <thread>

#include "tests/pmpi/support/job.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

// Counts of doubles that make one chunk, several, and so many that the sender is paced.
constexpr int kShort = 5'000;
constexpr int kLong = 200'000;
constexpr int kPaced = 1'800'000;

Array outgoing(uint64_t seed, int count) {
  expect_compressed("send", count * sizeof(double));
  return Array::of(Kind::f64, seed, count);
}

void send(uint64_t seed, int count, int to, MPI_Comm comm) {
  MPI_Send(outgoing(seed, count).data(), count, MPI_DOUBLE, to, 0, comm);
}

void expect_message(uint64_t seed, int count, int from, MPI_Comm comm) {
  Array room = Array::room(Kind::f64, count + 1);
  MPI_Status status;
  EXPECT_EQ(MPI_Recv(room.data(), room.count, MPI_DOUBLE, from, 0, comm, &status), MPI_SUCCESS);
  EXPECT_EQ(status.MPI_SOURCE, from);
  EXPECT_EQ(count_in(status, MPI_DOUBLE), count);
  EXPECT_TRUE(room.holds(seed, count));
}

// Each test has a communicator of its own, whose errors are noted and returned.
class Messages : public testing::Test {
 protected:
  Messages() {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_create_errhandler(note, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
  }
  ~Messages() override {
    EXPECT_TRUE(std::exchange(raised, {}).empty()) << "an error was raised unasked";
    if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
  }

  static void note(MPI_Comm* on, int* code, ...) { raised.emplace_back(*on, class_of(*code)); }

  void expect_raised(int code, int error_class) {
    EXPECT_EQ(class_of(code), error_class);
    EXPECT_EQ(std::exchange(raised, {}), (std::vector{std::pair{comm, error_class}}));
  }

  MPI_Request post(Array& room) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(room.data(), room.count, room.type(), 0, 0, comm, &request);
    return request;
  }

  // Calls that involve all ranks, and that Sluice passes on.
  std::vector<std::function<void()>> native_calls() {
    return {[this] { MPI_Barrier(comm); },
            [this] {
              int sum = 1;
              MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
            },
            [this] {
              MPI_Comm part = MPI_COMM_NULL;
              MPI_Comm_split(comm, 0, 0, &part);
              MPI_Comm_free(&part);
            }};
  }

  MPI_Comm comm = MPI_COMM_NULL;
  static inline std::vector<std::pair<MPI_Comm, int>> raised;
};

// The frames would fit the buffer, but the values do not.
TEST_F(Messages, TruncationIsRaisedOnceAndTheNextMessageArrives) {
  for (const int count : {kShort, kLong, kPaced}) {
    for (const bool probed : {false, true}) {
      if (rank() == 0) send(1, count, 1, comm);
      if (rank() == 0) send(2, kLong, 1, comm);
      if (rank() != 1) continue;
      Array room = Array::room(Kind::f64, count);
      MPI_Status status;
      if (probed) MPI_Probe(0, 0, comm, &status);
      expect_raised(MPI_Recv(room.data(), count - 1, MPI_DOUBLE, 0, 0, comm, &status),
                    MPI_ERR_TRUNCATE);
      EXPECT_EQ(status.MPI_SOURCE, 0);
      EXPECT_EQ(room.bytes.back(), kUntouched);
      expect_message(2, kLong, 0, comm);
    }
  }
}

// Nobody takes the rest of the message, which must hold up neither the sender nor MPI_Finalize.
TEST_F(Messages, TruncationOfTheFirstBatch) {
  for (const int count : {kShort, kLong, kPaced}) {
    if (rank() == 0) send(1, count, 1, comm);
    if (rank() == 0) send(2, kLong, 1, comm);
    if (rank() != 1) continue;
    Array room = Array::room(Kind::f64, count);  // Open MPI 4 writes past the end
    expect_raised(MPI_Recv(room.data(), 30, MPI_DOUBLE, 0, 0, comm, MPI_STATUS_IGNORE),
                  MPI_ERR_TRUNCATE);
    expect_message(2, kLong, 0, comm);
  }
}

TEST_F(Messages, WaitallSaysWhichRequestFailed) {
  for (const int count : {kShort, kLong}) {
    for (int seed = 0; seed < 3 && rank() == 0; ++seed) send(seed, count, 1, comm);
    if (rank() != 1) continue;
    std::array rooms = {Array::room(Kind::f64, count), Array::room(Kind::f64, count - 1),
                        Array::room(Kind::f64, count)};
    std::array requests = {post(rooms[0]), post(rooms[1]), post(rooms[2])};
    std::array<MPI_Status, 3> statuses{};
    for (MPI_Status& status : statuses) status.MPI_ERROR = -1;
    EXPECT_EQ(class_of(MPI_Waitall(3, requests.data(), statuses.data())), MPI_ERR_IN_STATUS);
    EXPECT_EQ(std::exchange(raised, {}).size(), 1U);
    EXPECT_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
    EXPECT_EQ(class_of(statuses[1].MPI_ERROR), MPI_ERR_TRUNCATE);
    EXPECT_TRUE(statuses[2].MPI_ERROR == MPI_SUCCESS || statuses[2].MPI_ERROR == MPI_ERR_PENDING);
    MPI_Wait(&requests[2], MPI_STATUS_IGNORE);
    EXPECT_TRUE(rooms[0].holds(0));
    EXPECT_TRUE(rooms[2].holds(2));
  }
}

// MPI completes such a receive by itself, even where more batches follow.
TEST_F(Messages, AShortReceiveIsTruncatedInEveryCallThatCompletesIt) {
  constexpr int kRoom = 30'000;
  for (const int count : {kRoom + 1, kLong}) {
    for (int call = 0; call < 4 && rank() == 0; ++call) send(1, count, 1, comm);
    if (rank() == 0) send(2, kShort, 1, comm);
    if (rank() != 1) continue;
    Array room = Array::room(Kind::f64, kRoom);
    MPI_Request request = post(room);
    expect_raised(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);

    std::array<MPI_Request, 2> requests = {MPI_REQUEST_NULL, post(room)};
    int index = 0;
    expect_raised(MPI_Waitany(2, requests.data(), &index, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    EXPECT_EQ(index, 1);

    requests[1] = post(room);
    std::array<int, 2> indices{};
    std::array<MPI_Status, 2> statuses{};
    EXPECT_EQ(MPI_Waitsome(2, requests.data(), &index, indices.data(), statuses.data()),
              MPI_ERR_IN_STATUS);
    expect_raised(statuses[0].MPI_ERROR, MPI_ERR_TRUNCATE);
    EXPECT_EQ(requests[1], MPI_REQUEST_NULL);

    expect_raised(MPI_Sendrecv(&index, 1, MPI_INT, MPI_PROC_NULL, 0, room.data(), kRoom, MPI_DOUBLE,
                               0, 0, comm, MPI_STATUS_IGNORE),
                  MPI_ERR_TRUNCATE);
    expect_message(2, kShort, 0, comm);
  }
}

TEST_F(Messages, ManyShortReceivesAreDecodedWithoutStatuses) {
  constexpr int kMessages = 100;
  for (int seed = 0; seed < kMessages && rank() == 0; ++seed) send(seed, 2'048, 1, comm);
  if (rank() != 1) return;
  std::vector rooms(kMessages, Array::room(Kind::f64, 2'048));
  std::vector<MPI_Request> requests(kMessages);
  std::ranges::transform(rooms, requests.begin(), [this](Array& room) { return post(room); });
  MPI_Waitall(kMessages, requests.data(), MPI_STATUSES_IGNORE);
  for (int seed = 0; seed < kMessages; ++seed) EXPECT_TRUE(rooms[seed].holds(seed));
}

TEST_F(Messages, WrongArgumentsGetMpisOwnErrors) {
  Array values = Array::of(Kind::f64, 1, kShort);
  void* data = values.data();
  MPI_Request request = MPI_REQUEST_NULL;
  expect_raised(MPI_Send(data, kShort, MPI_DOUBLE, ranks(), 0, comm), MPI_ERR_RANK);
  expect_raised(MPI_Send(data, kShort, MPI_DOUBLE, 0, -7, comm), MPI_ERR_TAG);
  expect_raised(MPI_Send(data, -1, MPI_DOUBLE, 0, 0, comm), MPI_ERR_COUNT);
  expect_raised(MPI_Send(nullptr, kShort, MPI_DOUBLE, 0, 0, comm), MPI_ERR_BUFFER);
  expect_raised(MPI_Isend(data, kShort, MPI_DATATYPE_NULL, 0, 0, comm, &request), MPI_ERR_TYPE);
  expect_raised(MPI_Irecv(data, kShort, MPI_DOUBLE, ranks(), 0, comm, &request), MPI_ERR_RANK);
  expect_raised(MPI_Recv(data, kShort, MPI_DOUBLE, 0, -7, comm, MPI_STATUS_IGNORE), MPI_ERR_TAG);
  expect_raised(MPI_Probe(ranks(), 0, comm, MPI_STATUS_IGNORE), MPI_ERR_RANK);
}

TEST_F(Messages, TheNullProcess) {
  Array room = Array::room(Kind::f64, kLong);
  MPI_Status status;
  MPI_Sendrecv_replace(room.data(), kLong, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, comm,
                       &status);
  EXPECT_EQ(status.MPI_SOURCE, MPI_PROC_NULL);
  EXPECT_EQ(status.MPI_TAG, MPI_ANY_TAG);
  EXPECT_EQ(count_in(status, MPI_DOUBLE), 0);
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Mprobe(MPI_PROC_NULL, 0, comm, &message, &status);
  EXPECT_EQ(message, MPI_MESSAGE_NO_PROC);
  MPI_Mrecv(room.data(), kLong, MPI_DOUBLE, &message, &status);
  EXPECT_EQ(status.MPI_SOURCE, MPI_PROC_NULL);
  EXPECT_TRUE(room.holds(0, 0));
}

// Rounds that shrink and rounds that do not take turns.
TEST_F(Messages, PersistentRequestsStartAgain) {
  if (rank() > 1) return;
  Array buffer = Array::room(Kind::noise, 600 * kKiB);
  MPI_Request request = MPI_REQUEST_NULL;
  rank() == 0 ? MPI_Send_init(buffer.data(), buffer.count, MPI_BYTE, 1, 0, comm, &request)
              : MPI_Recv_init(buffer.data(), buffer.count, MPI_BYTE, 0, 0, comm, &request);
  for (int round = 0; round < 6; ++round) {
    buffer.kind = round % 2 == 0 ? Kind::fraying : Kind::noise;
    if (rank() == 0)
      std::ranges::copy(field(buffer.kind, round, buffer.count), buffer.bytes.begin());
    if (rank() == 0 && shrinks(buffer.kind)) expect_compressed("send", buffer.count);
    if (rank() == 1 && round >= 3) MPI_Probe(0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_TRUE(buffer.holds(round));
  }
  MPI_Request_free(&request);
}

TEST_F(Messages, AFreedReceiveIsDecodedAfterABarrier) {
  for (const int count : {kShort, kLong}) {
    Array room = Array::room(Kind::f64, count);
    if (rank() == 1) {
      MPI_Request request = post(room);
      MPI_Request_free(&request);
    }
    if (rank() == 0) send(1, count, 1, comm);
    MPI_Barrier(comm);
    EXPECT_TRUE(room.holds(1, rank() == 1 ? count : 0));
  }
}

TEST_F(Messages, AFreedReceiveIsDecodedWhenALaterMessageArrives) {
  constexpr int kCount = kEligibleBytes / sizeof(double);
  Array room = Array::room(Kind::f64, kCount);
  if (rank() == 0) {
    send(1, kCount, 1, comm);
    MPI_Send(nullptr, 0, MPI_BYTE, 1, 0, comm);
  } else if (rank() == 1) {
    std::this_thread::sleep_for(50ms);  // so that both have come
    MPI_Request request = post(room);
    MPI_Request_free(&request);
    MPI_Recv(nullptr, 0, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
    EXPECT_TRUE(room.holds(1));
  }
  MPI_Barrier(comm);
}

TEST_F(Messages, ACancelledSendEndsWithoutItsReceiver) {
  int cancelled = 0;
  if (rank() == 0) {
    Array values = outgoing(1, kPaced);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    MPI_Isend(values.data(), kPaced, MPI_DOUBLE, 1, 0, comm, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
  }
  MPI_Bcast(&cancelled, 1, MPI_INT, 0, comm);
  if (rank() == 1 && cancelled == 0) expect_message(1, kPaced, 0, comm);
}

TEST_F(Messages, AMatchedReceiveIsNotCancelled) {
  if (rank() == 0) send(1, kLong, 1, comm);
  if (rank() != 1) return;
  Array room = Array::room(Kind::f64, kLong);
  MPI_Status status;
  MPI_Probe(0, 0, comm, &status);
  MPI_Request request = post(room);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  int cancelled = 0;
  MPI_Test_cancelled(&status, &cancelled);
  EXPECT_EQ(cancelled, 0);
  EXPECT_TRUE(room.holds(1));
}

TEST_F(Messages, AProbeDoesNotEndASynchronousSend) {
  Array values = Array::of(Kind::f64, 1, 8192);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank() == 0) MPI_Issend(values.data(), values.count, MPI_DOUBLE, 1, 0, comm, &request);
  if (rank() == 1) MPI_Probe(0, 0, comm, MPI_STATUS_IGNORE);
  MPI_Barrier(comm);
  int done = 0;
  for (int i = 0; i < 100 && rank() == 0; ++i) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  EXPECT_EQ(done, 0);
  MPI_Barrier(comm);
  if (rank() == 1) expect_message(1, values.count, 0, comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST_F(Messages, TheReceiverSitsInANativeCall) {
  for (const auto& native_call : native_calls()) {
    for (const int count : {kLong, kPaced}) {
      Array room = Array::room(Kind::f64, rank() == 1 ? count : 0);
      MPI_Request request = rank() == 1 ? post(room) : MPI_REQUEST_NULL;
      if (rank() == 0) send(1, count, 1, comm);
      native_call();
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      EXPECT_TRUE(room.holds(1));
    }
  }
}

TEST_F(Messages, TheSenderSitsInANativeCall) {
  for (const auto& native_call : native_calls()) {
    Array values = outgoing(1, rank() == 0 ? kPaced : 0);
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank() == 0) MPI_Isend(values.data(), kPaced, MPI_DOUBLE, 1, 0, comm, &request);
    if (rank() == 1) expect_message(1, kPaced, 0, comm);
    native_call();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

TEST_F(Messages, TheCommunicatorIsFreedWhileTheyTravel) {
  Array buffer = rank() == 0 ? outgoing(1, kPaced) : Array::room(Kind::f64, kPaced);
  MPI_Request request = rank() == 1 ? post(buffer) : MPI_REQUEST_NULL;
  if (rank() == 0) MPI_Isend(buffer.data(), kPaced, MPI_DOUBLE, 1, 0, comm, &request);
  MPI_Comm_free(&comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_TRUE(buffer.holds(1, rank() < 2 ? kPaced : 0));
}

// Rank 0 stands alone, and the other group is in reverse order.
TEST_F(Messages, CrossAnIntercommunicator) {
  MPI_Comm group = MPI_COMM_NULL;
  MPI_Comm inter = MPI_COMM_NULL;
  MPI_Comm_split(comm, rank() == 0 ? 0 : 1, -rank(), &group);
  MPI_Intercomm_create(group, 0, comm, rank() == 0 ? ranks() - 1 : 0, 5, &inter);
  if (rank() == 0) {
    for (int peer = 0; peer < ranks() - 1; ++peer) {
      send(peer, kLong, peer, inter);
      expect_message(100 + peer, kLong, peer, inter);
    }
  } else {
    MPI_Status status;
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, inter, &status);
    EXPECT_EQ(count_in(status, MPI_DOUBLE), kLong);
    expect_message(rank(group), kLong, 0, inter);
    send(100 + rank(group), kLong, 0, inter);
  }
  MPI_Comm_free(&inter);
  MPI_Comm_free(&group);
}

TEST_F(Messages, PcontrolPausesSendersButNotReceivers) {
  Array values = Array::of(Kind::f64, 1, kLong);
  MPI_Pcontrol(0);
  if (rank() == 0) {
    MPI_Send(values.data(), kLong, MPI_DOUBLE, 1, 0, comm);
    expect_skipped("paused", values.bytes.size());
    MPI_Pcontrol(1);
    send(2, kLong, 1, comm);
  } else if (rank() == 1) {
    Array room = Array::room(Kind::f64, kLong);
    MPI_Recv(room.data(), kLong, MPI_DOUBLE, 0, 0, comm, MPI_STATUS_IGNORE);
    EXPECT_TRUE(room.bytes == values.bytes);
    expect_message(2, kLong, 0, comm);
  }
  MPI_Pcontrol(1);
}

TEST_F(Messages, CallsOfMpi4) {
#if MPI_VERSION >= 4
  if (rank() > 1) return;
  const int peer = 1 - rank();
  for (const int count : {kShort, kLong}) {
    Array out = outgoing(rank(), count);
    Array in = Array::room(Kind::f64, count);
    Array both = outgoing(10 + rank(), count);
    std::array<MPI_Request, 2> requests{};
    MPI_Isendrecv(out.data(), count, MPI_DOUBLE, peer, 1, in.data(), count, MPI_DOUBLE, peer, 1,
                  comm, requests.data());
    MPI_Isendrecv_replace_c(both.data(), count, MPI_DOUBLE, peer, 2, peer, 2, comm, &requests[1]);
    MPI_Status status;
    MPI_Wait(&requests[1], &status);
    MPI_Wait(requests.data(), MPI_STATUS_IGNORE);
    EXPECT_EQ(status.MPI_TAG, 2);
    EXPECT_EQ(count_in(status, MPI_DOUBLE), count);
    EXPECT_TRUE(in.holds(peer));
    EXPECT_TRUE(both.holds(10 + peer));

    MPI_Irecv_c(in.data(), count, MPI_DOUBLE, peer, 0, comm, requests.data());
    MPI_Send_c(outgoing(20, count).data(), count, MPI_DOUBLE, peer, 0, comm);
    MPI_Wait(requests.data(), MPI_STATUS_IGNORE);
    EXPECT_TRUE(in.holds(20));

    out = outgoing(30, count);
    MPI_Isend_c(out.data(), count, MPI_DOUBLE, peer, 0, comm, requests.data());
    MPI_Recv_c(in.data(), count, MPI_DOUBLE, peer, 0, comm, &status);
    MPI_Wait(requests.data(), MPI_STATUS_IGNORE);
    EXPECT_TRUE(in.holds(30));
  }
#else
  GTEST_SKIP() << "this MPI has neither MPI_Isendrecv nor large counts";
#endif
}

// The child is this program and this test, first with the library and then without.
std::vector<MPI_Comm> spawn_children() {
  const std::string self = std::filesystem::read_symlink("/proc/self/exe");
  const char* preload = std::getenv("LD_PRELOAD");
  std::vector<MPI_Comm> children;
  for (const char* library : {preload == nullptr ? "" : preload, ""}) {
    std::vector<std::string> words = {std::string("LD_PRELOAD=") + library,
                                      "SLUICE_POLICY=always",
                                      "ASAN_OPTIONS=detect_leaks=0",
                                      self,
                                      "--gtest_filter=Spawn.*",
                                      "--gtest_brief=1",
                                      "--plain=1"};
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](auto& word) { return word.data(); });
    MPI_Comm_spawn("env", arguments.data(), 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                   &children.emplace_back(), MPI_ERRCODES_IGNORE);
  }
  return children;
}

TEST(Spawn, MessagesToAndFromAnotherJobGoPlain) {
#ifndef OPEN_MPI
  GTEST_SKIP() << "MPICH cannot spawn when it is built on UCX, as Debian's is";
#endif
  Array values = Array::of(Kind::f64, 1, kLong);
  const Data sent = values.bytes;
  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) {
    MPI_Recv(values.data(), kLong, MPI_DOUBLE, 0, 0, parent, MPI_STATUS_IGNORE);
    MPI_Send(values.data(), kLong, MPI_DOUBLE, 0, 0, parent);
    MPI_Comm_disconnect(&parent);
    return;
  }
  for (MPI_Comm child : spawn_children()) {
    if (rank() == 0) {
      MPI_Send(values.data(), kLong, MPI_DOUBLE, 0, 0, child);
      values = Array::room(Kind::f64, kLong);
      MPI_Recv(values.data(), kLong, MPI_DOUBLE, 0, 0, child, MPI_STATUS_IGNORE);
      EXPECT_TRUE(values.bytes == sent);
      expect_skipped("unknown peer", sent.size());
    }
    MPI_Comm_disconnect(&child);
  }
  if (rank() == 0) send(1, kShort, 1, MPI_COMM_WORLD);
  if (rank() == 1) expect_message(1, kShort, 0, MPI_COMM_WORLD);
}

}  // namespace
}  // namespace sluice::test
