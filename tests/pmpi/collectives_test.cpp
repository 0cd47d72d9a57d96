// Broadcast, all-gather, all-to-all and sums. CMakeLists.txt runs them under each algorithm.
#include <algorithm>
#include <array>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>

#include "tests/pmpi/support/dice.h"
#include "tests/pmpi/support/job.h"

namespace sluice::test {
namespace {

// Of doubles: one chunk, a few, and more than the window of a ring or a tree.
int a_count(Dice& dice, int parts) {
  const int most = std::max(option("largest-kib", 1536) * kKiB / 8 / parts, 3000);
  return dice.among({2048, 2049 + dice.below(most - 2049), most});
}

std::vector<int> uneven_counts(Dice& dice, int parts) {
  std::vector<int> counts(parts);
  for (int& count : counts) count = dice.among({0, 3, a_count(dice, parts), a_count(dice, parts)});
  counts[dice.below(parts)] = a_count(dice, parts);
  return counts;
}

std::vector<int> starts_of(const std::vector<int>& counts) {
  std::vector<int> starts(counts.size() + 1);
  std::inclusive_scan(counts.begin(), counts.end(), starts.begin() + 1);
  return starts;
}

std::vector<double> doubles(uint64_t seed, int count) {
  std::vector<double> values(count);
  std::ranges::copy(field(Kind::f64, seed, count), reinterpret_cast<std::byte*>(values.data()));
  return values;
}

// Doubles that lie with a gap after each on some ranks, so that the ranks' types differ.
class Values {
 public:
  Values(int count, bool spaced) : step_(spaced ? 2 : 1), memory_(count * step_ + 1, kGap) {
    MPI_Type_create_resized(MPI_DOUBLE, 0, 8 * step_, &type);
    MPI_Type_commit(&type);
  }
  Values(const Values&) = delete;
  Values& operator=(const Values&) = delete;
  ~Values() { MPI_Type_free(&type); }

  double* data() { return memory_.data(); }
  [[nodiscard]] int bytes_to(int index) const { return 8 * step_ * index; }

  void put(int start, const std::vector<double>& values) {
    for (size_t i = 0; i < values.size(); ++i) memory_[(start + i) * step_] = values[i];
  }

  void expect(int start, const std::vector<double>& sent, double allowed = bound()) const {
    double worst = 0;
    for (size_t i = 0; i < sent.size(); ++i) {
      const double error = std::abs(memory_[(start + i) * step_] - sent[i]);
      worst = error <= worst ? worst : error;
      if (step_ == 2 && memory_[(start + i) * 2 + 1] != kGap) worst = INFINITY;
    }
    EXPECT_LE(worst, allowed);
    EXPECT_EQ(memory_.back(), kGap);
  }

  [[nodiscard]] std::vector<double> packed() const {
    std::vector<double> values;
    for (size_t i = 0; i + 1 < memory_.size(); i += step_) values.push_back(memory_[i]);
    return values;
  }

  MPI_Datatype type = MPI_DATATYPE_NULL;

 private:
  static constexpr double kGap = -7e77;
  int step_;
  std::vector<double> memory_;
};

template <class Real>
void expect_same_bits_everywhere(const std::vector<Real>& values, MPI_Comm comm) {
  const size_t mine = std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Real)});
  size_t first = mine;
  MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, comm);
  EXPECT_EQ(mine, first);
}

// A communicator of one rank, or a reduction without a bound, is left to MPI.
void claim(std::string_view family, uint64_t bytes, MPI_Comm comm) {
  if (ranks(comm) > 1 && (family != "reduce" || bound() > 0)) expect_compressed(family, bytes);
}

// On the whole job, and then on communicators whose ranks are in another order.
void for_each_round(int rounds, const std::function<void(int, Dice&, MPI_Comm)>& test) {
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank() == 1 && ranks() > 2 ? 1 : 0, -rank(), &part);
  for (int round = 0; round < rounds; ++round) {
    SCOPED_TRACE(round);
    Dice dice(option("seed", 1) * 1000 + round);
    test(round, dice, dice.below(3) == 0 ? part : MPI_COMM_WORLD);
  }
  MPI_Comm_free(&part);
}

TEST(Collectives, Bcast) {
  for_each_round(6, [](int round, Dice& dice, MPI_Comm comm) {
    const int count = a_count(dice, 1);
    const int root = dice.below(ranks(comm));
    const bool blocking = round % 3 != 2;
    Values values(count, (rank(comm) + round) % 2 == 1);
    const std::vector<double> sent = doubles(round, count);
    if (rank(comm) == root) values.put(0, sent);
    if (blocking) {
      MPI_Bcast(values.data(), count, values.type, root, comm);
    } else {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Ibcast(values.data(), count, values.type, root, comm, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    const bool lossy = std::getenv("SLUICE_MODE_BCAST") != nullptr && rank(comm) != root;
    values.expect(0, sent, lossy ? bound() : 0);
    if (rank(comm) == root && blocking) claim("bcast", 8 * count, comm);
  });
}

TEST(Collectives, AllgatherGivesEveryRankTheSameBits) {
  for_each_round(8, [](int round, Dice& dice, MPI_Comm comm) {
    const bool varying = (round & 1) != 0;
    const bool in_place = (round & 2) != 0;
    const int me = rank(comm);
    const auto counts = varying ? uneven_counts(dice, ranks(comm))
                                : std::vector(ranks(comm), a_count(dice, ranks(comm)));
    const auto starts = starts_of(counts);
    Values all(starts.back(), (me + round / 4) % 2 == 1);
    const std::vector<double> mine = doubles(me, counts[me]);
    if (in_place) all.put(starts[me], mine);
    const void* out = in_place ? MPI_IN_PLACE : mine.data();
    if (varying) {
      MPI_Allgatherv(out, counts[me], MPI_DOUBLE, all.data(), counts.data(), starts.data(),
                     all.type, comm);
    } else {
      MPI_Allgather(out, counts[me], MPI_DOUBLE, all.data(), counts[me], all.type, comm);
    }
    for (int peer = 0; peer < ranks(comm); ++peer)
      all.expect(starts[peer], doubles(peer, counts[peer]));
    expect_same_bits_everywhere(all.packed(), comm);
    claim("allgather", 8 * counts[me], comm);
  });
}

enum class Exchange : uint8_t { equal, varying, typed };

struct AlltoallArguments {
  const void* out;
  MPI_Datatype out_type;
  void* in;
  MPI_Datatype in_type;
  std::vector<int> counts;
  std::vector<int> out_places;
  std::vector<int> in_places;
};

void alltoall(Exchange form, const AlltoallArguments& a, MPI_Comm comm, bool blocking) {
  const int* counts = a.counts.data();
  const std::vector out_types(a.counts.size(), a.out_type);
  const std::vector in_types(a.counts.size(), a.in_type);
  const auto call = [&](auto wait, auto begin, auto... arguments) {
    MPI_Request request = MPI_REQUEST_NULL;
    blocking ? wait(a.out, arguments..., comm) : begin(a.out, arguments..., comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  };
  if (form == Exchange::equal) {
    call(MPI_Alltoall, MPI_Ialltoall, counts[0], a.out_type, a.in, counts[0], a.in_type);
  } else if (form == Exchange::varying) {
    call(MPI_Alltoallv, MPI_Ialltoallv, counts, a.out_places.data(), a.out_type, a.in, counts,
         a.in_places.data(), a.in_type);
  } else {
    call(MPI_Alltoallw, MPI_Ialltoallw, counts, a.out_places.data(), out_types.data(), a.in, counts,
         a.in_places.data(), in_types.data());
  }
}

TEST(Collectives, Alltoall) {
  for_each_round(12, [](int round, Dice& dice, MPI_Comm comm) {
    const auto form = static_cast<Exchange>(round % 3);
    const bool in_place = round / 3 % 2 == 1;
    const bool blocking = round < 6;
    const int me = rank(comm);
    const int n = ranks(comm);
    auto counts =
        form == Exchange::equal ? std::vector(n, a_count(dice, n)) : uneven_counts(dice, n);
    // The same at both ends of a pair.
    std::rotate(counts.begin(), counts.begin() + me, counts.end());
    const auto starts = starts_of(counts);
    Values out(starts.back(), me % 2 == 0);
    Values in(starts.back(), me % 3 == 0);
    AlltoallArguments arguments{
        in_place ? MPI_IN_PLACE : out.data(), out.type, in.data(), in.type, counts, starts, starts};
    for (int peer = 0; peer < n; ++peer) {
      (in_place ? in : out).put(starts[peer], doubles(me * n + peer, counts[peer]));
      if (peer != me && blocking && counts[peer] >= 2048) claim("alltoall", 8 * counts[peer], comm);
      if (form != Exchange::typed) continue;
      arguments.out_places[peer] = out.bytes_to(starts[peer]);
      arguments.in_places[peer] = in.bytes_to(starts[peer]);
    }
    alltoall(form, arguments, comm, blocking);
    for (int peer = 0; peer < n; ++peer)
      in.expect(starts[peer], doubles(peer * n + me, counts[peer]));
  });
}

// The bound itself, however many ranks there are, plus the rounding of a plain sum.
template <class Real>
void expect_sums(const Real* got, int start, int count, int total, int terms,
                 double allowed = bound()) {
  std::vector<Data> inputs(terms);
  for (int peer = 0; peer < terms; ++peer) inputs[peer] = field(Kind::f64, peer, total);
  int wrong = 0;
  for (int i = 0; i < count; ++i) {
    long double sum = 0;
    double size = 0;
    for (const Data& input : inputs) {
      double term = 0;
      std::memcpy(&term, &input[(start + i) * sizeof term], sizeof term);
      sum += static_cast<Real>(term);
      size += std::abs(term);
    }
    const double rounding = size * terms * std::numeric_limits<Real>::epsilon() / 2;
    wrong += std::abs(got[i] - sum) <= allowed + rounding ? 0 : 1;
  }
  EXPECT_EQ(wrong, 0);
}

template <class Real>
void sum_in_every_way(MPI_Datatype type, int fields) {
  for_each_round(8, [&](int round, Dice& dice, MPI_Comm comm) {
    const int form = round % 4;
    const int me = rank(comm);
    const int n = ranks(comm);
    const int root = form == 0 && bound() > 0 ? dice.below(n) : 0;  // MPICH's own crashes elsewhere
    auto counts =
        form == 2 && bound() > 0 ? uneven_counts(dice, n) : std::vector(n, a_count(dice, n));
    for (int& count : counts) count *= 2;
    const auto starts = starts_of(counts);
    const int total = starts.back();
    const std::vector<double> exact = doubles(me, total * fields);
    const std::vector<Real> input(exact.begin(), exact.end());
    std::vector<Real> result = input;
    const bool gets = form != 0 || me == root;
    const void* out = round >= 4 && gets ? MPI_IN_PLACE : input.data();
    if (form == 0)
      MPI_Reduce(out, gets ? result.data() : nullptr, total, type, MPI_SUM, root, comm);
    if (form == 1) MPI_Allreduce(out, result.data(), total, type, MPI_SUM, comm);
    if (form == 2) MPI_Reduce_scatter(out, result.data(), counts.data(), type, MPI_SUM, comm);
    if (form == 3) MPI_Reduce_scatter_block(out, result.data(), counts[0], type, MPI_SUM, comm);
    if (gets) {
      expect_sums(result.data(), form < 2 ? 0 : starts[me] * fields,
                  (form < 2 ? total : counts[me]) * fields, total * fields, n);
    }
    if (form == 1) expect_same_bits_everywhere(result, comm);
    if (form == 1 && me == 0) claim("reduce", input.size() * sizeof(Real), comm);
  });
}

TEST(Sums, OfDoubles) { sum_in_every_way<double>(MPI_DOUBLE, 1); }
TEST(Sums, OfFloats) { sum_in_every_way<float>(MPI_FLOAT, 1); }
TEST(Sums, OfComplexNumbers) { sum_in_every_way<double>(MPI_C_DOUBLE_COMPLEX, 2); }

// Every input rounds the same way here, so errors add up as fast as they can.
TEST(Sums, KeepTheBoundWhenAllErrorsPointOneWay) {
  std::vector<double> input(40000);
  for (size_t i = 0; i < input.size(); ++i) input[i] = 1 + static_cast<double>(i) * 0x1p-24;
  std::vector<double> sums(input.size());
  MPI_Allreduce(input.data(), sums.data(), static_cast<int>(input.size()), MPI_DOUBLE, MPI_SUM,
                MPI_COMM_WORLD);
  double worst = 0;
  for (size_t i = 0; i < input.size(); ++i)
    worst = std::max(worst, std::abs(sums[i] - ranks() * input[i]));
  EXPECT_LE(worst, bound());
  if (ranks() > 1) {
    EXPECT_GE(worst, bound() / 8);
  }
}

TEST(Sums, CarryWhatIsNotAnOrdinaryNumber) {
  constexpr double kHuge = std::numeric_limits<double>::max();
  const bool last = rank() == ranks() - 1;
  const std::array<double, 7> special = {last ? NAN : 1.5,
                                         last ? INFINITY : 2.5,
                                         last ? INFINITY : -INFINITY,
                                         kHuge,
                                         -0.0,
                                         0x1p-1070,
                                         0x1p60};
  std::vector<double> values = doubles(rank(), 70000);
  for (size_t at = 0; at < values.size(); at += 7000) std::ranges::copy(special, &values[at]);
  if (bound() > 0) feenableexcept(FE_INVALID | FE_OVERFLOW);
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_SUM,
                MPI_COMM_WORLD);
  fedisableexcept(FE_ALL_EXCEPT);
  for (size_t at = 0; at < values.size(); at += 7000) {
    EXPECT_TRUE(std::isnan(values[at]));
    EXPECT_EQ(values[at + 1], INFINITY);
    EXPECT_EQ(std::isnan(values[at + 2]), ranks() > 1);
    EXPECT_EQ(values[at + 3], ranks() > 1 ? INFINITY : kHuge);
    EXPECT_TRUE(values[at + 4] == 0 && std::signbit(values[at + 4]));
    EXPECT_EQ(values[at + 5], ranks() * 0x1p-1070);
    EXPECT_EQ(values[at + 6], ranks() * 0x1p60);
  }
}

TEST(Sums, OtherReductionsStayExact) {
  const std::vector<double> mine = doubles(rank(), 9000);
  std::vector<double> largest(mine.size());
  MPI_Allreduce(mine.data(), largest.data(), 9000, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  std::vector<double> expected = mine;
  for (int peer = 0; peer < ranks(); ++peer) {
    std::ranges::transform(expected, doubles(peer, 9000), expected.begin(),
                           [](double a, double b) { return std::max(a, b); });
  }
  EXPECT_TRUE(largest == expected);
  expect_skipped("not accelerated", 8 * mine.size());
}

// SLUICE_RULES gives communicators named "relative" the mode rel:1e-4.
TEST(Sums, ARelativeBoundUsesTheRangeOfAllInputs) {
  MPI_Comm named = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &named);
  MPI_Comm_set_name(named, "relative");
  if (const char* rules = std::getenv("SLUICE_RULES"); rules != nullptr && ranks() > 1) {
    std::vector<double> values(50000, 1000.0 * rank());  // each rank's own range is zero
    for (size_t i = 0; rank() == 0 && i < values.size(); ++i)
      values[i] = static_cast<double>(i) * 0x1p-10;
    MPI_Allreduce(MPI_IN_PLACE, values.data(), 50000, MPI_DOUBLE, MPI_SUM, named);
    double worst = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      worst = std::max(worst, std::abs(values[i] - 500.0 * ranks() * (ranks() - 1) -
                                       static_cast<double>(i) * 0x1p-10));
    }
    const double allowed = 1e-4 * 1000 * (ranks() - 1);
    EXPECT_LE(worst, allowed);
    EXPECT_GE(worst, allowed / 8);
    MPI_Comm_free(&named);
  } else {
    MPI_Comm_free(&named);
    GTEST_SKIP() << "needs the rule, and two ranks";
  }
}

TEST(Collectives, RanksMayPauseAlone) {
  MPI_Pcontrol(rank() % 2);
  std::vector<double> values = doubles(rank(), 70000);
  MPI_Allreduce(MPI_IN_PLACE, values.data(), 70000, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Pcontrol(1);
  expect_sums(values.data(), 0, 70000, 70000, ranks());
  expect_same_bits_everywhere(values, MPI_COMM_WORLD);
}

}  // namespace
}  // namespace sluice::test
