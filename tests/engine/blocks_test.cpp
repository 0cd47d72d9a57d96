// The pipeline of the block codecs: block sizes, shapes, the way out to huffman, and estimates.
#include <gtest/gtest.h>

#include <fstream>

#include "engine/blocks/shape_search.h"
#include "engine/buffers.h"
#include "engine/header.h"
#include "engine/size_estimate.h"
#include "engine/verification.h"
#include "tests/engine/sample_frames.h"

namespace sluice::test {
namespace {

Coding in_blocks(const Mode& mode, std::vector<uint64_t> shape = {}) {
  return {.type = Type::f32,
          .mode = mode,
          .codec = Codec::multilevel,
          .shape = std::move(shape),
          .largest_chunk = kBlockChunkBytes};
}

bool are_own_frames(Bytes frames) {
  while (!frames.empty()) {
    const Header header = parse_header(frames);
    if (header.codec != Codec::multilevel || header.nested) return false;
    frames = frames.subspan(header.frame_bytes);
  }
  return true;
}

TEST(Blocks, AreWholePlanesOrRowsOfAboutEqualSizes) {
  const auto first = [](const std::vector<uint64_t>& shape) {
    return chunk_bytes_for(in_blocks({.abs = 1}, shape), 4 * shape[0] * shape[1] * shape[2]);
  };
  EXPECT_EQ(first({8, 1000, 1000}), 8 * 4'000'000);
  EXPECT_EQ(first({9, 1000, 1000}), 5 * 4'000'000);
  EXPECT_EQ(first({2, 5000, 3000}), 2500 * 12'000);
  EXPECT_EQ(first({1, 1, 1 << 24}), kBlockChunkBytes);
  EXPECT_EQ(chunk_bytes_for(in_blocks({}), 1 << 30), kChunkBytes);
  Coding small = in_blocks({.abs = 1}, {1000, 1000});
  small.largest_chunk = kChunkBytes;
  EXPECT_EQ(chunk_bytes_for(small, 4'000'000), kChunkBytes);
}

TEST(Blocks, LeaveToHuffmanWhatIsNotLossyF32OrF64) {
  const Buffer message = bytes_of(hills<float>(30, 50, 60));
  for (const auto& [type, mode] :
       {std::pair{Type::f32, Mode{}}, {Type::bytes, {.abs = 1}}, {Type::bf16, {.abs = 1}}}) {
    Coding coding = in_blocks(mode);
    coding.type = type;
    const Buffer frames = encode(coding, message).frames;
    coding.codec = Codec::huffman;
    EXPECT_EQ(frames, encode(coding, message).frames);
  }
}

TEST(Blocks, AreNeverNotablyLargerThanHuffman) {
  const std::vector<float> smooth = hills<float>(40, 50, 60);
  std::vector<float> whole = smooth;
  std::vector<float> noise = smooth;
  Random random(3);
  for (float& value : whole) value = std::floor(value * 20);
  for (float& value : noise) value = static_cast<float>(random() % 9973) / 997;
  for (const auto& values : {smooth, whole, noise, terrain<float>(smooth.size())}) {
    for (const size_t largest : {kChunkBytes, kBlockChunkBytes}) {
      Coding coding = in_blocks({.abs = 0.01}, {40, 50, 60});
      coding.largest_chunk = largest;
      const double own = ratio_of(coding, bytes_of(values));
      coding.codec = Codec::huffman;
      EXPECT_GT(own, (values == smooth ? 1.2 : 0.97) * ratio_of(coding, bytes_of(values)));
    }
  }
}

TEST(Blocks, FindShapesAndFields) {
  using Shape = std::vector<uint64_t>;
  const std::vector<float> values = hills<float>(40, 50, 60);
  const auto found = [](const std::vector<float>& all) {
    return shape_for_blocks(in_blocks({.abs = 1}), 4 * all.size(), bytes_of(all));
  };
  EXPECT_EQ(found(values), (Shape{40, 50, 60}));
  EXPECT_EQ(found({values.begin(), values.end() - 7}).back(), 60);
  std::vector<float> pairs;
  for (const float value : hills<float>(1, 70, 300)) pairs.insert(pairs.end(), {value, 9 - value});
  EXPECT_EQ(found(pairs), (Shape{70, 300, 2}));
}

TEST(Blocks, MeetARatioCloselyWithTheSameBytesOnAnyThreads) {
  const Buffer message = bytes_of(hills<float>(90, 70, 80));
  for (const size_t largest : {size_t{1} << 20, kBlockChunkBytes}) {
    for (const double ratio : {8.0, 60.0}) {
      Coding coding = in_blocks({.ratio = ratio}, {90, 70, 80});
      coding.largest_chunk = largest;
      const Buffer frames = encode(coding, message).frames;
      const double used =
          static_cast<double>(frames.size()) * ratio / static_cast<double>(message.size());
      // At 8 the bound nears the values' last bits, where sizes jump and huffman may win.
      EXPECT_TRUE(are_own_frames(frames) || ratio == 8);
      EXPECT_LE(used, 1);
      EXPECT_GE(used, ratio == 8 ? 0.95 : 0.98);
      coding.threads = 3;
      Buffer again(frames_capacity(message.size()));
      again.resize(BufferEncoder(coding, message).encode(again));
      EXPECT_EQ(again, frames);
      Buffer values(message.size());
      decode_buffer(frames, values, DeviceKind::cpu, {}, 3);
      EXPECT_EQ(values, decode(frames));
    }
  }
}

// Most bits of this field lie in thin creases and at its ends, which is hard on a sample.
TEST(Blocks, AreEstimatedWithinAnEighth) {
  const Buffer message = bytes_of(hills<float>(90, 100, 110));
  for (const double bound : {1e-3, 1e-5}) {
    const Coding coding = in_blocks({.abs = bound}, {90, 100, 110});
    const Buffer frames = encode(coding, message).frames;
    const auto size = static_cast<double>(frames.size());
    EXPECT_NEAR(static_cast<double>(estimate_size(coding, message).bytes), size, size / 8);
  }
}

TEST(Blocks, OfNoiseAreStored) {
  std::vector<uint64_t> noise(50000);
  std::ranges::generate(noise, Random(1));
  const Buffer frames = encode(in_blocks({.abs = 1e-44}), bytes_of(noise)).frames;
  EXPECT_TRUE(read_frame_header(frames).stored);
  EXPECT_EQ(frames.size(), 400000 + kFrameHeaderBytes);
  EXPECT_EQ(decode(frames), bytes_of(noise));
}

TEST(Blocks, TheStoredSampleOpensAndDamageToItIsAnError) {
  std::ifstream file(SLUICE_SAMPLE_BLOCKS, std::ios::binary);
  const Buffer stored = bytes_of(std::vector<char>(std::istreambuf_iterator<char>(file), {}));
  Bytes rest = stored;
  for (const auto& [coding, message] : block_messages()) {
    const Header header = parse_header(rest);
    const Buffer frame(rest.data(), rest.data() + header.frame_bytes);
    rest = rest.subspan(frame.size());
    EXPECT_EQ(header.codec, Codec::multilevel);
    EXPECT_EQ(header.nested, rest.empty());
    EXPECT_LE(largest_error(coding.type, message, decode(frame), coding.mode.pwrel), header.bound);
    EXPECT_NEAR(header.pwrel, coding.mode.pwrel, 1e-9);
    for (size_t at = 0; at < frame.size(); at += at < 64 ? 1 : 37) {
      Buffer damaged = frame;
      damaged[at] ^= std::byte{1};
      ASSERT_TRUE(is_refused(damaged, message.size())) << at;
    }
  }
}

TEST(Blocks, NestOnlyOnce) {
  const auto [coding, message] = block_messages().front();
  const Buffer inner = encode(coding, message).frames;
  Buffer outer(kFrameHeaderBytes);
  outer.insert(outer.end(), inner.begin(), inner.end());
  Header header = parse_header(inner);
  header.nested = true;
  seal_frame(header, inner.size(), outer);
  EXPECT_TRUE(is_refused(outer, message.size()));
}

}  // namespace
}  // namespace sluice::test
