// Seeded random traffic, checked against a model of MPI's matching.
//
//   --seed=N  --rounds=N  --threads=N
//   --seconds=N   runs for so long instead, and checks that memory does not grow
#include <malloc.h>

#include <memory>

#include "tests/pmpi/traffic/pending.h"
#include "tests/pmpi/traffic/storage.h"

namespace sluice::test {
namespace {

constexpr int kTagsPerThread = 4;  // the last is never sent
constexpr int kLargestBuffered = 300 * kKiB;

using StoragePtr = std::shared_ptr<Storage>;

struct Channels {
  MPI_Comm letters;
  MPI_Comm own;  // of this thread, for collectives and exchanges
  int first_tag;
  bool shared;  // other threads have other tags on `letters`
};

void check_envelope(const Letter& letter, const MPI_Status& status) {
  EXPECT_EQ(status.MPI_SOURCE, letter.from);
  EXPECT_EQ(status.MPI_TAG, letter.tag);
  EXPECT_EQ(count_in(status, type_of(letter.kind)), letter.count);
}

void check_arrival(const Letter& letter, const Storage& room, const MPI_Status& status) {
  check_envelope(letter, status);
  int cancelled = 0;
  MPI_Test_cancelled(&status, &cancelled);
  EXPECT_EQ(cancelled, 0);
  EXPECT_EQ(room.difference_from(letter, false), "") << letter.bytes() << " bytes";
}

void claim(const Letter& letter) {
  if (shrinks(letter.kind) && letter.bytes() >= int{kEligibleBytes}) {
    expect_compressed("send", letter.bytes());
  }
}

// One thread's part in one round. It cannot deadlock: a send blocks only if its receive was posted
// before the first collective, and a receive only once this thread has begun all its sends.
class Round {
 public:
  Round(const Channels& channels, uint64_t seed)
      : channels_(channels),
        common_(seed),
        dice_(common_.seed() + rank()),
        letters_(random_letters(common_, channels.first_tag)),
        inbox_(letters_, rank()) {}

  void play() {
    while (any_awaited()) receive_ahead();
    if (dice_.one_in(3)) cancel_a_receive();
    native_call(true);
    for (const Letter& letter : letters_) {
      if (letter.from == rank()) letter.awaited&& dice_.one_in(2) ? send(letter) : begin(letter);
    }
    if (common_.one_in(2)) native_call(false);
    while (!inbox_.letters().empty()) receive();
    for (int left = common_.below(3); left > 0; --left) exchange();
    pending_.finish(dice_);
    MPI_Barrier(channels_.own);
    for (const auto& [letter, room] : freed_receives_) await_freed(letter, *room);
    MPI_Barrier(channels_.own);  // only now may the buffers of freed sends go
    for (const auto& [letter, data] : sent_) EXPECT_EQ(data->difference_from(letter, true), "");
  }

 private:
  void native_call(bool must_synchronise) {
    int value = 1;
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    switch (common_.below(must_synchronise ? 3 : 5)) {
      case 0:
        MPI_Barrier(channels_.own);
        break;
      case 1:
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, channels_.own);
        EXPECT_EQ(value, ranks());
        break;
      case 2:
        MPI_Ibarrier(channels_.own, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        break;
      case 3:
        MPI_Bcast(&value, 1, MPI_INT, common_.below(ranks()), channels_.own);
        break;
      default:
        MPI_Comm_split(channels_.own, 0, 0, &copy);
        MPI_Comm_free(&copy);
    }
  }

  StoragePtr filled(const Letter& letter) {
    const auto data = std::make_shared<Storage>(letter.kind, letter.count, dice_);
    data->fill(letter);
    return sent_.emplace_back(letter, data).second;
  }

  StoragePtr room_for(const Letter& letter) {
    const int spare = dice_.among({0, 0, 1, 50, 70'000});
    return std::make_shared<Storage>(letter.kind, letter.count + spare, dice_);
  }

  // Standard, ready, synchronous or buffered; the first two are compressed.
  int choose_mode(const Letter& letter) {
    const int mode = dice_.among(
        {0, 0, 0, 0, letter.awaited ? 1 : 0, 2, letter.bytes() <= kLargestBuffered ? 3 : 0});
    if (mode < 2) claim(letter);
    return mode;
  }

  void send(const Letter& letter) {
    const auto call = std::array{MPI_Send, MPI_Rsend, MPI_Ssend, MPI_Bsend}[choose_mode(letter)];
    filled(letter)->lend([&](void* data, int count, MPI_Datatype type) {
      call(data, count, type, letter.to, letter.tag, channels_.letters);
    });
  }

  void begin(const Letter& letter) {
    const std::array immediate = {MPI_Isend, MPI_Irsend, MPI_Issend, MPI_Ibsend};
    const std::array inits = {MPI_Send_init, MPI_Rsend_init, MPI_Ssend_init, MPI_Bsend_init};
    const bool persistent = dice_.one_in(4);
    const int mode = choose_mode(letter);
    MPI_Request request = MPI_REQUEST_NULL;
    filled(letter)->lend([&](void* data, int count, MPI_Datatype type) {
      (persistent ? inits : immediate)[mode](data, count, type, letter.to, letter.tag,
                                             channels_.letters, &request);
    });
    if (persistent) start(request);
    if (mode == 0 && dice_.one_in(6)) {
      MPI_Request_free(&request);
    } else {
      pending_.add(request, persistent, [](const MPI_Status&) {});
    }
    if (dice_.one_in(3)) pending_.test(dice_);
  }

  void start(MPI_Request& request) {
    dice_.one_in(2) ? MPI_Start(&request) : MPI_Startall(1, &request);
  }

  [[nodiscard]] bool any_awaited() const {
    return std::ranges::any_of(inbox_.letters(), &Letter::awaited);
  }

  // With `certain`, only one sender can match it.
  Pattern choose_pattern(size_t among_first, bool certain) {
    const Letter& aim = inbox_.letters()[dice_.below(among_first)];
    const int tag = !channels_.shared && dice_.one_in(3) ? MPI_ANY_TAG : aim.tag;
    const bool open = !certain || inbox_.candidates({MPI_ANY_SOURCE, tag}).size() == 1;
    return {open && dice_.one_in(2) ? MPI_ANY_SOURCE : aim.from, tag};
  }

  void receive_ahead() {
    post(choose_pattern(std::ranges::count_if(inbox_.letters(), &Letter::awaited), true));
  }

  MPI_Request post_into(Storage& room, Pattern pattern, bool persistent) {
    MPI_Request request = MPI_REQUEST_NULL;
    room.lend([&](void* data, int count, MPI_Datatype type) {
      (persistent ? MPI_Recv_init : MPI_Irecv)(data, count, type, pattern.source, pattern.tag,
                                               channels_.letters, &request);
    });
    if (persistent) start(request);
    return request;
  }

  void post(Pattern pattern) {
    const Letter letter = inbox_.take(pattern);
    const StoragePtr room = room_for(letter);
    const bool persistent = dice_.one_in(3);
    MPI_Request request = post_into(*room, pattern, persistent);
    if (!persistent && letter.bytes() >= 8 && letter.kind != Kind::fraying && dice_.one_in(10)) {
      MPI_Request_free(&request);
      freed_receives_.emplace_back(letter, room);
    } else {
      expect(request, persistent, letter, room);
    }
  }

  void expect(MPI_Request request, bool persistent, const Letter& letter, const StoragePtr& room) {
    pending_.add(request, persistent, [letter, room](const MPI_Status& status) {
      check_arrival(letter, *room, status);
    });
  }

  // MPI gives no sign of its end, so this keeps MPI going until the values are there.
  void await_freed(const Letter& letter, const Storage& room) const {
    const double deadline = MPI_Wtime() + 20;
    while (!room.difference_from(letter, false).empty() && MPI_Wtime() < deadline) {
      int found = 0;
      for (int i = 0; i < 100; ++i) MPI_Iprobe(0, 1, channels_.own, &found, MPI_STATUS_IGNORE);
    }
    EXPECT_EQ(room.difference_from(letter, false), "") << "in a freed receive";
  }

  void cancel_a_receive() {
    const StoragePtr room = room_for({.count = random_bytes(dice_) / 8});
    const bool persistent = dice_.one_in(2);
    const Pattern never{MPI_ANY_SOURCE, channels_.first_tag + kTagsPerThread - 1};
    MPI_Request request = post_into(*room, never, persistent);
    MPI_Cancel(&request);
    pending_.add(request, persistent, [room](const MPI_Status& status) {
      int cancelled = 0;
      MPI_Test_cancelled(&status, &cancelled);
      EXPECT_EQ(cancelled, 1);
      EXPECT_EQ(room->difference_from({}, true), "");
    });
  }

  void receive() {
    const int form = dice_.below(5);
    const Pattern pattern = choose_pattern(inbox_.letters().size(), form == 0);
    if (form == 0) return post(pattern);
    if (form == 1) return receive_now(pattern);
    if (form == 2) return receive_matched(pattern);
    // What a probe has seen may be received at once, in any way, or much later.
    const MPI_Status seen = probe(pattern, nullptr);
    const std::vector<Letter> due = inbox_.candidates({seen.MPI_SOURCE, pattern.tag});
    EXPECT_EQ(due.size(), 1U);
    for (const Letter& letter : due) check_envelope(letter, seen);
    if (form == 3) return;
    const Pattern same{seen.MPI_SOURCE, seen.MPI_TAG};
    dice_.one_in(2) ? post(same) : receive_now(same);
  }

  MPI_Status probe(Pattern pattern, MPI_Message* message) {
    const auto [source, tag] = pattern;
    MPI_Comm comm = channels_.letters;
    MPI_Status status;
    if (dice_.one_in(2)) {
      message == nullptr ? MPI_Probe(source, tag, comm, &status)
                         : MPI_Mprobe(source, tag, comm, message, &status);
      return status;
    }
    for (int found = 0; found == 0; std::this_thread::yield()) {
      message == nullptr ? MPI_Iprobe(source, tag, comm, &found, &status)
                         : MPI_Improbe(source, tag, comm, &found, message, &status);
    }
    return status;
  }

  void receive_matched(Pattern pattern) {
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status = probe(pattern, &message);
    const Letter letter = inbox_.take({status.MPI_SOURCE, pattern.tag});
    check_envelope(letter, status);
    const StoragePtr room = room_for(letter);
    room->lend([&](void* data, int count, MPI_Datatype type) {
      if (dice_.one_in(2)) {
        MPI_Mrecv(data, count, type, &message, &status);
        check_arrival(letter, *room, status);
      } else {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Imrecv(data, count, type, &message, &request);
        expect(request, false, letter, room);
      }
    });
    EXPECT_EQ(message, MPI_MESSAGE_NULL);
  }

  // Where several senders could match, the type is unknown, so it takes bytes.
  void receive_now(Pattern pattern) {
    const std::vector<Letter> due = inbox_.candidates(pattern);
    const int most = std::ranges::max(due, {}, &Letter::bytes).bytes();
    const StoragePtr room =
        room_for(due.size() == 1 ? due[0] : Letter{.kind = Kind::noise, .count = most});
    MPI_Status status;
    room->lend([&](void* data, int count, MPI_Datatype type) {
      MPI_Recv(data, count, type, pattern.source, pattern.tag, channels_.letters, &status);
    });
    check_arrival(inbox_.take({status.MPI_SOURCE, pattern.tag}), *room, status);
  }

  // Each rank passes a message to the next.
  void exchange() {
    Letter in = random_letter(common_, 0);
    Letter out = in;
    in.tag = out.tag = 0;
    in.from = (rank() + ranks() - 1) % ranks();
    in.seed += in.from;
    out.seed += rank();
    claim(out);
    const int next = (rank() + 1) % ranks();
    const int form = dice_.below(rank() == 0 ? 2 : 3);  // rank 0 keeps the ring from blocking
    const StoragePtr room =
        form == 0 ? std::make_shared<Storage>(in.kind, in.count, dice_) : room_for(in);
    if (form == 0) room->fill(out);
    MPI_Comm comm = channels_.own;
    MPI_Status status;
    room->lend([&](void* into, int capacity, MPI_Datatype as) {
      if (form == 0) {
        MPI_Sendrecv_replace(into, capacity, as, next, 0, in.from, 0, comm, &status);
        return;
      }
      filled(out)->lend([&](void* data, int count, MPI_Datatype type) {
        if (form == 1) {
          MPI_Sendrecv(data, count, type, next, 0, into, capacity, as, in.from, 0, comm, &status);
        } else {
          MPI_Recv(into, capacity, as, in.from, 0, comm, &status);
          MPI_Send(data, count, type, next, 0, comm);
        }
      });
    });
    check_arrival(in, *room, status);
  }

  Channels channels_;
  Dice common_;  // rolls the same on every rank
  Dice dice_;
  std::vector<Letter> letters_;
  Inbox inbox_;
  Pending pending_;
  std::vector<std::pair<Letter, StoragePtr>> sent_;
  std::vector<std::pair<Letter, StoragePtr>> freed_receives_;
};

// In every other stage, the threads share one communicator.
void play_stage(uint64_t stage, int rounds) {
  std::vector<MPI_Comm> comms(2 * option("threads", 1));
  for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  const auto play = [&](int thread) {
    const bool shared = comms.size() > 2 && stage % 2 == 1;
    const Channels channels{comms[shared ? 0 : 2 * thread], comms[2 * thread + 1],
                            thread * kTagsPerThread, shared};
    Dice seeds(static_cast<uint64_t>(option("seed", 1)) << 32 | stage << 8 | thread);
    for (int round = 0; round < rounds; ++round) {
      SCOPED_TRACE(testing::Message() << "stage " << stage << ", round " << round);
      Round(channels, seeds.seed()).play();
    }
  };
  {
    std::vector<std::jthread> others;
    for (int thread = 1; thread < option("threads", 1); ++thread) others.emplace_back(play, thread);
    play(0);
  }
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

int64_t heap_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

// Pools fill in the first half, so only the second is judged.
void play_for(double seconds) {
  const double start = MPI_Wtime();
  int64_t halfway = 0;
  uint64_t stage = 0;
  for (double elapsed = 0; elapsed < seconds; ++stage) {
    play_stage(stage, 20);
    elapsed = MPI_Wtime() - start;
    MPI_Bcast(&elapsed, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    if (elapsed < seconds / 2) halfway = heap_in_use();
  }
  std::cout << "rank " << rank() << ": " << stage << " stages; heap " << halfway / kKiB
            << " KiB halfway, " << heap_in_use() / kKiB << " KiB at the end\n";
  EXPECT_LT(heap_in_use() - halfway, 16 * kMiB);
}

TEST(Traffic, FollowsTheModel) {
  int space = 64 * kMiB;
  const auto attached = std::make_unique_for_overwrite<std::byte[]>(space);
  MPI_Buffer_attach(attached.get(), space);
  if (const int seconds = option("seconds", 0); seconds > 0) {
    play_for(seconds);
  } else {
    for (const int stage : {0, 1}) play_stage(stage, option("rounds", 100) / 2);
  }
  void* detached = nullptr;
  MPI_Buffer_detach(static_cast<void*>(&detached), &space);
}

}  // namespace
}  // namespace sluice::test
