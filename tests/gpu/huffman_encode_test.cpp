// The plugin's huffman encoder against the CPU's.
#include <gtest/gtest.h>

#include <set>

#include "engine/device.h"
#include "engine/huffman/format.h"
#include "engine/run_encoder.h"
#include "tests/engine/messages.h"
#include "tests/gpu/support.h"

namespace sluice::test::huffman_encoding {
namespace {

void expect_same(const Encoded& actual, const Encoded& expected) {
  EXPECT_TRUE(actual.frames == expected.frames)
      << "first different at "
      << std::ranges::mismatch(actual.frames, expected.frames).in1 - actual.frames.begin();
  EXPECT_EQ(actual.totals.frame_bytes, expected.totals.frame_bytes);
  EXPECT_EQ(actual.totals.largest_bound, expected.totals.largest_bound);
}

// From device memory, `run` chunks at a time.
Encoded encode_on(DeviceKind device, Coding coding, Bytes message, size_t run = SIZE_MAX) {
  extend_range(coding.range, message, coding.type, coding.fill);
  coding.device = device;
  const CudaBuffer values(message.size(), CudaBuffer::Kind::device);
  const CudaBuffer frames(frames_capacity(message.size()), CudaBuffer::Kind::device);
  copy_buffer(message, values.bytes());
  BufferEncoder encoder(coding, values.bytes());
  size_t used = 0;
  while (encoder.bytes_left() != 0) used += encoder.encode(frames.bytes().subspan(used), run);
  Encoded made{Buffer(used), encoder.totals()};
  copy_buffer(frames.bytes().first(used), made.frames);
  return made;
}

// Returns the frames.
Buffer expect_as_on_cpu(Coding coding, const Buffer& message, size_t run = SIZE_MAX) {
  coding.codec = Codec::huffman;
  const Encoded made = encode_on(DeviceKind::cuda, coding, message, run);
  expect_same(made, encode(coding, message));
  EXPECT_EQ(made.totals.offloaded[DeviceKind::cuda], message.size());
  return made.frames;
}

// What lies around the tiles of each frame; empty for one that is stored.
struct Envelope {
  std::set<uint16_t> distances;
  bool free_step = false;
  bool carries = false;
};

std::vector<Envelope> envelopes_of(Bytes frames) {
  std::vector<Envelope> all;
  while (!frames.empty()) {
    const FrameInfo info = read_frame_header(frames);
    const Bytes payload = frames.first(info.frame_bytes).subspan(kFrameHeaderBytes);
    frames = frames.subspan(info.frame_bytes);
    Envelope& envelope = all.emplace_back();
    if (info.stored) continue;
    const auto head = static_cast<unsigned>(payload[0]);
    for (size_t k = 0; k < (head & huffman::kDistancesMask); ++k) {
      envelope.distances.insert(load<uint16_t>(&payload[1 + 2 * k]));
    }
    envelope.free_step = (head & huffman::kStepFlag) != 0;
    envelope.carries = (head & huffman::kCarriedFlag) != 0;
  }
  return all;
}

Buffer random_values(Random& random, Type type, size_t count) {
  if (type == Type::f64) return bytes_of(random_field<double>(random, count));
  const std::vector<float> values = random_field<float>(random, count);
  return is_half(type) ? bytes_of(halves_of(type, values)) : bytes_of(values);
}

Mode random_mode(Random& random) {
  const auto tenth = [&](int most) { return std::pow(10.0, -static_cast<int>(random() % most)); };
  const uint64_t kind = random() % 8;
  if (kind < 3) return {.abs = 30 * tenth(12)};
  if (kind < 5) return {.rel = tenth(9) / 10};
  return kind == 5 ? Mode{.pwrel = tenth(9) / 10} : Mode{};
}

void expect_random_messages(int count, size_t most_bytes) {
  constexpr std::array kTypes{Type::f32, Type::f64,   Type::f32, Type::f64,
                              Type::f16, Type::bytes, Type::bf16};
  for (int seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed + most_bytes);
    Coding coding{.type = kTypes[seed % kTypes.size()], .mode = random_mode(random)};
    const size_t elements = 2 + random() % (most_bytes / (coding.type == Type::f64 ? 8 : 4));
    Buffer message = random_values(random, coding.type, elements);
    if (random() % 4 == 0) message.resize(message.size() - random() % 4);
    if (random() % 4 == 0) coding.fill = {false, 2, {7.5, random() % 2 == 0 ? 999 : -0.0}};
    if (random() % 4 == 0) coding.shape = {elements, 1 + random() % 20, 150, 1 + random() % 2};
    if (random() % 4 == 0) coding.fields = static_cast<int>(1 + random() % 16);
    coding.binary_step = random() % 8 == 0;
    coding.checksum = random() % 2 == 0;
    expect_as_on_cpu(coding, message);
  }
}

TEST(GpuHuffmanEncoder, CodesTinyMessages) { expect_random_messages(rounds(28), 300); }
TEST(GpuHuffmanEncoder, CodesAFewTiles) { expect_random_messages(rounds(70), 30'000); }
TEST(GpuHuffmanEncoder, CodesAFewChunks) { expect_random_messages(rounds(7), 4 * kChunkBytes); }

TEST(GpuHuffmanEncoder, FindsTheThirdAxisOrTakesTheShape) {
  constexpr size_t kRow = 150;
  constexpr size_t kPlane = 12 * kRow;
  Random random(1);
  std::vector<float> values = terrain<float>(50 * kPlane);
  std::array<float, kPlane> relief{};
  for (float& height : relief) height = static_cast<float>(random() % 1000) / 300;
  for (size_t i = 0; i < values.size(); ++i) values[i] += relief[i % kPlane];
  for (const std::vector<uint64_t>& shape : {std::vector<uint64_t>{}, {50, 12, kRow}}) {
    const Coding coding{.type = Type::f32, .mode = {.abs = 0.1}, .shape = shape};
    const Buffer frames = expect_as_on_cpu(coding, bytes_of(values));
    EXPECT_LT(frames.size(), values.size() / 2);
    for (const Envelope& envelope : envelopes_of(frames)) {
      EXPECT_TRUE(envelope.free_step);
      EXPECT_TRUE(envelope.distances.contains(kPlane));
    }
  }
}

// A walk whose steps suit no book of the dictionary, with one letter for each chunk: a digit for
// the size of the steps, `n` for noise, and `0` for none.
Buffer odd_walk(std::string_view chunks) {
  Random random(2);
  std::vector<double> values;
  double here = 0;
  for (const char kind : chunks) {
    for (size_t i = 0; i < kChunkBytes / 8; ++i) {
      const uint64_t bits = random();
      if (kind > '0' && kind <= '9') here += bits % 4 == 0 ? -(3 << (kind - '0')) - 1 : 1;
      values.push_back(kind == 'n' ? std::bit_cast<double>(bits) : kind == '0' ? 0 : here);
    }
  }
  return bytes_of(values);
}

const Coding kWalk{.type = Type::f64, .codec = Codec::huffman};

TEST(GpuHuffmanEncoder, BuildsKeepsAndForgetsBooksInAnyRuns) {
  std::string chunks(131, '0');
  for (const size_t i : {0, 1, 2, 15, 16, 17, 18, 33, 127, 129}) chunks[i] = '5';
  for (const size_t i : {48, 49, 50, 112, 113, 114}) chunks[i] = '8';
  for (const size_t i : {32, 34, 128, 130}) chunks[i] = 'n';
  chunks[127] = chunks[129] = '8';
  const Buffer message = odd_walk(chunks);
  const std::vector<Envelope> envelopes = envelopes_of(expect_as_on_cpu(kWalk, message));
  for (const size_t i : {0, 15, 17, 33, 49, 127}) EXPECT_TRUE(envelopes[i].carries) << i;
  EXPECT_FALSE(envelopes[129].carries);
  expect_as_on_cpu(kWalk, Buffer(message.begin(), message.begin() + 35 * kChunkBytes), 3);
}

TEST(GpuHuffmanEncoder, ReportsTheLargestBoundOfAnyFrame) {
  std::vector<float> values = terrain<float>(kChunkBytes / 4 + 5000);
  for (size_t i = kChunkBytes / 4; i < values.size(); ++i) values[i] /= 1024;
  for (const Codec codec : kCodecs) {
    const Coding coding{.type = Type::f32, .mode = {.pwrel = 1e-3}, .codec = codec};
    const Encoded made = encode_on(DeviceKind::cuda, coding, bytes_of(values));
    const FrameInfo first = read_frame_header(made.frames);
    EXPECT_LT(read_frame_header(Bytes(made.frames).subspan(first.frame_bytes)).bound, first.bound);
    EXPECT_EQ(made.totals.largest_bound, first.bound);
  }
}

TEST(GpuHuffmanEncoder, IsNotChosenByAuto) {
  const Buffer message = odd_walk("5");
  const Encoded made = encode_on(DeviceKind::automatic, kWalk, message);
  expect_same(made, encode(kWalk, message));
  EXPECT_EQ(made.totals.offloaded[DeviceKind::cuda], 0U);
}

TEST(GpuHuffmanEncoder, HandsOverToTheCpu) {
  if (emulated() == nullptr) GTEST_SKIP() << "only the emulated GPU can be made to fail";
  const Buffer message = odd_walk("555");
  emulated()->launches_left = 6;
  const Encoded made = encode_on(DeviceKind::cuda, kWalk, message, 1);
  emulated()->launches_left = -1;
  expect_same(made, encode(kWalk, message));
  EXPECT_EQ(made.totals.offloaded[DeviceKind::cuda], kChunkBytes);
}

TEST(GpuHuffmanEncoder, GivesFramesOneByOneAlsoAfterAFailure) {
  const Buffer message = odd_walk(std::string(48, '0') + "505" + std::string(13, '0') + "n5");
  Coding coding = kWalk;
  coding.device = DeviceKind::cuda;
  ASSERT_TRUE(RunEncoder::suits(coding, message.size()));
  RunEncoder encoder(coding, message.size(), [&](uint64_t at, MutableBytes scratch) {
    return Bytes(message).subspan(at, scratch.size());
  });
  Buffer frames;
  while (encoder.totals().raw_bytes < message.size()) {
    const Bytes frame = encoder.next();
    frames.insert(frames.end(), frame.begin(), frame.end());
    if (emulated() != nullptr) emulated()->launches_left = 0;
  }
  if (emulated() != nullptr) emulated()->launches_left = -1;
  expect_same({frames, encoder.totals()}, encode(kWalk, message));
  EXPECT_EQ(encoder.totals().offloaded[DeviceKind::cuda],
            (emulated() != nullptr ? 64 : 66) * kChunkBytes);
}

}  // namespace
}  // namespace sluice::test::huffman_encoding
