// One block through the multilevel codec.
#include <gtest/gtest.h>

#include "config/error.h"
#include "engine/multilevel/codec.h"
#include "engine/targets.h"
#include "tests/engine/multilevel_plain.h"

namespace sluice::test::levels {
namespace {

using multilevel::Bounds;
using Shape = std::vector<uint64_t>;

struct Block {
  Type type;
  Buffer bytes;
  Shape shape;
  Bounds bounds;

  [[nodiscard]] multilevel::Plan plan() const {
    return multilevel::make_plan(type, bytes, shape, bounds);
  }

  // Empty if the codec gives up.
  [[nodiscard]] Buffer encode(unsigned threads = 1) const {
    Buffer payload(2 * bytes.size() + 8192);
    payload.resize(multilevel::encode(type, plan(), bounds, bytes, payload, threads));
    return payload;
  }

  [[nodiscard]] Buffer decode(const Buffer& payload, unsigned threads = 1) const {
    Buffer back(bytes.size());
    multilevel::decode(type, payload, back, threads);
    return back;
  }
};

template <class Real>
Block block_of(const std::vector<Real>& values, const Shape& shape, const Bounds& bounds) {
  return {sizeof(Real) == 4 ? Type::f32 : Type::f64, bytes_of(values), shape, bounds};
}

size_t points_in(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies());
}

template <class Real>
std::vector<Real> waves(const Shape& shape) {
  std::vector<Real> values(points_in(shape));
  for (size_t i = 0; i < values.size(); ++i) {
    double value = 50;
    for (size_t axis = shape.size(), rest = i; axis-- > 0; rest /= shape[axis]) {
      value *= std::cos(static_cast<double>(rest % shape[axis]) * 0.13 + 0.3);
    }
    values[i] = static_cast<Real>(value + 7);
  }
  return values;
}

Shape random_shape(Random& random) {
  constexpr std::array<uint64_t, 16> kLengths{1,  1,  2,  3,  4,  5,  8,  9,
                                              16, 17, 18, 19, 33, 64, 70, 150};
  if (random() % 12 == 0) return {1 + random() % 2, 4090 + random() % 4200};  // several strips
  Shape shape(1 + random() % 5);
  do {
    for (uint64_t& length : shape) length = kLengths[random() % kLengths.size()];
  } while (points_in(shape) > 12000);
  return shape;
}

template <class Real>
Bounds random_bounds(Random& random, const std::vector<Real>& values) {
  using Limits = std::numeric_limits<Real>;
  const auto share = [&] {
    const auto bits = static_cast<int>(random() % (random() % 3 == 0 ? Limits::digits + 3 : 20));
    return std::ldexp(1 + static_cast<double>(random() % 4) / 3, -bits);
  };
  const Real typical = std::abs(values[random() % values.size()]);
  Bounds bounds{(std::isnormal(typical) ? typical / 2 : 1) * share()};
  constexpr std::array kExtremes{1e308, 3e38, 0.5, 0.4999, 1e-40, 5e-324};
  if (bounds.absolute == 0 || random() % 8 == 0) bounds.absolute = kExtremes[random() % 6];
  if (random() % 3 == 0) bounds.pwrel = share();
  if (bounds.pwrel > 0 && random() % 2 == 0) bounds.absolute = 0;
  if (random() % 3 == 0) {
    bounds.fill.standard = false;
    bounds.fill.count = static_cast<int>(random() % 3);
    bounds.fill.values[0] = 7.5;
    bounds.fill.values[1] = 9999;
  }
  return bounds;
}

template <class Real>
Block random_block(Random& random) {
  const Shape shape = random_shape(random);
  size_t count = points_in(shape);
  if (random() % 3 == 0) count -= random() % count;
  std::vector<Real> values = random_field<Real>(random, count);
  if (random() % 2 == 0) {
    values = waves<Real>(shape);
    values.resize(count);
    const Real scale = random() % 8 == 0 ? std::numeric_limits<Real>::max() / 58 : 1;
    for (Real& value : values) {
      const auto nan = ~static_cast<BitsOf<Real>>(random() % 9);
      value *= scale;
      if (random() % 64 == 0) value = hard_value<Real>(random);
      if (random() % 64 == 0) value = std::bit_cast<Real>(nan);
    }
  }
  Block block =
      block_of(values, random() % 8 == 0 ? Shape{} : shape, random_bounds(random, values));
  block.bytes.resize(block.bytes.size() + random() % sizeof(Real), std::byte{0x5a});
  return block;
}

template <class Real>
bool is_fill(Real x, const FillValues& fill) {
  if (fill.standard) {
    return std::abs(x) >= Real(1e20) || std::abs(x) == Real(1e10) || x == -999 || x == -9999;
  }
  return (fill.count > 0 && x == fill.values[0]) || (fill.count > 1 && x == fill.values[1]);
}

template <class Real>
bool keeps_promises(Real x, Real back, const Bounds& bounds) {
  if (std::bit_cast<BitsOf<Real>>(x) == std::bit_cast<BitsOf<Real>>(back)) return true;
  if (!std::isnormal(x) || is_fill(x, bounds.fill) || !std::isfinite(back)) return false;
  using Wide = long double;
  Wide bound = bounds.absolute > 0 ? bounds.absolute : std::numeric_limits<Wide>::infinity();
  if (bounds.pwrel > 0) bound = std::min(bound, Wide{bounds.pwrel} * std::abs(x));
  return std::abs(Wide{x} - back) <= bound && (bound >= 0.5 || x != std::floor(x));
}

template <class Real>
void expect_promises(const Block& block, const Buffer& back) {
  size_t at = 0;
  for (; at + sizeof(Real) <= back.size(); at += sizeof(Real)) {
    const Real x = load<Real>(&block.bytes[at]);
    const Real y = load<Real>(&back[at]);
    ASSERT_TRUE(keeps_promises(x, y, block.bounds)) << x << " became " << y << " at byte " << at;
  }
  EXPECT_TRUE(std::equal(back.begin() + at, back.end(), block.bytes.begin() + at));
}

void expect_the_same_everywhere(const Block& block, const Buffer& payload, unsigned threads) {
  const Buffer back = payload.empty() ? Buffer{} : block.decode(payload);
  const std::string_view before = cpu_target();
  for (const std::string_view target : cpu_targets()) {
    force_cpu_target(target);
    EXPECT_TRUE(block.encode(threads) == payload) << target;
    EXPECT_TRUE(payload.empty() || block.decode(payload, threads) == back) << target;
  }
  force_cpu_target(before);
}

template <class Real>
void check_random_blocks(size_t cases) {
  size_t coded = 0;
  size_t halved = 0;
  for (size_t seed = 0; seed < cases && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Block block = random_block<Real>(random);
    const Buffer payload = block.encode();
    expect_the_same_everywhere(block, payload, 1);
    if (payload.empty()) continue;
    ++coded;
    halved += 2 * payload.size() < block.bytes.size();
    const Buffer back = block.decode(payload);
    expect_promises<Real>(block, back);
    EXPECT_TRUE(PlainMultilevel<Real>::decode(payload, back.size()) == back);
  }
  EXPECT_GT(coded, cases / 2);
  EXPECT_GT(halved, cases / 8);
}

TEST(MultilevelBlock, FloatsKeepThePromisesAndFollowTheDocument) {
  check_random_blocks<float>(300);
}
TEST(MultilevelBlock, DoublesKeepThePromisesAndFollowTheDocument) {
  check_random_blocks<double>(300);
}

TEST(MultilevelBlock, SmoothFieldsShrinkInEveryShape) {
  for (const Shape& shape : {Shape{40000}, {200, 200}, {30, 33, 40}, {5000, 3}, {2, 3, 70, 90}}) {
    for (const Bounds& bounds : {Bounds{0.05}, Bounds{0, 0.01}, Bounds{0.05, 0.01}}) {
      const Block block = block_of(waves<double>(shape), shape, bounds);
      const Buffer payload = block.encode();
      ASSERT_FALSE(payload.empty());
      EXPECT_LT(payload.size(), block.bytes.size() / 16) << shape[0] << " " << bounds.pwrel;
    }
  }
}

TEST(MultilevelBlock, FillValuesAreMaskedOutOfThePrediction) {
  const Shape shape{200, 300};
  std::vector<float> values = waves<float>(shape);
  const size_t without = block_of(values, shape, {0.01}).encode().size();
  for (size_t row = 50; row < 120; ++row) std::fill_n(&values[row * 300 + row], 90, 1e30F);
  const Block block = block_of(values, shape, {0.01});
  const Buffer payload = block.encode();
  EXPECT_LT(payload.size(), 2 * without);
  expect_promises<float>(block, block.decode(payload));
}

TEST(MultilevelBlock, ThreadsAgreeOnPatchesAndOnGivingUp) {
  const Shape shape{37, 61, 75};
  for (const size_t extra : {0, 1}) {
    std::vector<float> values = waves<float>(shape);
    Block block = block_of(values, shape, {0.01});
    const multilevel::Plan plan = block.plan();  // has no marks, so that each NaN is a patch
    const auto encode = [&](unsigned threads) {
      Buffer payload(block.bytes.size());
      payload.resize(
          multilevel::encode(block.type, plan, block.bounds, block.bytes, payload, threads));
      return payload;
    };
    const auto patches_in = [](const Buffer& payload) { return load<uint32_t>(&payload[12]); };
    block.bounds.absolute *= 1.5;
    ASSERT_EQ(patches_in(encode(1)), 0);
    const size_t most = multilevel::most_patches(values.size());
    for (size_t i = 0; i < most + extra; ++i)
      values[1 + 15 * i] = std::bit_cast<float>(~uint32_t(i));
    block.bytes = bytes_of(values);
    const Buffer payload = encode(1);
    ASSERT_EQ(payload.empty(), extra == 1);
    for (const unsigned threads : {2, 5}) EXPECT_TRUE(encode(threads) == payload);
    if (payload.empty()) continue;
    EXPECT_EQ(patches_in(payload), most);
    expect_promises<float>(block, block.decode(payload, 2));
  }
}

TEST(MultilevelBlock, ThreadsAndTargetsGiveTheSameBytes) {
  for (const Shape& shape : {Shape{41, 90, 77}, {90001, 3}}) {
    const Block block = block_of(waves<double>(shape), shape, {1e-4});
    const Buffer payload = block.encode();
    ASSERT_FALSE(payload.empty());
    expect_the_same_everywhere(block, payload, 3);
    EXPECT_TRUE(PlainMultilevel<double>::decode(payload, block.bytes.size()) ==
                block.decode(payload));
  }
}

TEST(MultilevelBlock, APayloadThatDoesNotFitIsOnlyMeasured) {
  const Block block = block_of(waves<float>({50, 50}), {50, 50}, {0.01});
  const size_t length = block.encode().size();
  Buffer room(length, std::byte{7});
  const MutableBytes part = std::span(room).first(length - 1);
  EXPECT_EQ(multilevel::encode(block.type, block.plan(), block.bounds, block.bytes, part, 1),
            length);
  EXPECT_EQ(room.back(), std::byte{7});
}

bool is_refused(const Block& block, const Buffer& payload) {
  try {
    return block.decode(payload).size() != block.bytes.size();
  } catch (const Error&) {
    return true;
  }
}

// A changed step or patch still decodes; a file's checksum finds those.
TEST(MultilevelBlock, DamageGivesAnErrorOrValues) {
  size_t tried = 0;
  size_t refused = 0;
  const std::vector<std::string_view> targets = cpu_targets();
  const std::string_view before = cpu_target();
  for (size_t seed = 0; seed < 80; ++seed) {
    force_cpu_target(targets[seed / 2 % targets.size()]);
    Random random(seed);
    const Block block = seed % 2 == 0 ? random_block<float>(random) : random_block<double>(random);
    const Buffer payload = block.encode();
    for (size_t i = 0; i < 40 && !payload.empty(); ++i, ++tried) {
      Buffer damaged = payload;
      const size_t reach = i % 2 == 0 ? payload.size() : std::min<size_t>(payload.size(), 90);
      damaged[random() % reach] ^= static_cast<std::byte>(1 + random() % 255);
      refused += is_refused(block, damaged);
      if (i % 8 != 0) continue;
      EXPECT_TRUE(
          is_refused(block, {payload.begin(), payload.begin() + random() % payload.size()}));
    }
  }
  force_cpu_target(before);
  EXPECT_GT(refused, tried / 2);
}

TEST(MultilevelBlock, ABlockOfAnotherSizeIsRefused) {
  Block block = block_of(waves<float>({50, 50}), {50, 50}, {0.01});
  const Buffer payload = block.encode();
  for (const size_t bytes : {size_t{0}, size_t{3}, size_t{400}, multilevel::kLargestBlock + 4}) {
    block.bytes.resize(bytes);
    EXPECT_TRUE(is_refused(block, payload)) << bytes;
  }
}

}  // namespace
}  // namespace sluice::test::levels
