// The bound, the values that keep their bits, and the size under ratio:N.
#include <gtest/gtest.h>

#include <cfenv>

#include "engine/sample.h"
#include "engine/verification.h"
#include "tests/engine/messages.h"

namespace sluice::test {
namespace {

template <class Real>
bool is_missing(Real value, const FillValues& fill) {
  if (!std::isfinite(value)) return true;
  if (!fill.standard) return fill.count > 0 && value == Real(fill.values[0]);
  return value == -999 || value == -9999 || std::abs(value) == Real(1e10) ||
         std::abs(value) >= Real(1e20);
}

template <class Real>
long double promised_bound(const std::vector<Real>& values, const Coding& coding) {
  long double low = HUGE_VALL;
  long double high = -HUGE_VALL;
  for (const Real value : values) {
    if (is_missing(value, coding.fill)) continue;
    low = std::min<long double>(low, value);
    high = std::max<long double>(high, value);
  }
  long double bound = coding.mode.lossy() ? HUGE_VALL : 0;
  if (coding.mode.abs > 0) bound = coding.mode.abs;
  if (coding.mode.rel > 0) bound = std::min(bound, std::max(0.0L, high - low) * coding.mode.rel);
  return bound;
}

template <class Real>
void expect_promises(const std::vector<Real>& values, const Coding& coding, size_t skew) {
  Buffer skewed = bytes_of(values);
  skewed.insert(skewed.begin(), skew, std::byte{0});
  const Encoded encoded = encode(coding, Bytes(skewed).subspan(skew));
  const Buffer decoded = decode(encoded.frames, skew);
  ASSERT_EQ(decoded.size(), values.size() * sizeof(Real));
  const long double largest = encoded.totals.largest_bound;
  ASSERT_LE(largest, promised_bound(values, coding));
  for (size_t i = 0; i < values.size(); ++i) {
    const Real value = values[i];
    const auto got = load<Real>(&decoded[i * sizeof(Real)]);
    if (std::bit_cast<BitsOf<Real>>(got) == std::bit_cast<BitsOf<Real>>(value)) continue;
    const long double share = static_cast<long double>(coding.mode.pwrel) * std::abs(value);
    const long double bound = coding.mode.pwrel > 0 ? std::min(largest, share) : largest;
    ASSERT_TRUE(std::isnormal(value) && !is_missing(value, coding.fill)) << value;
    ASSERT_FALSE(bound < 0.5 && value == std::floor(value)) << value;
    ASSERT_LE(std::abs(static_cast<long double>(value) - got), bound) << value;
  }
}

template <class Real>
void check_random_case(uint64_t seed, size_t count, double pwrel = 0) {
  Random random(seed);
  Coding coding{.type = kTypeOf<Real>, .checksum = seed % 2 == 0, .verify = seed % 5 == 0};
  const int reach = random() % 4 == 0 ? 1020 : 30;
  const double limit = std::ldexp(1.3, static_cast<int>(random() % (2 * reach)) - reach);
  if (random() % 2 == 0) coding.mode.abs = limit;
  if (random() % 3 == 0) coding.mode.rel = std::pow(0.1, random() % 14);
  if (random() % 4 == 0) coding.mode.ratio = static_cast<double>(2 + random() % 30);
  if (random() % 3 == 0) coding.fill = {false, static_cast<int>(random() % 2), {7.5}};
  if (random() % 4 == 0) coding.shape = {count, random() % 200, random() % 5};
  coding.mode.pwrel = pwrel;
  SCOPED_TRACE(seed);
  const std::vector<Real> values = random_field<Real>(random, count);
  coding.largest_chunk = seed % 3 == 0 ? kChunkBytes : kBlockChunkBytes;
  for (const Codec codec : kCodecs) {
    coding.codec = codec;
    expect_promises(values, coding, seed % 64);
  }
  coding.codec = Codec::multilevel;
  if (seed % 7 == 1) expect_promises(values, coding, seed % 64);
}

TEST(Promises, HoldForEveryLengthAlignmentAndMode) {
  for (size_t seed = 0; seed < 2300 && !HasFailure(); ++seed) {
    const size_t count = seed < 2200 ? seed : (seed - 2199) * 1499;
    check_random_case<float>(seed, count);
    check_random_case<double>(seed, count);
  }
}

TEST(Promises, HoldUnderPwrelAloneAndWithOtherLimits) {
  for (size_t seed = 0; seed < 1500 && !HasFailure(); ++seed) {
    const size_t count = seed < 1440 ? 3 * seed : (seed - 1439) * 1499;
    // Powers of two leave no slack.
    const double pwrel = std::ldexp(seed % 3 == 0 ? 1.9 : 1, 1 - static_cast<int>(seed % 59));
    check_random_case<float>(seed, count, std::sqrt(pwrel));
    check_random_case<double>(seed, count, pwrel);
  }
}

// Terrain suits huffman, which would then take most blocks.
template <class Real>
bool check_smooth_case(uint64_t seed) {
  Random random(seed);
  const std::array<Mode, 7> modes{{{.abs = 0.01},
                                   {.rel = 1e-4},
                                   {.pwrel = 1e-3},
                                   {.abs = 1e-3, .pwrel = 4e-4},
                                   {.ratio = 6},
                                   {.abs = 0.1, .ratio = 8},
                                   {.pwrel = 1e-2, .ratio = 7}}};
  Coding coding{.type = kTypeOf<Real>,
                .mode = modes[seed % modes.size()],
                .codec = Codec::multilevel,
                .verify = seed % 2 == 0};
  const std::vector<uint64_t> shape{10 + random() % 9, 20 + random() % 9, 30 + random() % 40};
  if (seed % 3 != 0) coding.shape = shape;
  std::vector<Real> values = hills<Real>(shape[0], shape[1], shape[2]);
  values.resize(values.size() - random() % 2 * (random() % 900));
  for (int i = 0; i < 40; ++i) values[random() % values.size()] = hard_value<Real>(random);
  for (Real& value : values)
    value = std::abs(value) > 1e3 && !is_missing(value, coding.fill) ? 3 : value;
  SCOPED_TRACE(seed);
  expect_promises(values, coding, seed % 64);
  return read_frame_header(encode(coding, bytes_of(values)).frames).codec == Codec::multilevel;
}

TEST(Promises, HoldInMultilevelFrames) {
  int own_frames = 0;
  for (uint64_t seed = 0; seed < 70 && !HasFailure(); ++seed) {
    own_frames +=
        (seed < 35 ? check_smooth_case<float>(seed) : check_smooth_case<double>(seed)) ? 1 : 0;
  }
  EXPECT_GT(own_frames, 35);
}

class EachCodec : public testing::TestWithParam<Codec> {};
INSTANTIATE_TEST_SUITE_P(Promises, EachCodec,
                         testing::Values(Codec::pack, Codec::huffman, Codec::multilevel),
                         [](const auto& each) { return std::string(name_of(each.param)); });

TEST_P(EachCodec, BytesAreExactAtAnyLengthAndIntegersShrink) {
  std::vector<int32_t> ints(80000);
  for (size_t i = 0; i < ints.size(); ++i) ints[i] = static_cast<int32_t>(3 * i + i * i % 5);
  for (const Buffer& whole : {bytes_of(ints), bytes_of(terrain<double>(40000))}) {
    for (size_t size = 0; size < whole.size(); size += size < 300 ? 1 : 9973) {
      const Buffer part(whole.data(), whole.data() + size);
      ASSERT_EQ(decode(encode({.mode = {.abs = 100}, .codec = GetParam()}, part).frames), part);
    }
    EXPECT_LT(encode({.codec = GetParam()}, whole).frames.size(), whole.size() * 9 / 10);
  }
  EXPECT_LT(encode({.codec = GetParam()}, bytes_of(ints)).frames.size(), ints.size());
}

void flush_to_zero() {
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#endif
}

TEST_P(EachCodec, TheFloatingPointEnvironmentNeitherMattersNorChanges) {
  const std::array modes{Mode{}, Mode{.abs = 0.01}, Mode{.rel = 1e-4}, Mode{.ratio = 5},
                         Mode{.pwrel = 1e-3}};
  const std::array roundings{FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  for (uint64_t seed = 0; seed < 120; ++seed) {
    Random random(seed);
    const Coding coding{.type = seed < 60 ? Type::f32 : Type::f64,
                        .mode = modes[seed % modes.size()],
                        .codec = GetParam()};
    const Buffer message = seed < 60 ? bytes_of(random_field<float>(random, 9000))
                                     : bytes_of(random_field<double>(random, 9000));
    const Buffer frames = encode(coding, message).frames;
    const Buffer decoded = decode(frames);
    std::fesetenv(FE_DFL_ENV);
    std::fesetround(roundings[seed % 3]);
    flush_to_zero();
    feenableexcept(FE_ALL_EXCEPT);
    const bool same = encode(coding, message).frames == frames && decode(frames) == decoded;
    const int raised = std::fetestexcept(FE_ALL_EXCEPT);
    std::fesetenv(FE_DFL_ENV);
    ASSERT_TRUE(same) << seed;
    ASSERT_EQ(raised, 0);
  }
}

TEST_P(EachCodec, RoundedDataDoesNotMoveAgain) {
  if (GetParam() == Codec::multilevel) GTEST_SKIP() << "multilevel rounds to no fixed grid";
  const Coding coding{.type = Type::f64, .mode = {.abs = 0.03}, .codec = GetParam()};
  const Buffer message = bytes_of(terrain<double>(50000));
  const Buffer once = decode(encode(coding, message).frames);
  EXPECT_NE(once, message);
  EXPECT_EQ(decode(encode(coding, once).frames), once);
}

TEST_P(EachCodec, RatioIsNeverOverAndCloseFromOneMiB) {
  for (const size_t count : {4000, 65537, 262144, 700001}) {
    for (const double ratio : {2.5, 4.0, 8.0, 16.0, 50.0}) {
      for (const Type type : {Type::f32, Type::f64}) {
        const Coding coding{.type = type,
                            .mode = {.ratio = ratio},
                            .codec = GetParam(),
                            .message_overhead = 40,
                            .frame_overhead = 24};
        const Buffer message =
            type == Type::f32 ? bytes_of(terrain<float>(count)) : bytes_of(terrain<double>(count));
        const EncodeTotals totals = encode(coding, message).totals;
        const size_t size = totals.frame_bytes + 40 + 24 * divide_up(message.size(), kChunkBytes);
        const double used = static_cast<double>(size) * ratio / static_cast<double>(message.size());
        EXPECT_LE(used, 1) << count << " " << ratio;
        EXPECT_FALSE(totals.over_ratio);
        EXPECT_TRUE(count < 262144 || used >= 0.95 || totals.largest_bound == 0) << ratio;
      }
    }
  }
}

// Checks the promise of ratio:N, and says whether values moved.
bool expect_filled(const Coding& coding, const Buffer& message) {
  const Encoded encoded = encode(coding, message);
  const double used = static_cast<double>(encoded.frames.size()) * coding.mode.ratio /
                      static_cast<double>(message.size());
  const bool moved = decode(encoded.frames) != message;
  EXPECT_LE(used, 1);
  EXPECT_TRUE(used >= 0.95 || !moved) << used;
  return moved;
}

TEST_P(EachCodec, RatioIsFilledWhereverTheEasyAndTheHardValuesLie) {
  constexpr size_t kCount = 9 * kChunkBytes / 8;
  using Change = float (*)(float value, size_t i);
  const std::array<Change, 5> changes{
      [](float value, size_t i) { return i < kCount / 2 ? value : 3.3F; },
      [](float value, size_t i) { return i < kCount / 2 ? 3.3F : value; },
      [](float value, size_t i) { return i < kCount / 2 ? value : std::floor(value / 8); },
      [](float value, size_t i) { return 1000 + std::ldexp(value, -static_cast<int>(i / 12000)); },
      [](float value, size_t i) {
        return i > kCount * 4 / 5 && std::bit_cast<uint32_t>(value) % 3 == 0 ? NAN : value;
      }};
  for (size_t kind = 0; kind < changes.size(); ++kind) {
    std::vector<float> values = terrain<float>(kCount);
    for (size_t i = 0; i < kCount; ++i) values[i] = changes[kind](values[i], i);
    for (const auto& [type, message] :
         {std::pair{Type::f32, bytes_of(values)},
          {Type::f64, bytes_of(std::vector<double>(values.begin(), values.end()))}}) {
      for (const double ratio : {4.0, 7.0, 13.0, 32.0}) {
        SCOPED_TRACE(testing::Message() << kind << " " << name_of(type) << " " << ratio);
        const bool moved =
            expect_filled({.type = type, .mode = {.ratio = ratio}, .codec = GetParam()}, message);
        EXPECT_TRUE(moved || ratio < 32);
      }
    }
  }
}

// With even shares, the rough chunks would round 64 times as coarsely as the calm ones.
TEST_P(EachCodec, RatioRoundsRoughAndCalmChunksAlike) {
  constexpr size_t kFloats = kChunkBytes / sizeof(float);
  std::vector<float> values = terrain<float>(10 * kFloats);
  for (size_t i = 0; i < values.size(); ++i) {
    if (i / kFloats % 5 < 2) values[i] /= 64;
    if (i / kFloats > 6 && i % 150 < 100) values[i] = -9999;
  }
  const Buffer message = bytes_of(values);
  Coding coding{.type = Type::f32, .mode = {.ratio = 6}, .codec = GetParam()};
  EXPECT_TRUE(expect_filled(coding, message));
  coding.mode = {.abs = encode(coding, message).totals.largest_bound / 4};
  EXPECT_LT(ratio_of(coding, message), 6);
}

// The survey's first guess comes from the middle of the message.
TEST_P(EachCodec, RatioIsFilledWhenTheMiddleMisleads) {
  constexpr size_t kDoubles = kChunkBytes / sizeof(double);
  for (const int exponent : {-200, -20, 20, 50}) {
    SCOPED_TRACE(exponent);
    std::vector<double> values = terrain<double>(7 * kDoubles);
    for (size_t i = 0; i < values.size(); ++i) {
      if (i / kDoubles == 3) values[i] = std::ldexp(values[i], exponent);
      if (i / kDoubles == 1) values[i] = 3.3;
      if (i / kDoubles > 4 && i % 500 < 400) values[i] = NAN;
    }
    EXPECT_TRUE(expect_filled({.type = Type::f64, .mode = {.ratio = 16}, .codec = GetParam()},
                              bytes_of(values)));
  }
}

TEST_P(EachCodec, RatioIsFilledWithHalves) {
  std::vector<float> values = terrain<float>(600000);
  std::fill(values.begin() + 450000, values.end(), 7);
  for (const Type type : {Type::f16, Type::bf16}) {
    const Buffer message = bytes_of(halves_of(type, values));
    for (const double ratio : {4.0, 9.0, 32.0}) {
      const Coding coding{.type = type, .mode = {.ratio = ratio}, .codec = GetParam()};
      EXPECT_TRUE(expect_filled(coding, message) || ratio < 32);
    }
  }
}

TEST_P(EachCodec, RatioSavesUpForALateChunkThatABoundMakesLarge) {
  std::vector<float> values = terrain<float>(5 * kChunkBytes / 4);
  for (size_t i = kChunkBytes; i < values.size(); ++i) values[i] *= 4096;
  const Coding coding{.type = Type::f32, .mode = {.abs = 1, .ratio = 6}, .codec = GetParam()};
  EXPECT_TRUE(expect_filled(coding, bytes_of(values)));
}

TEST_P(EachCodec, RatioGivesWayToABoundAndSaysSo) {
  const Coding coding{.type = Type::f32, .mode = {.abs = 1e-4, .ratio = 16}, .codec = GetParam()};
  const EncodeTotals totals = encode(coding, bytes_of(terrain<float>(90000))).totals;
  EXPECT_TRUE(totals.over_ratio);
  EXPECT_LE(totals.largest_bound, 1e-4);
}

TEST(Prediction, FindsTheRowAndTheSampleAgrees) {
  const Coding coding{.type = Type::f32, .mode = {.abs = 0.25}};
  const Buffer message = bytes_of(terrain<float>(300000));
  const double ratio = static_cast<double>(message.size()) /
                       static_cast<double>(encode(coding, message).frames.size());
  EXPECT_GT(ratio, 10);  // 4 from the left neighbour alone
  EXPECT_NEAR(estimate_ratio(coding, message), ratio, 0.15 * ratio);
}

// Slopes that run askew make a row a few values off look more alike than the true one.
TEST(Prediction, FindsTheRowOfASlantedField) {
  constexpr size_t kRow = 5000;
  Random random(1);
  std::vector<float> columns(kRow);
  for (float& column : columns) column = static_cast<float>(random() % 8);
  std::vector<float> values(kRow * 60);
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t place = i % kRow + i / kRow * 5;
    const auto along = static_cast<float>(place);
    values[i] = along * along / 200 + columns[i % kRow];
  }
  Coding coding{.type = Type::f32, .mode = {.abs = 0.25}};
  const double detected = ratio_of(coding, bytes_of(values));
  coding.shape = {60, kRow};
  EXPECT_GT(detected, 0.98 * ratio_of(coding, bytes_of(values)));
}

TEST(Pwrel, UsesItsBoundAtEveryMagnitudeAndDoesNotMoveValuesAgain) {
  std::vector<double> values = terrain<double>(60000);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = std::ldexp(values[i] + 1, static_cast<int>(i / 3000) * 40 - 800);
  }
  const Buffer message = bytes_of(values);
  const Coding coding{.type = Type::f64, .mode = {.pwrel = 1e-3}, .codec = Codec::pack};
  const Buffer frames = encode(coding, message).frames;
  const Buffer once = decode(frames);
  EXPECT_EQ(read_frame_header(frames).pwrel, 0x1p-10);
  EXPECT_LT(largest_error(Type::f64, message, once, 0x1p-10), HUGE_VAL);
  EXPECT_EQ(largest_error(Type::f64, message, once, 0x1p-11), HUGE_VAL);
  EXPECT_EQ(decode(encode(coding, once).frames), once);
  const double ratio = ratio_of(coding, message);
  EXPECT_GT(ratio, 5);
  EXPECT_NEAR(estimate_ratio(coding, message), ratio, 0.2 * ratio);
}

TEST(Pwrel, WinsOverARatioAndOtherwiseFillsIt) {
  const Buffer message = bytes_of(terrain<float>(600000));
  const Coding tight{.type = Type::f32, .mode = {.pwrel = 1e-6, .ratio = 16}};
  EXPECT_TRUE(encode(tight, message).totals.over_ratio);
  for (const double ratio : {3.0, 4.0, 8.0}) {
    const double got =
        ratio_of({.type = Type::f32, .mode = {.pwrel = 0.05, .ratio = ratio}}, message);
    EXPECT_GE(got, ratio);
    EXPECT_LT(got, 1.05 * ratio);
  }
}

}  // namespace
}  // namespace sluice::test
