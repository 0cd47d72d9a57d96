// The table of algorithms, and the model that chooses among them.
#include "pmpi/coll/algorithms.h"

#include <gtest/gtest.h>

#include <cmath>

#include "pmpi/policy/cost_model.h"
#include "pmpi/policy/speeds.h"

namespace sluice::pmpi {
namespace {

Algorithm chosen(Collective collective, double bytes, int64_t ranks, int64_t hosts) {
  return choose_algorithm({collective, bytes, ranks, hosts, {}}, Algorithm::automatic).algorithm;
}

TEST(Algorithms, EachCanBeForced) {
  for (const AlgorithmEntry& entry : algorithms()) {
    EXPECT_EQ(&choose_algorithm({entry.collective, 1e6, 4, 4, {}}, entry.algorithm), &entry);
  }
}

TEST(Algorithms, PredictionsAreFiniteAndGrowWithTheSize) {
  for (const AlgorithmEntry& entry : algorithms()) {
    for (const auto& [ranks, hosts] : {std::pair{2, 1}, {2, 2}, {7, 3}, {100000, 1000}}) {
      double before = 0;
      for (const double bytes : {161.0, 1e5, 1e7, 1e10}) {
        const double seconds = entry.seconds({entry.collective, bytes, ranks, hosts, {}});
        EXPECT_TRUE(std::isfinite(seconds) && seconds >= before && seconds > 0)
            << name_of(entry.collective) << " of " << bytes << " on " << ranks;
        before = seconds;
      }
    }
  }
}

TEST(Algorithms, LongMessagesArePipelinedAndLargeJobsUseTrees) {
  EXPECT_EQ(chosen(Collective::bcast, 1e9, 4, 4), Algorithm::chain);
  EXPECT_EQ(chosen(Collective::bcast, 1e5, 10000, 10000), Algorithm::tree);
  EXPECT_EQ(chosen(Collective::allreduce, 1e9, 8, 8), Algorithm::ring);
  EXPECT_EQ(chosen(Collective::allreduce, 1e6, 100000, 1000), Algorithm::leaders);
  EXPECT_EQ(chosen(Collective::gather, 1e6, 8, 8), Algorithm::direct);
  EXPECT_NE(chosen(Collective::gather, 2e4, 100000, 1000), Algorithm::direct);
}

TEST(Algorithms, NoneBeatsTheLinkOnDataThatDoesNotShrink) {
  for (const AlgorithmEntry& entry : algorithms()) {
    const Situation noise{entry.collective, 1e7, 8, 8, {.link_bytes_per_second = 1e8, .ratio = 1}};
    EXPECT_GE(entry.seconds(noise), 0.97 * plain_seconds(noise)) << name_of(entry.collective);
  }
}

TEST(CodecChoice, TheSmallerCodecNeedsASlowLinkALongMessageAndTime) {
  using policy::Core;
  const auto wins = [](double gbit, double mib, Core core, double gain = 1.25) {
    return policy::smaller_wins({8e-9 / gbit, 0.1e-9, 9}, gain, 0.5e-9, mib * (1 << 20), core);
  };
  EXPECT_TRUE(wins(1, 16, Core::free));
  EXPECT_FALSE(wins(1, 16, Core::free, 1.02));
  EXPECT_FALSE(wins(1, 16, Core::shared));
  EXPECT_FALSE(wins(1, 1, Core::free));
  EXPECT_FALSE(wins(10, 16, Core::free));
  EXPECT_TRUE(wins(0.1, 1, Core::shared));
}

bool pays_at_10_gbit(const policy::Speed& speed) {
  return policy::pays({0.8e-9, speed.seconds_per_byte(), 10}, 16 << 20);
}

TEST(Speeds, ThePlanningOfShortMessagesIsNotChargedToLongOnes) {
  policy::Speeds speeds;
  const Coding coding{.type = Type::f32, .mode = {.abs = 1}};
  speeds.of(coding, Codec::pack, 16 << 20).set(0.2e-9, 0);
  speeds.of(coding, Codec::pack, 64 << 10).set(0.45e-9, 0);
  EXPECT_TRUE(pays_at_10_gbit(speeds.of(coding, Codec::automatic, 16 << 20)));
}

TEST(Speeds, OneSlowTimingDoesNotLast) {
  policy::Speed speed;
  speed.keep_the_better(1e-9, 100);
  EXPECT_FALSE(pays_at_10_gbit(speed));
  EXPECT_FALSE(speed.is_stale(101));
  EXPECT_TRUE(speed.is_stale(103));
  speed.keep_the_better(0.2e-9, 103);
  speed.follow(1, 104);
  EXPECT_TRUE(pays_at_10_gbit(speed));
}

}  // namespace
}  // namespace sluice::pmpi
