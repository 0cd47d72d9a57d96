// Frames as stored data: the format's sample, damage, and the C interface.
#include <gtest/gtest.h>

#include <fstream>

#include "config/error.h"
#include "engine/header.h"
#include "sluice.h"
#include "tests/engine/messages.h"
#include "tests/engine/sample_frames.h"

namespace sluice::test {
namespace {

void expect_to_open(const char* path, const Samples& samples) {
  std::ifstream file(path, std::ios::binary);
  const Buffer stored = bytes_of(std::vector<char>(std::istreambuf_iterator<char>(file), {}));
  Bytes rest = stored;
  for (const auto& [coding, message] : samples) {
    const size_t size = read_frame_header(rest).frame_bytes;
    EXPECT_EQ(decode(rest.first(size)), decode(encode(coding, message).frames));
    rest = rest.subspan(size);
  }
  EXPECT_TRUE(rest.empty());
}

TEST(Format, TheStoredSampleOfVersion1Opens) {
  expect_to_open(SLUICE_SAMPLE_FRAMES, sample_messages());
  expect_to_open(SLUICE_SAMPLE_PWREL_AND_HALVES, pwrel_and_half_messages());
}

TEST(Format, TheSampleHasEveryMappingForPwrelAndHalves) {
  auto next = static_cast<int>(pack::Mapping::bits16);
  for (const auto& [coding, message] : pwrel_and_half_messages()) {
    EXPECT_EQ(static_cast<int>(parse_header(encode(coding, message).frames).pack.mapping), next++);
  }
  EXPECT_EQ(next - 1, static_cast<int>(pack::Mapping::wide_tapered64));
}

TEST(Format, DamageAndCutsAreErrors) {
  for (const auto& [coding, message] : all_sample_messages()) {
    const Buffer frame = encode(coding, message).frames;
    for (size_t at = 0; at < frame.size(); at += at < 64 ? 1 : 13) {
      ASSERT_TRUE(is_refused({frame.data(), frame.data() + at}, message.size())) << at;
      for (const int flip : {1, 8, 128}) {
        Buffer damaged = frame;
        damaged[at] ^= std::byte(flip);
        ASSERT_TRUE(is_refused(damaged, message.size())) << at;
      }
    }
    EXPECT_TRUE(is_refused(frame, message.size() - 1));
  }
}

// Its full worth is under the address sanitizer.
TEST(Format, DamageWithoutAChecksumStaysInBounds) {
  Random random(7);
  size_t refused = 0;
  for (auto [coding, message] : all_sample_messages()) {
    coding.checksum = false;
    const Buffer frame = encode(coding, message).frames;
    for (int round = 0; round < 3000; ++round) {
      Buffer damaged = frame;
      damaged[random() % (round % 2 == 0 ? 96 : frame.size())] = std::byte(random());
      refused += is_refused(damaged, message.size()) ? 1 : 0;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(Format, NoiseIsStored) {
  std::vector<uint64_t> noise(9000);
  std::ranges::generate(noise, Random(3));
  const Buffer frame = encode({.type = Type::f64}, bytes_of(noise)).frames;
  EXPECT_TRUE(read_frame_header(frame).stored);
  EXPECT_EQ(decode(frame), bytes_of(noise));
}

TEST(CInterface, RoundTripsAndExplainsFailures) {
  const std::unique_ptr<sluice_context, void (*)(sluice_context*)> owner(sluice_create(),
                                                                         sluice_destroy);
  sluice_context* context = owner.get();
  EXPECT_EQ(sluice_set_mode(context, "abs:much"), SLUICE_BAD_INPUT);
  EXPECT_STRNE(sluice_error(context), "");
  ASSERT_EQ(sluice_set_mode(context, "rel:1e-2"), SLUICE_OK);
  const std::vector<float> values = terrain<float>(100000);
  const size_t bytes = values.size() * sizeof(float);
  Buffer packed(sluice_compress_bound(bytes));
  const auto compress = [&](size_t capacity, size_t* size) {
    return sluice_compress(context, SLUICE_F32, values.data(), bytes, packed.data(), capacity,
                           size);
  };
  size_t size = 0;
  EXPECT_EQ(compress(100, &size), SLUICE_NO_SPACE);
  ASSERT_EQ(compress(packed.size(), &size), SLUICE_OK);
  EXPECT_LT(size, bytes / 8);
  std::vector<float> out(values.size());
  size_t got = 0;
  ASSERT_EQ(sluice_decompress(context, packed.data(), size, out.data(), bytes, &got), SLUICE_OK);
  EXPECT_EQ(got, bytes);
  for (size_t i = 0; i < out.size(); ++i) ASSERT_NEAR(out[i], values[i], 0.9);
  const size_t first_frame = 8 + read_frame_header(Bytes(packed).subspan(8)).frame_bytes;
  EXPECT_EQ(sluice_decompressed_size(context, packed.data(), first_frame, &got), SLUICE_DAMAGED);
}

}  // namespace
}  // namespace sluice::test
