// The 16-bit types, every value of them, in every mode.
#include <gtest/gtest.h>

#include <numeric>

#include "engine/sample.h"
#include "sluice.h"
#include "tests/engine/messages.h"

namespace sluice::test {
namespace {

constexpr std::array kHalves{Type::f16, Type::bf16};

// Not the engine's conversion.
double value_of(Type type, uint16_t bits) {
  if (type == Type::bf16) return std::bit_cast<float>(uint32_t{bits} << 16);
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  double size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : NAN;
  return bits >= 0x8000 ? -size : size;
}

bool is_missing(const Coding& coding, double value) {
  if (!std::isfinite(value)) return true;
  if (!coding.fill.standard) return coding.fill.count > 0 && value == 7.5;
  if (coding.type == Type::f16) return value == -999 || value == -10000;
  return value == -1000 || value == -9984 || std::abs(value) == 0x1.2ap33 ||
         std::abs(value) >= 0x1.5ap66;
}

double absolute_limit(const Coding& coding, const std::vector<uint16_t>& halves) {
  Range range;
  for (const uint16_t bits : halves) {
    const double value = value_of(coding.type, bits);
    if (!is_missing(coding, value))
      range = {std::min(range.min, value), std::max(range.max, value)};
  }
  double limit = coding.mode.lossy() ? HUGE_VAL : 0;
  if (coding.mode.abs > 0) limit = coding.mode.abs;
  const double width = std::max(0.0, range.max - range.min);
  return coding.mode.rel > 0 ? std::min(limit, coding.mode.rel * width) : limit;
}

// Counts the values that moved.
void expect_promises(const Coding& coding, const std::vector<uint16_t>& halves, size_t& moved) {
  const Encoded encoded = encode(coding, bytes_of(halves));
  const Buffer decoded = decode(encoded.frames, halves.size() % 7);
  ASSERT_EQ(decoded.size(), 2 * halves.size());
  ASSERT_LE(encoded.totals.largest_bound, absolute_limit(coding, halves));
  for (size_t i = 0; i < halves.size(); ++i) {
    const auto got = load<uint16_t>(&decoded[2 * i]);
    if (got == halves[i]) continue;
    ++moved;
    const double value = value_of(coding.type, halves[i]);
    double bound = encoded.totals.largest_bound;
    if (coding.mode.pwrel > 0) bound = std::min(bound, coding.mode.pwrel * std::abs(value));
    ASSERT_TRUE(value != 0 && !is_missing(coding, value)) << value;
    ASSERT_FALSE(bound < 0.5 && value == std::floor(value)) << value;
    ASSERT_LE(std::abs(value - value_of(coding.type, got)), bound) << value;
  }
}

Coding random_coding(Random& random) {
  Coding coding{.type = kHalves[random() % 2], .verify = random() % 4 == 0};
  const int reach = coding.type == Type::f16 || random() % 2 == 0 ? 24 : 135;
  const double limit = std::ldexp(1.3, static_cast<int>(random() % (2 * reach)) - reach);
  if (random() % 2 == 0) coding.mode.abs = limit;
  if (random() % 4 == 0) coding.mode.rel = std::pow(0.1, random() % 5);
  if (random() % 2 == 0) coding.mode.pwrel = std::pow(0.4, random() % 11);
  if (random() % 4 == 0) coding.mode.ratio = static_cast<double>(2 + random() % 30);
  if (random() % 2 == 0) coding.fill = {false, static_cast<int>(random() % 2), {7.5001}};
  return coding;
}

TEST(Halves, EveryValueKeepsThePromises) {
  size_t moved = 0;
  for (uint64_t seed = 0; seed < 1500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Coding coding = random_coding(random);
    coding.codec = kCodecs[seed % kCodecs.size()];
    std::vector<uint16_t> halves(seed < 100 ? 65536 + seed * 1001 : seed - 100);
    std::iota(halves.begin(), halves.end(), static_cast<uint16_t>(random()));
    // In order they need no rounding to shrink.
    for (size_t i = 0; i < halves.size(); i += 256) {
      std::shuffle(&halves[i], halves.data() + std::min(i + 256, halves.size()), random);
    }
    expect_promises(coding, halves, moved);
  }
  EXPECT_GT(moved, 1'000'000);
}

TEST(Halves, TheLargestF16StaysFinite) {
  std::vector<uint16_t> halves = halves_of(Type::f16, terrain<float>(5000));
  halves[77] = 0x7bff;
  halves[3000] = 0xfbff;
  for (int exponent = -4; exponent < 20; ++exponent) {
    const double limit = std::ldexp(1, exponent);
    for (const Mode mode : {Mode{.abs = limit}, Mode{.pwrel = limit / 16}}) {
      size_t moved = 0;
      expect_promises({.type = Type::f16, .mode = mode}, halves, moved);
      EXPECT_GT(moved, 0);
    }
  }
}

TEST(Halves, ShrinkInEveryModeAndTheSampleAgrees) {
  for (const Type type : kHalves) {
    const Buffer message = bytes_of(halves_of(type, terrain<float>(700000)));
    for (const auto& [mode, least] : {std::pair{Mode{}, 1.8},
                                      {Mode{.abs = 1}, 5.0},
                                      {Mode{.pwrel = 0.03}, 4.0},
                                      {Mode{.ratio = 8}, 8.0}}) {
      const Coding coding{.type = type, .mode = mode, .codec = Codec::pack};
      const double ratio = ratio_of(coding, message);
      EXPECT_GE(ratio, least) << name_of(type) << " " << to_string(mode);
      EXPECT_NEAR(estimate_ratio(coding, message), ratio, 0.3 * ratio) << to_string(mode);
    }
  }
}

// Half a chunk is 65536 halves: a multiple of these rows, and one more than a distance can be.
TEST(Halves, SurviveHuffmanInRowsThatDivideHalfAChunk) {
  const std::vector<float> noise = terrain<float>(kChunkBytes / 2);
  std::vector<float> values(noise.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = 9 * noise[i % 256] + noise[i] / 8;
  for (const Type type : kHalves) {
    const Buffer message = bytes_of(halves_of(type, values));
    const Buffer frames = encode({.type = type, .codec = Codec::huffman}, message).frames;
    EXPECT_LT(frames.size(), message.size() / 2);
    EXPECT_EQ(decode(frames), message);
  }
}

TEST(Halves, PassThroughTheCInterface) {
  sluice_context* context = sluice_create();
  EXPECT_EQ(sluice_set_mode(context, "abs:1,pwrel:0.02"), SLUICE_OK);
  for (const Type type : kHalves) {
    const Buffer in = bytes_of(halves_of(type, terrain<float>(9001)));
    Buffer packed(sluice_compress_bound(in.size()));
    Buffer out(in.size());
    size_t size = 0;
    EXPECT_EQ(sluice_compress(context, type == Type::f16 ? SLUICE_F16 : SLUICE_BF16, in.data(),
                              in.size(), packed.data(), packed.size(), &size),
              SLUICE_OK);
    EXPECT_EQ(read_frame_header(Bytes(packed).subspan(8)).type, type);
    EXPECT_EQ(sluice_decompress(context, packed.data(), size, out.data(), out.size(), &size),
              SLUICE_OK);
    EXPECT_NE(out, in);
    EXPECT_EQ(out, decode(encode({.type = type, .mode = {.abs = 1, .pwrel = 0.02}}, in).frames));
  }
  sluice_destroy(context);
}

}  // namespace
}  // namespace sluice::test
