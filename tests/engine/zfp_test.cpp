// The zfp codec on the CPU. tests/gpu holds its fixed-rate stream against zfp_compress().
#include <gtest/gtest.h>

#include <cfenv>
#include <fstream>

#include "engine/crc.h"
#include "engine/header.h"
#include "engine/special_values.h"
#include "engine/verification.h"
#include "engine/zfp/codec.h"
#include "tests/engine/messages.h"

// A program's own functions, which neither Sluice nor its libzfp may call.
extern "C" [[gnu::visibility("default")]] void stream_open() { std::abort(); }
extern "C" [[gnu::visibility("default")]] void stream_write_bits() { std::abort(); }
extern "C" [[gnu::visibility("default")]] void stream_rtell() { std::abort(); }

namespace sluice::test::zfp_codec {
namespace {

Coding coding_of(Type type, Mode mode, std::vector<uint64_t> shape = {}) {
  return {.type = type,
          .mode = mode,
          .codec = Codec::zfp,
          .shape = std::move(shape),
          .largest_chunk = kBlockChunkBytes};
}

template <class Real>
Encoded expect_promises(const std::vector<Real>& values, Coding coding, size_t tail = 0) {
  Buffer message = bytes_of(values);
  extend_range(coding.range, message, coding.type, coding.fill);
  message.resize(message.size() + tail, std::byte{7});
  Encoded encoded = encode(coding, message);
  const Buffer decoded = decode(encoded.frames, 1);
  EXPECT_TRUE(std::ranges::equal(Bytes(decoded).subspan(values.size() * sizeof(Real)),
                                 Bytes(message).last(tail)));
  const Mode& mode = coding.mode;
  const long double largest = encoded.totals.largest_bound;
  const long double range = static_cast<long double>(coding.range.max) - coding.range.min;
  EXPECT_TRUE(mode.abs == 0 || largest <= mode.abs);
  EXPECT_TRUE(mode.rel == 0 || largest <= std::max(0.0L, range) * mode.rel);
  const SpecialValues<Real> special(coding.fill);
  for (size_t i = 0; i < values.size() && !testing::Test::HasFailure(); ++i) {
    const auto bits = std::bit_cast<BitsOf<Real>>(values[i]);
    const auto got = load<Real>(&decoded[i * sizeof(Real)]);
    if (std::bit_cast<BitsOf<Real>>(got) == bits) continue;
    const long double value = values[i];
    const long double bound =
        mode.pwrel > 0 ? std::min(largest, mode.pwrel * std::abs(value)) : largest;
    EXPECT_TRUE(!special.missing(bits) && largest > 0 && std::abs(value - got) <= bound)
        << value << " at " << i << " came back as " << got;
  }
  return encoded;
}

template <class Real>
double ratio_with_promises(const std::vector<Real>& values, const Coding& coding) {
  return static_cast<double>(values.size() * sizeof(Real)) /
         static_cast<double>(expect_promises(values, coding).frames.size());
}

// Smooth along all three axes of 24 x 30 x 50.
template <class Real>
std::vector<Real> hills(size_t count = 36'000) {
  std::vector<Real> values(count);
  for (size_t i = 0; i < count; ++i) {
    const auto bump = [](size_t at, size_t length) {
      return static_cast<double>(at * (length - at));
    };
    values[i] = static_cast<Real>(280.1 + bump(i % 50, 50) * bump(i / 50 % 30, 30) / 9000 +
                                  bump(i / 1500 % 24, 24) / 37);
  }
  return values;
}

template <class Real>
void check_random_case(uint64_t seed) {
  SCOPED_TRACE(seed);
  Random random(seed);
  const size_t count = 1 + random() % (seed % 2 == 0 ? 4000 : 150);
  Coding coding = coding_of(kTypeOf<Real>, {});
  const int reach = random() % 4 == 0 ? 1020 : 20;
  while (!coding.mode.lossy()) {
    const int exponent = static_cast<int>(random() % (2 * reach)) - reach;
    if (random() % 3 == 0) coding.mode.abs = std::ldexp(1.3, exponent);
    if (random() % 3 == 0) coding.mode.rel = std::pow(0.1, 1 + random() % 12);
    if (random() % 4 == 0) coding.mode.pwrel = std::pow(0.1, 1 + random() % 9);
    if (random() % 3 == 0) coding.mode.ratio = static_cast<double>(2 + random() % 30);
  }
  if (random() % 3 == 0) coding.fill = {false, static_cast<int>(random() % 2), {7.5}};
  for (size_t axes = random() % 5; axes > 0; --axes) coding.shape.push_back(1 + random() % 20);
  coding.fields = random() % 5 == 0 ? 2 : 1;
  coding.verify = random() % 2 == 0;
  expect_promises(random_field<Real>(random, count), coding, random() % 8 == 0 ? 3 : 0);
}

TEST(Zfp, KeepsItsPromisesForAnyValuesShapeAndMode) {
  for (uint64_t seed = 0; seed < 400 && !HasFailure(); ++seed) {
    check_random_case<float>(seed);
    check_random_case<double>(seed);
  }
}

TEST(Zfp, ShrinksSmoothValuesUnderEachBound) {
  for (const Mode& mode : {Mode{.abs = 0.01}, Mode{.rel = 1e-3}, Mode{.pwrel = 1e-4}}) {
    EXPECT_GT(ratio_with_promises(hills<float>(), coding_of(Type::f32, mode, {24, 30, 50})), 8);
    EXPECT_GT(ratio_with_promises(hills<double>(), coding_of(Type::f64, mode, {24, 30, 50})), 16);
  }
}

TEST(Zfp, FillValuesDoNotSpoilTheirNeighbours) {
  std::vector<float> values = hills<float>();
  for (size_t i = 0; i < values.size(); ++i) {
    if ((i + i / 50) % 50 < 22) values[i] = i < 9000 ? NAN : 1e35F;
  }
  EXPECT_GT(ratio_with_promises(values, coding_of(Type::f32, {.abs = 0.01}, {24, 30, 50})), 3);
  const Encoded fixed = expect_promises(values, coding_of(Type::f32, {.ratio = 4}, {24, 30, 50}));
  EXPECT_LE(fixed.frames.size(), values.size());
  EXPECT_LT(fixed.totals.largest_bound, 0.2);
}

TEST(Zfp, RatioIsNeverOverAndClose) {
  const std::vector<std::vector<uint64_t>> shapes{{}, {24, 30, 50}, {720, 50}, {12'000, 3}};
  for (const auto& shape : shapes) {
    for (const double ratio : {1.5, 8.0, 11.3, 40.0}) {
      const double reached = ratio_with_promises(terrain<float>(36'000),
                                                 coding_of(Type::f32, {.ratio = ratio}, shape));
      EXPECT_TRUE(reached >= ratio && reached < 1.05 * ratio) << reached << " for " << ratio;
    }
  }
}

TEST(Zfp, ARatioBeyondItsFixedRateGoesToHuffman) {
  const Encoded made = expect_promises(hills<float>(), coding_of(Type::f32, {.ratio = 300}));
  EXPECT_LE(made.frames.size(), 36'000 * sizeof(float) / 300);
  EXPECT_EQ(read_frame_header(made.frames).codec, Codec::huffman);
}

TEST(Zfp, ABoundWinsOverARatioAndOtherwiseFillsIt) {
  std::vector<float> values = hills<float>(150'000);
  Random random(3);
  for (size_t i = 0; i < 9000; ++i) values[i] += static_cast<float>(random() % 1000);
  const Coding loose = coding_of(Type::f32, {.abs = 0.01, .ratio = 4}, {100, 30, 50});
  const double reached = ratio_with_promises(values, loose);
  EXPECT_TRUE(reached >= 4 && reached < 4.3) << reached;
  EXPECT_TRUE(
      expect_promises(values, coding_of(Type::f32, {.abs = 0.01, .ratio = 40})).totals.over_ratio);
}

TEST(Zfp, ExactValuesThatOverrunARatioDoNotCostTheOthersTheirBits) {
  std::vector<float> values = hills<float>();
  for (size_t i = 0; i < values.size(); i += 3) values[i] = NAN;
  const Encoded made = expect_promises(values, coding_of(Type::f32, {.ratio = 8}, {24, 30, 50}));
  EXPECT_TRUE(made.totals.over_ratio);
  EXPECT_LT(made.totals.largest_bound, 5);
}

TEST(Zfp, DoesNotClaimToBeExactWhenAZeroLosesItsSign) {
  Coding coding = coding_of(Type::f32, {.ratio = 4});
  coding.verify = true;
  EXPECT_GE(ratio_with_promises(std::vector<float>(999, -0.0F), coding), 4);
}

// In f32, the error of the small value rounds down to 1, which is below the bound.
TEST(Zfp, DoesNotRoundAnErrorIntoTheBound) {
  std::vector<float> values(2048, 1.0F);
  values[9] = -0x1p-26F;
  Buffer payload(1024);
  const zfp::Request request{.bounds = {1 + 0x1p-30}, .budget = 88};
  zfp::encode(request, bytes_of(values), payload, 1);
  zfp::decode(Type::f32, payload, std::as_writable_bytes(std::span(values)), 1);
  EXPECT_LE(std::abs(values[9] + 0x1p-26), request.bounds.absolute);
}

TEST(Zfp, NeitherThreadsNorTheFloatingPointEnvironmentMatter) {
  std::vector<double> values = terrain<double>(60'000);
  std::fill_n(&values[40'000], 900, -9999);
  const Buffer message = bytes_of(values);
  for (const Mode& mode : {Mode{.abs = 0.01}, Mode{.ratio = 9}}) {
    Coding coding = coding_of(Type::f64, mode, {400, 150});
    const Buffer frames = encode(coding, message).frames;
    const Buffer decoded = decode(frames);
    Buffer again(message.size());
    coding.threads = 3;
    std::fesetround(FE_UPWARD);
    feenableexcept(FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW);
    const Buffer threaded = encode(coding, message).frames;
    decode_frame(frames, again, 3);
    std::fesetenv(FE_DFL_ENV);
    EXPECT_TRUE(threaded == frames);
    EXPECT_TRUE(again == decoded);
    EXPECT_LT(frames.size(), message.size() / 4);
  }
}

TEST(Zfp, ADamagedPayloadIsRefusedOrStaysInItsBuffers) {
  Random random(5);
  std::vector<float> values = terrain<float>(700);
  std::fill_n(&values[100], 30, -999.0F);
  Buffer out(bytes_of(values).size());
  int refused = 0;
  for (const zfp::Request& request :
       {zfp::Request{.bounds = {0.01}}, zfp::Request{.budget = 500}}) {
    Buffer whole(out.size());
    whole.resize(zfp::encode(request, bytes_of(values), whole, 1).bytes);
    for (size_t length = 0; length < whole.size(); length += 7) {
      EXPECT_THROW(zfp::decode(Type::f32, Bytes(whole).first(length), out, 1), Error);
    }
    for (int round = 0; round < 1500; ++round) {
      Buffer payload = whole;
      const size_t at = random() % (round % 3 == 0 ? 24 : payload.size());
      std::fill_n(&payload[at], std::min<size_t>(1 << random() % 3 * 4, payload.size() - at),
                  static_cast<std::byte>(round % 2 == 0 ? random() : 255));
      try {
        EXPECT_LE(zfp::decode(Type::f32, payload, out, 1), payload.size());
      } catch (const Error& error) {
        refused += error.cause() == Cause::damaged ? 1 : 0;
      }
    }
  }
  EXPECT_GT(refused, 1000);
}

// zfp-v1.bin has a frame for each, in this order.
std::vector<std::pair<Coding, Buffer>> stored_messages() {
  std::vector<float> floats = terrain<float>(690);
  std::vector<double> doubles = terrain<double>(501);
  std::fill_n(&floats[100], 70, -999.0F);
  doubles[300] = HUGE_VAL;
  doubles[7] = 0;
  Buffer with_tail = bytes_of(doubles);
  with_tail.resize(with_tail.size() + 3, std::byte{9});
  return {{coding_of(Type::f32, {.ratio = 4}, {8, 8, 11}), bytes_of(floats)},
          {coding_of(Type::f32, {.abs = 0.1}, {23, 30}), bytes_of(floats)},
          {coding_of(Type::f64, {.ratio = 5}, {167, 3}), with_tail},
          {coding_of(Type::f64, {.pwrel = 1e-3}, {8, 8, 8}), bytes_of(doubles)},
          {coding_of(Type::f64, {.abs = 0.5}), Buffer(&with_tail[64], &with_tail[64 + 8 * 9])}};
}

TEST(Zfp, TheStoredSampleDecodesAsItAlwaysHas) {
  std::ifstream file(SLUICE_SAMPLE_ZFP, std::ios::binary);
  const Buffer frames = bytes_of(std::vector<char>(std::istreambuf_iterator<char>(file), {}));
  Bytes rest = frames;
  for (const auto& [coding, message] : stored_messages()) {
    Buffer out(message.size());
    const FrameInfo info = decode_frame(rest, out);
    EXPECT_TRUE(info.codec == Codec::zfp && !info.stored && !parse_header(rest).nested);
    EXPECT_LE(largest_error(coding.type, message, out, coding.mode.pwrel), info.bound);
    rest = rest.subspan(info.frame_bytes);
  }
  EXPECT_TRUE(rest.empty());
  EXPECT_EQ(extend_crc(0, decode(frames)), 3790100953U);
}

}  // namespace
}  // namespace sluice::test::zfp_codec
