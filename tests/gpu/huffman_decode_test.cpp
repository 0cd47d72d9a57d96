// The GPU's huffman decoder against the CPU's.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "engine/buffers.h"
#include "engine/device.h"
#include "engine/header.h"
#include "engine/huffman/layout.h"
#include "io/writer.h"
#include "tests/engine/huffman_samples.h"
#include "tests/gpu/support.h"
#include "tests/io/support.h"

namespace sluice::test {
namespace {

constexpr size_t kChecksumAt = 5;
constexpr size_t kLengthAt = 12;
constexpr size_t kCrcAt = 28;

struct DecodeRoute {
  bool frames_on_device = true;
  bool values_on_device = true;
  DeviceKind device = DeviceKind::cuda;
};

struct Decoded {
  DeviceKind device;
  Buffer values;
};

// Nothing if the frames are damaged.
std::optional<Decoded> decode_by(DecodeRoute route, Bytes frames, size_t bytes) {
  const auto kind = [](bool on_device) {
    return on_device ? CudaBuffer::Kind::device : CudaBuffer::Kind::pinned;
  };
  const CudaBuffer in(frames.size(), kind(route.frames_on_device));
  const CudaBuffer out(bytes, kind(route.values_on_device));
  copy_buffer(frames, in.bytes());
  try {
    Decoded decoded{decode_buffer(in.bytes(), out.bytes(), route.device), Buffer(bytes)};
    copy_buffer(out.bytes(), decoded.values);
    return decoded;
  } catch (const Error& error) {
    EXPECT_NE(error.cause(), Cause::device) << error.what();
    return std::nullopt;
  }
}

void expect_as_on_cpu(Bytes frames, DecodeRoute route = {},
                      DeviceKind expected = DeviceKind::cuda) {
  const Buffer values = decode(frames);
  const auto decoded = decode_by(route, frames, values.size());
  ASSERT_TRUE(decoded);
  EXPECT_EQ(decoded->device, expected);
  EXPECT_TRUE(decoded->values == values);
}

bool is_huffman(Bytes frame) {
  const FrameInfo info = read_frame_header(frame);
  return info.codec == Codec::huffman && !info.stored;
}

// From beside the program, which may have been built on another machine.
std::vector<Buffer> stored_frames() {
  const auto path = std::filesystem::canonical("/proc/self/exe").replace_filename("huffman-v1.bin");
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  const Buffer all = bytes_of(std::vector<char>(std::istreambuf_iterator<char>(file), {}));
  std::vector<Buffer> frames;
  for (Bytes rest = all; !rest.empty(); rest = rest.subspan(read_frame_header(rest).frame_bytes)) {
    frames.emplace_back(rest.data(), rest.data() + read_frame_header(rest).frame_bytes);
  }
  return frames;
}

TEST(GpuHuffmanDecoder, OpensTheStoredSample) {
  const std::vector<Buffer> frames = stored_frames();
  EXPECT_EQ(frames.size(), huffman_samples().size());
  for (const Buffer& frame : frames) {
    EXPECT_TRUE(is_huffman(frame));
    expect_as_on_cpu(frame);
  }
}

template <class Real>
Buffer random_frames(Random& random, size_t most_bytes) {
  Buffer message = bytes_of(random_field<Real>(random, 1 + random() % (most_bytes / sizeof(Real))));
  Coding coding = huffman_coding(kTypeOf<Real>, 0);
  if (random() % 4 != 0) coding.mode.abs = std::ldexp(1.3, 4 - static_cast<int>(random() % 40));
  if (random() % 4 == 0) coding.mode.pwrel = std::pow(10.0, -1 - static_cast<int>(random() % 9));
  if (random() % 4 == 0) coding.fill = {false, 2, {7.5, 999}};
  if (random() % 4 == 0) message.resize(message.size() - random() % 4);
  return encode(coding, message).frames;
}

TEST(GpuHuffmanDecoder, DecodesRandomFields) {
  int coded = 0;
  for (int seed = 0; seed < 120 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const size_t most_bytes = seed < 20 ? 2 * kChunkBytes : 20'000;
    const Buffer frames = seed % 2 == 0 ? random_frames<float>(random, most_bytes)
                                        : random_frames<double>(random, most_bytes);
    coded += is_huffman(frames) ? 1 : 0;
    expect_as_on_cpu(frames);
  }
  EXPECT_GT(coded, 80);
}

TEST(GpuHuffmanDecoder, DecodesWholeChunksOfHalves) {
  std::vector<float> values = terrain<float>(kChunkBytes / 2 + 5001);
  for (size_t i = 77; i < values.size(); i += 900) values[i] = i % 7 == 0 ? -0.0F : HUGE_VALF;
  for (const Type type : {Type::f16, Type::bf16}) {
    for (const Mode mode : {Mode{}, Mode{.abs = 0.5}, Mode{.pwrel = 0.05}}) {
      const Coding coding{.type = type, .mode = mode, .codec = Codec::huffman};
      const Buffer frames = encode(coding, bytes_of(halves_of(type, values))).frames;
      EXPECT_TRUE(is_huffman(frames));
      expect_as_on_cpu(frames);
    }
  }
}

// A frame without a checksum stays sound whatever its distances are.
Buffer with_distances(Bytes frame, const std::vector<uint16_t>& distances) {
  const Header header = parse_header(frame);
  const Bytes payload = frame.subspan(kFrameHeaderBytes);
  const auto old = huffman::read_layout(header.pack.mapping, header.raw_bytes, payload);
  Buffer made(frame.data(), payload.data() + 1);
  made.back() ^= static_cast<std::byte>(old.predictor.count ^ distances.size());
  std::ranges::copy(std::as_bytes(std::span(distances)), std::back_inserter(made));
  made.insert(made.end(), &payload[1 + 2 * old.predictor.count], old.tail.data() + old.tail.size());
  made.resize(round_up(made.size(), kFrameAlignment));
  put(&made[kLengthAt], static_cast<uint32_t>(made.size()));
  return made;
}

TEST(GpuHuffmanDecoder, SumsAlongAnyDistances) {
  constexpr std::array<uint16_t, 16> kDistances{
      1, 2, 3, 31, 33, 64, 65, 128, 257, 1024, 4096, 4097, 9000, 20'001, 32'768, 65'535};
  for (const Type type : {Type::f32, Type::f64}) {
    const Buffer message =
        type == Type::f32 ? bytes_of(terrain<float>(65'001)) : bytes_of(terrain<double>(32'001));
    Coding coding = huffman_coding(type, type == Type::f32 ? 0.01 : 1e-11);
    coding.checksum = false;
    const Buffer frame = encode(coding, message).frames;
    ASSERT_TRUE(is_huffman(frame));
    ASSERT_EQ(pack::streams_of(parse_header(frame).pack.mapping), type == Type::f32 ? 1 : 2);
    for (size_t i = 0; i < kDistances.size(); ++i) {
      SCOPED_TRACE(kDistances[i]);
      std::vector<uint16_t> distances(4 - i % 3);
      for (size_t k = 0; k < distances.size(); ++k) {
        distances[k] = kDistances[i * (k + 1) % kDistances.size()];
      }
      expect_as_on_cpu(with_distances(frame, distances));
    }
    expect_as_on_cpu(with_distances(frame, {}));
  }
}

TEST(GpuHuffmanDecoder, TakesMixedRunsInAnyMemoryButNotUnderAuto) {
  const Buffer chunk = bytes_of(terrain<float>(kChunkBytes / 4));
  std::vector<uint64_t> noise(kChunkBytes / 8);
  std::ranges::generate(noise, Random(1));
  const std::array kinds{
      encode({.type = Type::f32, .mode = {.abs = 0.5}, .codec = Codec::pack}, chunk).frames,
      encode({}, bytes_of(noise)).frames, encode(huffman_coding(Type::f32, 0.5), chunk).frames};
  ASSERT_TRUE(is_huffman(kinds[2]));
  Buffer frames;
  for (const int kind : {1, 1, 1, 0, 1, 1, 1, 1, 2, 0, 2}) {
    frames.insert(frames.end(), kinds[kind].begin(), kinds[kind].end());
  }
  for (const bool frames_on_device : {false, true}) {
    for (const bool values_on_device : {false, true}) {
      expect_as_on_cpu(frames, {frames_on_device, values_on_device});
    }
  }
  expect_as_on_cpu(frames, {.device = DeviceKind::automatic}, DeviceKind::cpu);
}

TEST(GpuHuffmanDecoder, ReadsFilesInRunsOfFrames) {
  const Buffer message = bytes_of(terrain<float>(2 * kChunkBytes / 4 + 100));
  io::test::MemoryStorage storage;
  io::Writer writer(storage);
  writer.write(3, message, huffman_coding(Type::f32, 0.5));
  writer.write(50 + message.size(), message, huffman_coding(Type::f32, 2));
  EXPECT_LT(writer.commit(), message.size());
  Buffer expected(50 + 2 * message.size());
  Buffer values(expected.size());
  io::Reader(storage).read(0, expected);

  if (emulated() != nullptr) emulated()->copies = 0;
  EXPECT_EQ(io::Reader(storage, 1, DeviceKind::cuda).read(0, values), values.size());
  EXPECT_TRUE(values == expected);
  if (emulated() == nullptr) return;
  EXPECT_EQ(emulated()->copies, 4) << "two runs, each copied in and out";
}

TEST(GpuHuffmanDecoder, JudgesDamagedFramesAsTheCpuDoes) {
  constexpr int kCases = 250;
  const std::vector<Buffer> frames = stored_frames();
  int refused = 0;
  for (int seed = 0; seed < kCases && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Buffer frame = frames[seed % frames.size()];
    const size_t bytes = read_frame_header(frame).raw_bytes;
    if (seed % 50 != 0) {
      frame[kChecksumAt] = {};
      put(&frame[kCrcAt], uint32_t{0});
    }
    // Heads, sections and the carried codebook are mostly near either end.
    const size_t reach = std::min(frame.size() - kFrameHeaderBytes, size_t{16} << random() % 10);
    const size_t at = random() % 2 == 0 ? kFrameHeaderBytes + random() % reach
                                        : frame.size() - 1 - random() % reach;
    frame[at] ^= static_cast<std::byte>(random() % 2 == 0 ? 1 << random() % 8 : random());
    if (is_refused(frame, bytes)) {
      EXPECT_FALSE(decode_by({}, frame, bytes));
      ++refused;
    } else {
      expect_as_on_cpu(frame);
    }
  }
  EXPECT_GT(refused, kCases / 8);
  EXPECT_LT(refused, kCases - kCases / 8);
}

}  // namespace
}  // namespace sluice::test
