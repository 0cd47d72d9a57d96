#include "io/write_planner.h"

#include <gtest/gtest.h>

#include <numeric>

#include "tests/engine/messages.h"

namespace sluice::test {
namespace {

using io::Forecast;

// Its roughness drifts, and its middle is missing.
std::vector<float> uneven_field(Random& random, size_t count) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) {
    const double at = static_cast<double>(i) / static_cast<double>(count);
    const double noise = static_cast<double>(random() % 1000) * 1e-3 * at * at;
    values[i] = at > 0.4 && at < 0.5 ? -999.0F : static_cast<float>(std::sin(900 * at) + noise);
  }
  return values;
}

TEST(WritePlanner, ForecastsAreCloseAndTheirRoomIsEnough) {
  Random random(3);
  for (const size_t count : {3, 5000, 300'000, 1'200'000, 5'000'000}) {
    const Buffer message = bytes_of(uneven_field(random, count));
    for (const Codec codec : kCodecs) {
      for (const Mode& mode :
           {Mode{}, Mode{.abs = 0.01}, Mode{.abs = 1e-4, .ratio = 30}, Mode{.ratio = 9}}) {
        if (count > 2'000'000 && mode.ratio > 0) continue;
        const Coding coding{.type = Type::f32, .mode = mode, .codec = codec};
        const Forecast part = io::forecast(coding, message);
        const auto real = static_cast<double>(encode(coding, message).frames.size());
        SCOPED_TRACE(std::to_string(count) + " " + to_string(mode));
        if (count < 100 && mode.ratio > 0) continue;
        EXPECT_NEAR(static_cast<double>(part.bytes), real, 0.06 * real);
        EXPECT_GE(static_cast<double>(io::room_for(part)), real);
        EXPECT_GT(part.code_seconds, 0);
      }
    }
  }
}

TEST(WritePlanner, ExtraSpaceFollowsTheDoubtAndTheRatio) {
  const auto room = [](uint64_t raw, double error, double most = 1.25) {
    return io::room_for({{1'000'000, error}, raw}, most);
  };
  EXPECT_EQ(room(100'000'000, 0.5), 1'250'000);
  EXPECT_EQ(room(100'000'000, 0.5, 1.125), 1'125'000);
  EXPECT_NEAR(room(100'000'000, 0.02), 1'060'000, 1);
  EXPECT_NEAR(room(16'000'000, 0.5), 1'192'000, 1);
  EXPECT_NEAR(room(4'000'000, 0.5), 1'080'000, 1);
  EXPECT_EQ(room(1'000'000, 0.5), 1'000'000 + 4 * kFrameHeaderBytes);
}

double finish_time(const std::vector<Forecast>& parts, const std::vector<size_t>& order) {
  double coded = 0;
  double written = 0;
  for (const size_t i : order) {
    coded += parts[i].code_seconds;
    written = std::max(written, coded) + static_cast<double>(parts[i].bytes);
  }
  return written;
}

TEST(WritePlanner, NoOrderEndsSooner) {
  Random random(4);
  for (int round = 0; round < 100; ++round) {
    std::vector<Forecast> parts(5);
    for (Forecast& part : parts)
      part = {{random() % 50, 0, static_cast<double>(random() % 50)}, 50};
    std::vector<size_t> order = io::overlap_order(parts, 1);
    const double planned = finish_time(parts, order);
    std::ranges::sort(order);
    ASSERT_EQ(order, (std::vector<size_t>{0, 1, 2, 3, 4}));
    do {
      ASSERT_LE(planned, finish_time(parts, order));
    } while (std::ranges::next_permutation(order).found);
  }
}

}  // namespace
}  // namespace sluice::test
