// Gather and scatter in all their forms.
#include <algorithm>
#include <array>
#include <cstring>
#include <thread>

#include "tests/pmpi/support/dice.h"
#include "tests/pmpi/support/job.h"

namespace sluice::test {
namespace {

struct Form {
  bool gather = true;
  bool varying = false;
  bool nonblocking = false;
  bool in_place = false;
  bool spaced = false;  // the root's type has a gap after each value

  static constexpr int kAll = 32;
  static Form numbered(int n) {
    return {(n & 1) != 0, (n & 2) != 0, (n & 4) != 0, (n & 8) != 0, (n & 16) != 0};
  }
};

// One call, with its buffers. Every rank makes the same choices from the seed.
class Rooted {
 public:
  Rooted(Form form, MPI_Comm comm, uint64_t seed)
      : form_(form),
        comm_(comm),
        seed_(seed),
        me_(rank(comm)),
        counts_(ranks(comm)),
        places_(counts_) {
    Dice dice(seed);
    root_ = dice.below(counts_.size());
    kind_ = dice.among({Kind::f64, Kind::f64, Kind::f32, Kind::i32, Kind::noise});
    const int end = lay_out(dice);
    step_ = width_of(kind_) * (form.spaced ? 2 : 1);
    mine_ = Array::room(kind_, counts_[me_]);
    if (form.gather) mine_ = Array::of(kind_, seed + me_, counts_[me_]);
    if (me_ != root_) return;
    all_.assign(end * step_ + 1, kUntouched);
    for (int peer = 0; peer < ranks(comm); ++peer) {
      if (!form.gather || (peer == root_ && form.in_place)) put(all_, peer, part_of(peer));
    }
  }

  // What a rank's role ignores is null, and what a program may free is freed at once.
  void begin() {
    const bool root = me_ == root_;
    MPI_Datatype type = root ? type_of(kind_) : MPI_DATATYPE_NULL;
    if (root && form_.spaced) {
      MPI_Type_create_resized(type_of(kind_), 0, static_cast<MPI_Aint>(step_), &type);
      MPI_Type_commit(&type);
    }
    const bool in_place = root && form_.in_place;
    call({in_place ? MPI_IN_PLACE : mine_.data(), in_place ? 0 : mine_.count, mine_.type()},
         {root ? all_.data() : nullptr, root ? counts_[0] : 0, type},
         root ? counts_.data() : nullptr, root ? places_.data() : nullptr);
    if (root && form_.spaced) MPI_Type_free(&type);
  }

  // `coded` is whether the call must have been compressed.
  void finish(bool coded = true) {
    MPI_Wait(&request_, MPI_STATUS_IGNORE);
    if (me_ == root_) check_root();
    if (me_ != root_ || !form_.in_place) {
      const bool exact = form_.gather || me_ == root_;
      EXPECT_EQ(difference(exact ? Kind::noise : kind_, part_of(me_), mine_.bytes), "");
    }
    if (coded && me_ != root_ && shrinks(kind_) && mine_.bytes.size() >= kEligibleBytes) {
      expect_compressed(form_.gather ? "gather" : "scatter", mine_.bytes.size());
    }
  }

 private:
  struct Side {
    void* data;
    int count;
    MPI_Datatype type;
  };

  // Varying parts lie in reverse order, with gaps. Returns where the last ends.
  int lay_out(Dice& dice) {
    const auto some_count = [&] {
      const int bytes =
          dice.among({0, 8, 160, 272, 16 * kKiB - 8, 16 * kKiB, 16 * kKiB + 48, 70 * kKiB,
                      256 * kKiB, 260 * kKiB, form_.spaced ? 40 * kKiB : 1400 * kKiB});
      return bytes / static_cast<int>(width_of(kind_));
    };
    std::ranges::fill(counts_, some_count());
    if (!form_.varying) {
      for (int peer = 0; peer < std::ssize(counts_); ++peer) places_[peer] = peer * counts_[0];
      return places_.back() + counts_.back();
    }
    int end = 0;
    for (size_t peer = counts_.size(); peer-- > 0;) {
      counts_[peer] = some_count();
      places_[peer] = end + dice.below(3);
      end = places_[peer] + counts_[peer];
    }
    return end;
  }

  void call(Side one, Side all, const int* counts, const int* places) {
    const auto make = [&](auto blocking, auto immediate, auto... arguments) {
      EXPECT_EQ(form_.nonblocking ? immediate(arguments..., root_, comm_, &request_)
                                  : blocking(arguments..., root_, comm_),
                MPI_SUCCESS);
    };
    if (form_.gather && form_.varying) {
      make(MPI_Gatherv, MPI_Igatherv, one.data, one.count, one.type, all.data, counts, places,
           all.type);
    } else if (form_.gather) {
      make(MPI_Gather, MPI_Igather, one.data, one.count, one.type, all.data, all.count, all.type);
    } else if (form_.varying) {
      make(MPI_Scatterv, MPI_Iscatterv, all.data, counts, places, all.type, one.data, one.count,
           one.type);
    } else {
      make(MPI_Scatter, MPI_Iscatter, all.data, all.count, all.type, one.data, one.count, one.type);
    }
  }

  [[nodiscard]] Data part_of(int peer) const { return field(kind_, seed_ + peer, counts_[peer]); }

  [[nodiscard]] size_t run_of(const Data& part) const {
    return form_.spaced ? width_of(kind_) : part.size();
  }

  void put(Data& all, int peer, const Data& part) const {
    const size_t run = run_of(part);
    for (size_t at = 0, spot = places_[peer] * step_; at < part.size(); at += run, spot += step_) {
      std::memcpy(&all[spot], &part[at], run);
    }
  }

  [[nodiscard]] Data get(int peer) const {
    Data part(counts_[peer] * width_of(kind_));
    const size_t run = run_of(part);
    for (size_t at = 0, spot = places_[peer] * step_; at < part.size(); at += run, spot += step_) {
      std::memcpy(&part[at], &all_[spot], run);
    }
    return part;
  }

  void check_root() const {
    Data alone(all_.size(), kUntouched);
    for (int peer = 0; peer < std::ssize(counts_); ++peer) {
      const Data got = get(peer);
      const bool exact = !form_.gather || peer == root_;
      EXPECT_EQ(difference(exact ? Kind::noise : kind_, part_of(peer), got), "") << "part " << peer;
      put(alone, peer, got);
    }
    EXPECT_TRUE(alone == all_) << "a gap was written";
  }

  Form form_;
  MPI_Comm comm_;
  uint64_t seed_;
  int me_;
  int root_ = 0;
  Kind kind_ = Kind::f64;
  size_t step_ = 0;
  std::vector<int> counts_;
  std::vector<int> places_;
  Array mine_{};
  Data all_;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

// A communicator's nonblocking calls are compressed once it has had an eligible blocking one.
MPI_Comm reversed_world() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank(), &comm);
  Array all = Array::of(Kind::f64, 1, 4096 * ranks());
  Array one = Array::room(Kind::f64, 4096);
  MPI_Scatter(all.data(), one.count, MPI_DOUBLE, one.data(), one.count, MPI_DOUBLE, 0, comm);
  return comm;
}

void try_every_form(MPI_Comm comm, int first_seed) {
  for (int n = 0; n < Form::kAll * option("repeats", 2); ++n) {
    SCOPED_TRACE(testing::Message() << "call " << n);
    Rooted call(Form::numbered(n), comm, first_seed + n);
    call.begin();
    call.finish();
  }
}

TEST(GatherAndScatter, EveryFormOnTheWorld) {
  try_every_form(MPI_COMM_WORLD, option("seed", 1) * 1000);
}

TEST(GatherAndScatter, EveryFormOnAllThreadsWithRanksInAnotherOrder) {
  std::vector<MPI_Comm> comms(option("threads", 1));
  std::ranges::generate(comms, reversed_world);
  {
    const int seed = option("seed", 1) * 1000 + 500;
    std::vector<std::jthread> others;
    for (int i = 1; i < std::ssize(comms); ++i) {
      others.emplace_back(try_every_form, comms[i], seed + 100 * i);
    }
    try_every_form(comms[0], seed);
  }
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

// Ranks begin the calls of two communicators in different orders, and end them backwards.
TEST(GatherAndScatter, NonblockingCallsOverlap) {
  std::array<MPI_Comm, 2> comms = {reversed_world(), reversed_world()};
  std::vector<Rooted> calls;
  calls.reserve(8);
  for (const int which : {rank() % 2, 1 - rank() % 2}) {
    for (int n = 4; n < 8; ++n)
      calls.emplace_back(Form::numbered(n), comms[which], 10 * which + n).begin();
  }
  Rooted blocking({.varying = true}, comms[0], 1);
  blocking.begin();
  blocking.finish();
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
  for (; !calls.empty(); calls.pop_back()) calls.back().finish();
}

TEST(GatherAndScatter, HalfTheRanksSitInABarrier) {
  for (int n = 0; n < 16; ++n) {
    Rooted call(Form::numbered(4 + n % 4), MPI_COMM_WORLD, n);
    call.begin();
    if (rank() % 2 == 0) MPI_Barrier(MPI_COMM_WORLD);
    call.finish();
    if (rank() % 2 != 0) MPI_Barrier(MPI_COMM_WORLD);
  }
}

TEST(GatherAndScatter, ANewCommunicatorBeginsWithANonblockingCall) {
  for (int n = 4; n < 8; ++n) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    Rooted call(Form::numbered(n), comm, n);
    call.begin();
    call.finish(false);
    MPI_Comm_free(&comm);
  }
}

TEST(GatherAndScatter, OneRankHasPaused) {
  if (rank() == 1) MPI_Pcontrol(0);
  for (int n = 0; n < 8; ++n) {
    Rooted call(Form::numbered(n), MPI_COMM_WORLD, 100 + n);
    call.begin();
    call.finish(false);
  }
  MPI_Pcontrol(1);
}

TEST(GatherAndScatter, AWildcardReceiveSeesNothingOfThem) {
  Array room = Array::room(Kind::f64, 100'000);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(room.data(), room.count, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
            &request);
  for (int n = 0; n < 8; ++n) {
    Rooted call(Form::numbered(n), MPI_COMM_WORLD, 200 + n);
    call.begin();
    call.finish();
  }
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_TRUE(room.holds(0, 0));
}

// So long a part is copied past the cache, by whole lines.
TEST(GatherAndScatter, ARootsOwnPartIsExactAtAnyPlace) {
  const Array own = Array::of(Kind::noise, 3, 4 * kMiB + 77);
  std::vector<int> counts(ranks());
  counts[0] = own.count;
  for (const int place : {0, 1, 63}) {
    const std::vector<int> places(ranks(), place);
    Data all(rank() == 0 ? own.count + 128 : 0, kUntouched);
    MPI_Gatherv(own.bytes.data(), counts[rank()], MPI_BYTE, all.data(), counts.data(),
                places.data(), MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank() != 0) continue;
    Data expected(all.size(), kUntouched);
    std::ranges::copy(own.bytes, expected.begin() + place);
    EXPECT_TRUE(all == expected) << place;
  }
}

TEST(GatherAndScatter, AcrossAnIntercommunicator) {
  constexpr int kCount = 5'000;
  const bool root = rank() == 0;
  MPI_Comm group = MPI_COMM_NULL;
  MPI_Comm inter = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, root ? 0 : 1, 0, &group);
  MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, root ? 1 : 0, 5, &inter);
  Array all = Array::of(Kind::f64, 1, kCount * (ranks() - 1));
  Array back = Array::room(Kind::f64, all.count);
  Array one = Array::room(Kind::f64, kCount);
  const int role = root ? MPI_ROOT : 0;
  MPI_Scatter(all.data(), kCount, MPI_DOUBLE, one.data(), kCount, MPI_DOUBLE, role, inter);
  MPI_Gather(one.data(), kCount, MPI_DOUBLE, back.data(), kCount, MPI_DOUBLE, role, inter);
  EXPECT_TRUE(back.holds(1, root ? all.count : 0));
  MPI_Comm_free(&inter);
  MPI_Comm_free(&group);
}

}  // namespace
}  // namespace sluice::test
