// The engine on the simulated RTL. Here the device `fpga` is failing_card.cpp.
#include <gtest/gtest.h>

#include "config/settings.h"
#include "engine/buffers.h"
#include "engine/fpga/device.h"
#include "engine/frame_stream.h"
#include "tests/engine/messages.h"

namespace sluice::test {
namespace {

constexpr DeviceKind kSim = DeviceKind::fpga_sim;
constexpr Mode kBound{.abs = 1.0 / 64};

Encoded stream(Coding coding, DeviceKind device, Bytes message) {
  coding.device = device;
  FrameWriter writer(
      coding, message.size(),
      [&](uint64_t at, MutableBytes scratch) {
        std::ranges::copy(message.subspan(at, scratch.size()), scratch.data());
        return Bytes(scratch);
      },
      nullptr);
  Buffer frames;
  while (const size_t bytes = writer.next_chunk_bytes()) {
    Buffer scratch(bytes);
    Buffer frame(frame_capacity(bytes));
    frame.resize(writer.encode(writer.fetch(scratch), frame));
    frames.insert(frames.end(), frame.begin(), frame.end());
  }
  return {frames, writer.totals()};
}

// Returns the raw bytes that the device coded.
uint64_t expect_cpu_frames(const Coding& coding, Bytes message, DeviceKind device = kSim) {
  const Encoded made = stream(coding, device, message);
  EXPECT_TRUE(made.frames == encode(coding, message).frames);
  EXPECT_LT(made.frames.size(), message.size());
  return made.totals.offloaded[device];
}

TEST(FpgaDevice, GivesTheCpusFramesWithChunksInFlight) {
  const Buffer message = bytes_of(terrain<float>(kChunkBytes / 4 + 2001));
  for (const Codec codec : kCodecs) {
    const Coding coding{.type = Type::f32, .mode = kBound, .codec = codec, .checksum = true};
    EXPECT_EQ(expect_cpu_frames(coding, message), message.size());
  }
  EXPECT_GE(FpgaDevice::work().encode_cycles, 2 * message.size() / 64);
}

TEST(FpgaDevice, KeepsToARatioAsTheCpuDoes) {
  const Buffer message = bytes_of(terrain<double>(2500));
  for (const Codec codec : kCodecs) {
    const Coding coding{.type = Type::f64, .mode = {.ratio = 9}, .codec = codec};
    EXPECT_EQ(expect_cpu_frames(coding, message), message.size());
  }
}

TEST(FpgaDevice, TriesAWiderMappingForValuesThatTheSampleMissed) {
  std::vector<float> values = terrain<float>(4096);
  // Too large for the grid, and before the first run that the planner samples.
  for (size_t i = 0; i < 200; ++i) values[i] = 3e12F + 1e6F * static_cast<float>(i);
  const Buffer message = bytes_of(values);
  const uint64_t before = FpgaDevice::work().encoded_bytes;
  expect_cpu_frames({.type = Type::f32, .mode = kBound}, message);
  // The grid, then the bits, and the grid again since it was the shorter.
  EXPECT_EQ(FpgaDevice::work().encoded_bytes - before, 3 * message.size());
}

TEST(FpgaDevice, RoundsHuffmanToAPowerOfTwo) {
  const Coding coding{.type = Type::f32, .mode = {.abs = 0.03}, .codec = Codec::huffman};
  const Encoded made = stream(coding, kSim, bytes_of(terrain<float>(2000)));
  EXPECT_EQ(made.totals.device(), kSim);
  EXPECT_EQ(made.totals.largest_bound, 1.0 / 64);
}

TEST(FpgaDevice, LeavesToTheCpuWhatTheRtlLacks) {
  const std::vector<float> values = terrain<float>(3000);
  Buffer odd = bytes_of(values);
  odd.pop_back();
  EXPECT_EQ(expect_cpu_frames({}, odd), 0);
  EXPECT_EQ(expect_cpu_frames({Type::f32, {.pwrel = 0.01}}, bytes_of(values)), 0);
  EXPECT_EQ(expect_cpu_frames({Type::f16, kBound}, bytes_of(halves_of(Type::f16, values))), 0);
  EXPECT_EQ(expect_cpu_frames({Type::f64}, bytes_of(terrain<double>(3000))), 0);
}

// More frames than two runs hold; every third is huffman.
Buffer mixed_frames(size_t count) {
  Buffer frames;
  for (size_t i = 0; i < count; ++i) {
    const Coding coding{Type::f32, kBound, {}, i % 3 == 2 ? Codec::huffman : Codec::pack};
    const Buffer frame = encode(coding, bytes_of(terrain<float>(300, i))).frames;
    frames.insert(frames.end(), frame.begin(), frame.end());
  }
  return frames;
}

uint64_t expect_cpu_values(Bytes frames, DeviceKind device) {
  const Buffer expected = decode(frames);
  Buffer values(expected.size());
  FrameReader reader(device);
  for (MutableBytes rest = values; !rest.empty();) {
    const FrameInfo info = reader.decode(frames, rest);
    frames = frames.subspan(info.frame_bytes);
    rest = rest.subspan(info.raw_bytes);
  }
  reader.flush();
  EXPECT_TRUE(values == expected);
  return reader.offloaded()[device];
}

TEST(FpgaDevice, DecodesPackAndLeavesHuffman) {
  EXPECT_EQ(expect_cpu_values(mixed_frames(21), kSim), 14 * 1200);
}

TEST(FpgaDevice, WritesFramesInTheirOrder) {
  const Buffer frames = mixed_frames(3);
  Buffer values(1200);
  FrameReader reader(kSim);
  for (Bytes rest = frames; !rest.empty();) {
    rest = rest.subspan(reader.decode(rest, values).frame_bytes);
  }
  reader.flush();
  EXPECT_TRUE(std::ranges::equal(values, Bytes(decode(frames)).last(1200)));
}

TEST(FpgaDevice, NamesDamageAndGoesOn) {
  Buffer frame = mixed_frames(1);
  Buffer values(1200);
  frame[kFrameHeaderBytes + 1] ^= std::byte{0x40};  // the first tile's length
  EXPECT_THROW(decode_buffer(frame, values, kSim), Error);
  EXPECT_EQ(decode_buffer(mixed_frames(1), values, kSim), kSim);
}

TEST(FpgaDevice, IsNeverChosenAndSaysWhyItIsAbsent) {
  EXPECT_EQ(find_device(DeviceKind::automatic).kind(), DeviceKind::cpu);
  try {
    find_device(DeviceKind::fpga);
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "fpga cannot be used: there is no card");
  }
}

// A card fails for the whole process, so each case gets its own.
template <class Work>
void expect_one_warning(const char* fault, Work work) {
  const auto run = [&] {
    Settings settings;
    settings.xclbin = fault;
    FpgaDevice::configure(settings);
    work();
    std::_Exit(testing::Test::HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "^sluice: warning: [^\n]*the CPU takes over\n$");
}

TEST(FpgaDeathTest, TheCpuTakesOverInMidMessage) {
  const Buffer message = bytes_of(terrain<float>(20 * kChunkBytes / 4));
  expect_one_warning("late", [&] {
    const Coding coding{.type = Type::f32, .mode = kBound, .codec = Codec::huffman};
    EXPECT_EQ(expect_cpu_frames(coding, message, DeviceKind::fpga), kChunkBytes);
  });
  expect_one_warning(
      "late", [] { EXPECT_EQ(expect_cpu_values(mixed_frames(21), DeviceKind::fpga), 6 * 1200); });
}

TEST(FpgaDeathTest, AGarbledFrameIsNotPassedOn) {
  const Buffer message = bytes_of(terrain<float>(1000));
  expect_one_warning("garbled", [&] {
    EXPECT_EQ(expect_cpu_frames({Type::f32, kBound}, message, DeviceKind::fpga), message.size());
    EXPECT_EQ(expect_cpu_frames({Type::f32, kBound}, message, DeviceKind::fpga), 0);
  });
}

}  // namespace
}  // namespace sluice::test
