// The plugin's multilevel codec against the CPU's.
#include <gtest/gtest.h>

#include <deque>

#include "engine/buffers.h"
#include "engine/crc.h"
#include "engine/cuda.h"
#include "engine/device.h"
#include "engine/header.h"
#include "engine/multilevel/codec.h"
#include "engine/multilevel/for_gpu.h"
#include "engine/multilevel/head.h"
#include "tests/engine/messages.h"
#include "tests/gpu/support.h"

namespace sluice::test::multilevel_coding {
namespace {

using multilevel::Bounds;
using Shape = std::vector<uint64_t>;

constexpr size_t kCrcAt = kFrameHeaderBytes - sizeof(uint32_t);

struct Block {
  Buffer values;
  Shape shape;
};

// With a header of zeros, but for the checksum. Empty if the codec does not suit the block.
Buffer frame_on_cpu(Type type, const Bounds& bounds, const Block& block) {
  const auto plan = multilevel::make_plan(type, block.values, block.shape, bounds);
  Buffer frame(2 * block.values.size() + 16384);
  const size_t length = multilevel::encode(type, plan, bounds, block.values,
                                           MutableBytes(frame).subspan(kFrameHeaderBytes), 1);
  if (length == 0) return {};
  frame.resize(round_up(kFrameHeaderBytes + length, kFrameAlignment));
  const uint32_t start = extend_crc(~0U, Bytes(frame).first(kCrcAt));
  put(&frame[kCrcAt], ~extend_crc(start, Bytes(frame).subspan(kFrameHeaderBytes)));
  return frame;
}

std::vector<Buffer> frames_on_gpu(Type type, const Bounds& bounds, std::span<const Block> blocks,
                                  size_t skew) {
  const multilevel::GpuCodec& codec = cuda_plugin().multilevel();
  std::deque<OnDevice> values;
  std::deque<OnDevice> frames;
  std::vector<Source> sources;
  for (const Block& block : blocks) {
    sources.push_back(values.emplace_back(block.values, skew).source());
  }
  const auto plan = [&](size_t i) {
    return multilevel::make_plan(type, blocks[i].values.size() / width_of(type), blocks[i].shape,
                                 bounds, [&](auto positions, MutableBytes found) {
                                   codec.gather({sources[i], type}, positions, found);
                                 });
  };
  const auto slot = [&](size_t /*block*/, size_t length) {
    const size_t bytes = length == 0 ? 0 : round_up(kFrameHeaderBytes + length, kFrameAlignment);
    return multilevel::GpuSlot{frames.emplace_back(Buffer(bytes, std::byte{7}), skew).target()};
  };
  codec.encode({type, bounds, true, sources, plan, slot}, {});
  std::vector<Buffer> fetched(frames.size());
  std::ranges::transform(frames, fetched.begin(), &OnDevice::fetch);
  return fetched;
}

struct Decoded {
  Buffer values;
  size_t used = 0;

  bool operator==(const Decoded&) const = default;
};

std::optional<Decoded> decode_on_cpu(Type type, Bytes frame, size_t bytes) {
  Decoded decoded{Buffer(bytes)};
  try {
    decoded.used = multilevel::decode(type, frame.subspan(kFrameHeaderBytes), decoded.values, 1);
  } catch (const Error&) {
    return std::nullopt;
  }
  return decoded;
}

// Empty if the GPU refuses.
std::vector<Decoded> decode_on_gpu(Type type, std::span<const Buffer> frames,
                                   std::span<const size_t> sizes, bool checksum, size_t skew = 0) {
  std::deque<OnDevice> inputs;
  std::deque<OnDevice> outputs;
  std::vector<multilevel::GpuFrame> jobs;
  jobs.reserve(frames.size());
  for (size_t i = 0; i < frames.size(); ++i) {
    jobs.push_back({inputs.emplace_back(frames[i], skew).source(),
                    outputs.emplace_back(Buffer(sizes[i]), skew).target(), checksum});
  }
  std::vector<Decoded> decoded;
  if (!cuda_plugin().multilevel().decode(type, jobs, {})) return decoded;
  for (size_t i = 0; i < jobs.size(); ++i) decoded.push_back({outputs[i].fetch(), jobs[i].used});
  return decoded;
}

// Returns the frames of the blocks that suit the codec.
std::vector<Buffer> expect_as_on_cpu(Type type, const Bounds& bounds, std::span<const Block> blocks,
                                     size_t skew = 0) {
  const std::vector<Buffer> made = frames_on_gpu(type, bounds, blocks, skew);
  std::vector<Buffer> frames;
  std::vector<size_t> sizes;
  for (size_t i = 0; i < blocks.size(); ++i) {
    const Buffer expected = frame_on_cpu(type, bounds, blocks[i]);
    EXPECT_TRUE(made.at(i) == expected) << "block " << i;
    if (expected.empty()) continue;
    frames.push_back(expected);
    sizes.push_back(blocks[i].values.size());
  }
  const std::vector<Decoded> decoded = decode_on_gpu(type, frames, sizes, true, skew);
  EXPECT_EQ(decoded.size(), frames.size());
  for (size_t i = 0; i < decoded.size(); ++i) {
    EXPECT_TRUE(decoded[i] == decode_on_cpu(type, frames[i], sizes[i])) << "frame " << i;
  }
  return frames;
}

multilevel::Head head_of(Type type, Bytes frame, size_t count) {
  multilevel::PayloadReader reader(frame.subspan(kFrameHeaderBytes));
  return multilevel::Head::read(type, count, reader);
}

// Smooth, with land and a few values that only a patch can keep.
template <class Real>
Block ocean(const Shape& shape, size_t count) {
  std::vector<Real> values(count);
  for (size_t i = 0; i < count; ++i) {
    const auto x = static_cast<double>(i % shape[2]);
    const size_t row = i / shape[2];
    const size_t plane = row / shape[1];
    const auto y = static_cast<double>(row % shape[1]);
    const auto z = static_cast<double>(plane);
    const double depth = std::sin(x / 2) * std::cos(y / 3) + std::sin((y + z + x) / 4);
    values[i] = static_cast<Real>(depth > 1.7 ? -9999 : 20 + depth);
    if (i % 997 == 0) values[i] = static_cast<Real>(1e25 * static_cast<double>(i + 1));
  }
  return {bytes_of(values), shape};
}

template <class Real>
void expect_random_blocks_as_on_cpu(Random& random) {
  std::vector<Block> blocks(1 + random() % 5);
  for (Block& block : blocks) {
    block.values = bytes_of(random_field<Real>(random, 1 + random() % (4U << random() % 11)));
    block.values.resize(block.values.size() + random() % 2 * (random() % sizeof(Real)));
    for (size_t axes = random() % 4; axes > 0; --axes) {
      block.shape.push_back(random() % 4 == 0 ? 150 : 1 + random() % 40);
    }
  }
  const auto tolerance = [&] { return std::ldexp(1.3, -static_cast<int>(random() % 24)); };
  const uint64_t kind = random() % 4;
  const Bounds bounds{kind == 0 ? 0 : tolerance(), kind < 2 ? tolerance() : 0};
  expect_as_on_cpu(kTypeOf<Real>, bounds, blocks, random() % 4 == 0 ? random() % 16 : 0);
}

TEST(GpuMultilevel, RandomBlocksAreTheCpus) {
  Random random(1);
  for (int round = 0; round < rounds(20) && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    expect_random_blocks_as_on_cpu<float>(random);
    expect_random_blocks_as_on_cpu<double>(random);
  }
}

TEST(GpuMultilevel, AFieldWithMarksAndPatchesFillsSeveralSegments) {
  constexpr size_t kCount = 70001;
  const std::array blocks{ocean<float>({30, 45, 53}, kCount)};
  const Buffer frame = expect_as_on_cpu(Type::f32, {.absolute = 1e-3}, blocks).at(0);
  const multilevel::Head head = head_of(Type::f32, frame, kCount);
  EXPECT_LT(frame.size(), kCount * sizeof(float) / 4);
  EXPECT_GT(head.patches, 50);
  EXPECT_NE(head.plan.marks[1], 0);
  EXPECT_GT(multilevel::Segments(kCount, head.lane_length).count, 1);
  EXPECT_TRUE(std::ranges::any_of(head.plan.passes, &multilevel::Pass::across_weight));
}

TEST(GpuMultilevel, WideCodesMakeAFrameOfSeveralChecksumSpans) {
  const std::array blocks{Block{bytes_of(terrain<double>(90000)), {}}};
  const Buffer frame = expect_as_on_cpu(Type::f64, {.absolute = 2e-7}, blocks).at(0);
  EXPECT_GT(frame.size(), kChunkBytes);
}

TEST(GpuMultilevel, AFewBatchesOfTinyBlocksAndOneThatDoesNotSuit) {
  std::vector<Block> blocks;
  for (size_t count = 1; count < 20; ++count) blocks.push_back(ocean<double>({9, 2, 3}, count));
  std::vector<double> huge(300);
  for (size_t i = 0; i < huge.size(); ++i) huge[i] = 1e30 * static_cast<double>(i);
  blocks[7] = {bytes_of(huge), {}};
  EXPECT_EQ(expect_as_on_cpu(Type::f64, {.absolute = 1e-3}, blocks).size(), blocks.size() - 1);
}

TEST(GpuMultilevel, AFewDamagedFramesAreRefusedAsOnTheCpu) {
  const std::array blocks{ocean<float>({3, 11, 37}, 1200)};
  const std::array sizes{blocks[0].values.size()};
  const Buffer sound = expect_as_on_cpu(Type::f32, {.absolute = 1e-3}, blocks).at(0);
  Random random(2);
  int refused = 0;
  for (int round = 0; round < rounds(100); ++round) {
    SCOPED_TRACE(round);
    std::array frames{sound};
    const size_t payload = sound.size() - kFrameHeaderBytes;
    const std::array places{random() % payload, random() % 100, payload - 1 - random() % 32};
    frames[0][kFrameHeaderBytes + places[round % 3]] ^= std::byte{1} << random() % 8;
    if (round % 10 == 0) frames[0].resize(kFrameHeaderBytes + random() % (payload / 16) * 16);
    EXPECT_TRUE(decode_on_gpu(Type::f32, frames, sizes, true).empty());
    const std::vector<Decoded> decoded = decode_on_gpu(Type::f32, frames, sizes, false);
    ASSERT_EQ(decoded.empty(), !decode_on_cpu(Type::f32, frames[0], sizes[0]));
    refused += decoded.empty() ? 1 : 0;
  }
  EXPECT_GT(refused, rounds(30));
}

// Five blocks, of which the third has only values that must keep their bits.
struct Message {
  Buffer values;
  Coding coding{.type = Type::f64, .mode = {.abs = 1e-4}, .codec = Codec::multilevel};

  Message() {
    std::vector<double> field(size_t{5} << 17);
    for (size_t i = 0; i < field.size(); ++i) {
      const size_t row = i / 512;
      field[i] =
          std::sin(static_cast<double>(i % 512) / 9) * std::cos(static_cast<double>(row) / 7);
      if (i >> 17 == 2) field[i] = 1e30 * static_cast<double>(i);
    }
    values = bytes_of(field);
    coding.shape = {1280, 512};
    coding.checksum = true;
    coding.largest_chunk = size_t{1} << 20;
    coding.threads = 2;
  }

  [[nodiscard]] Encoded encode_on(DeviceKind device) const {
    Coding asked = coding;
    asked.device = device;
    const OnDevice from(values);
    const OnDevice to{Buffer(frames_capacity(values.size()))};
    BufferEncoder encoder(asked, from.source().bytes);
    const size_t bytes = encoder.encode(to.target().bytes);
    Encoded made{to.fetch(), encoder.totals()};
    made.frames.resize(bytes);
    return made;
  }
};

TEST(GpuMultilevel, AMessageGoesThroughTheGpuButForABlockThatDoesNotSuit) {
  const Message message;
  const Encoded expected = message.encode_on(DeviceKind::cpu);
  const Encoded made = message.encode_on(DeviceKind::cuda);
  EXPECT_TRUE(made.frames == expected.frames);
  EXPECT_EQ(made.totals.largest_bound, expected.totals.largest_bound);
  EXPECT_EQ(made.totals.offloaded[DeviceKind::cuda], message.values.size() / 5 * 4);

  const OnDevice decoded{Buffer(message.values.size())};
  EXPECT_EQ(
      decode_buffer(OnDevice(made.frames).source().bytes, decoded.target().bytes, DeviceKind::cuda),
      DeviceKind::cuda);
  EXPECT_TRUE(decoded.fetch() == decode(expected.frames));

  Buffer damaged(made.frames.data(),
                 made.frames.data() + read_frame_header(made.frames).frame_bytes);
  damaged[damaged.size() / 2] ^= std::byte{1};
  Buffer block(message.coding.largest_chunk);
  EXPECT_THROW(decode_buffer(damaged, block, DeviceKind::cuda), Error);
}

TEST(GpuMultilevel, TheCpuTakesOverWhenALaunchFails) {
  if (emulated() == nullptr) GTEST_SKIP() << "only the emulated GPU fails when asked to";
  Message message;
  message.values.resize(message.coding.largest_chunk / 2);
  message.coding.shape = {128, 512};
  const Encoded expected = message.encode_on(DeviceKind::cpu);
  emulated()->launches_left = 5;
  const Encoded made = message.encode_on(DeviceKind::cuda);
  Buffer decoded(message.values.size());
  emulated()->launches_left = 5;
  EXPECT_EQ(decode_buffer(made.frames, decoded, DeviceKind::cuda), DeviceKind::cpu);
  emulated()->launches_left = -1;
  EXPECT_TRUE(made.frames == expected.frames);
  EXPECT_EQ(made.totals.offloaded[DeviceKind::cuda], 0);
  EXPECT_TRUE(decoded == decode(expected.frames));
}

}  // namespace
}  // namespace sluice::test::multilevel_coding
