// The plugin against the CPU. A real GPU gets many more cases than the emulated one.
#include <gtest/gtest.h>

#include <numeric>
#include <thread>
#include <utility>

#include "config/error.h"
#include "engine/buffers.h"
#include "engine/device.h"
#include "sluice.h"
#include "tests/engine/messages.h"
#include "tests/gpu/support.h"

namespace sluice::test {
namespace {

enum class Where : uint8_t { device, pinned, pageable };

// Ends where its allocation does, and starts `skew` bytes after it.
class Memory {
 public:
  Memory(Bytes contents, Where where, size_t skew = 0) {
    const size_t size = contents.size() + skew;
    if (where == Where::pageable) {
      pageable_.resize(size);
      bytes_ = pageable_;
    } else {
      cuda_.emplace(size,
                    where == Where::pinned ? CudaBuffer::Kind::pinned : CudaBuffer::Kind::device);
      bytes_ = cuda_->bytes();
    }
    bytes_ = bytes_.subspan(skew);
    copy_buffer(contents, bytes_);
  }
  Memory(size_t size, Where where, size_t skew = 0)
      : Memory(Buffer(size, std::byte{0x5a}), where, skew) {}

  [[nodiscard]] MutableBytes bytes() const { return bytes_; }
  [[nodiscard]] Buffer fetch(size_t size = SIZE_MAX) const {
    Buffer fetched(std::min(size, bytes_.size()));
    copy_buffer(bytes_.first(fetched.size()), fetched);
    return fetched;
  }

 private:
  std::optional<CudaBuffer> cuda_;
  Buffer pageable_;
  MutableBytes bytes_;
};

struct Route {
  Where values = Where::device;
  Where frames = Where::device;
  size_t values_skew = 0;
  size_t frames_skew = 0;
  size_t run = SIZE_MAX;  // chunks for each call
};

testing::AssertionResult same(const Buffer& actual, const Buffer& expected) {
  if (actual == expected) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << actual.size() << " bytes for " << expected.size() << ", first different at "
         << std::ranges::mismatch(actual, expected).in1 - actual.begin();
}

// Returns the ratio.
double expect_as_on_cpu(Coding coding, const Buffer& message, const Route& route = {}) {
  const Encoded expected = encode(coding, message);
  coding.device = DeviceKind::cuda;
  const Memory values(message, route.values, route.values_skew);
  const Memory frames(expected.frames.size(), route.frames, route.frames_skew);
  if (coding.mode.rel > 0) coding.range = range_of_buffer(values.bytes(), coding);
  BufferEncoder encoder(coding, values.bytes());
  for (size_t used = 0; encoder.bytes_left() != 0;) {
    used += encoder.encode(frames.bytes().subspan(used), route.run);
  }
  EXPECT_TRUE(same(frames.fetch(), expected.frames));
  EXPECT_EQ(encoder.totals().frame_bytes, expected.totals.frame_bytes);
  EXPECT_EQ(encoder.totals().largest_bound, expected.totals.largest_bound);
  if (coding.mode.ratio == 0) {
    EXPECT_EQ(encoder.totals().offloaded[DeviceKind::cuda], message.size());
  }
  const Memory decoded(message.size(), route.values, route.values_skew);
  EXPECT_EQ(decode_buffer(frames.bytes(), decoded.bytes(), DeviceKind::cuda), DeviceKind::cuda);
  EXPECT_TRUE(same(decoded.fetch(), decode(expected.frames)));
  return static_cast<double>(message.size()) / static_cast<double>(expected.frames.size());
}

struct Case {
  Coding coding;
  Buffer message;
};

template <class Real>
Case random_case(Random& random, size_t most_bytes) {
  const size_t count = 1 + random() % (most_bytes / sizeof(Real));
  Case made{{.type = kTypeOf<Real>}, bytes_of(random_field<Real>(random, count))};
  Coding& coding = made.coding;
  const uint64_t mode = random() % 8;
  if (mode < 3) coding.mode.abs = std::ldexp(1.0, 4 - static_cast<int>(random() % 44));
  if (mode == 3 || mode == 4)
    coding.mode.rel = std::pow(10.0, -1 - static_cast<int>(random() % 12));
  if (mode == 5) coding.type = Type::bytes;
  if (mode == 5 || random() % 8 == 0) made.message.resize(made.message.size() - random() % 4);
  if (random() % 4 == 0) coding.fill = {false, 2, {7.5, 999}};
  if (random() % 4 == 0) coding.shape = {count, random() % 2 == 0 ? 150 : 1 + random() % 5};
  if (random() % 4 == 0) coding.fields = static_cast<int>(1 + random() % 16);
  coding.checksum = random() % 2 == 0;
  return made;
}

Case any_case(Random& random, size_t most_bytes) {
  return random() % 2 == 0 ? random_case<float>(random, most_bytes)
                           : random_case<double>(random, most_bytes);
}

void expect_random_cases(int count, size_t most_bytes) {
  for (int seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed + most_bytes);
    const Case made = any_case(random, most_bytes);
    expect_as_on_cpu(made.coding, made.message);
  }
}

const Coding kLossy{.type = Type::f32, .mode = {.abs = 0.1}};

const Coding kLossyOnGpu{.type = Type::f32, .mode = kLossy.mode, .device = DeviceKind::cuda};

Buffer terrain_of(size_t bytes) { return bytes_of(terrain<float>(bytes / 4)); }

TEST(Gpu, CodesTinyMessagesAsTheCpuDoes) { expect_random_cases(rounds(40), 300); }
TEST(Gpu, CodesAFewTilesAsTheCpuDoes) { expect_random_cases(rounds(80), 40'000); }
TEST(Gpu, CodesAFewChunksAsTheCpuDoes) { expect_random_cases(rounds(12), 4 * kChunkBytes); }

// A few tiles through each build of each kernel, few enough for the sanitizer's racecheck. One tile
// has no escapes, one has one value many times, and one has several values.
class GpuBriefly : public testing::TestWithParam<std::tuple<Codec, Type, bool>> {};

TEST_P(GpuBriefly, CodesEveryKindOfEscapes) {
  const auto [codec, type, tapered] = GetParam();
  std::vector<float> field = terrain<float>(3500);
  for (size_t i = 1030; i < 3000; i += 41) field[i] = i < 2048 || i % 2 == 0 ? HUGE_VALF : -0.0F;
  const Buffer message = type == Type::f32 ? bytes_of(field)
                         : type == Type::f64
                             ? bytes_of(std::vector<double>(field.begin(), field.end()))
                             : bytes_of(halves_of(type, field));
  Coding coding{.type = type, .mode = tapered ? Mode{.pwrel = 0.05} : Mode{.abs = 0.5}};
  coding.codec = codec;
  coding.checksum = true;
  coding.shape = {35, 100};
  EXPECT_GT(expect_as_on_cpu(coding, message), 1.2);
}

INSTANTIATE_TEST_SUITE_P(, GpuBriefly,
                         testing::Combine(testing::ValuesIn(kCodecs),
                                          testing::Values(Type::f32, Type::f64, Type::f16),
                                          testing::Bool()));

TEST(Gpu, SearchesAFewChunksForRows) {
  for (const Codec codec : kCodecs) {
    Coding coding = kLossy;
    coding.codec = codec;
    EXPECT_GT(expect_as_on_cpu(coding, terrain_of(2 * kChunkBytes + 5000)), 2);
  }
}

TEST(Gpu, PredictsAcrossRowsOfAnyLength) {
  for (const size_t row : {32, 33, 1000, 1024, 4321, 9000, 16384}) {
    SCOPED_TRACE(row);
    Random random(row);
    std::vector<double> values(kChunkBytes / 8);
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = i < row ? static_cast<double>(random() % 100'000) / 7 : values[i - row];
    }
    Coding coding{.type = Type::f64, .shape = {values.size() / row, row}};
    EXPECT_GT(expect_as_on_cpu(coding, bytes_of(values)), 1.5);
    coding.mode.abs = 0.01;
    EXPECT_GT(expect_as_on_cpu(coding, bytes_of(values)), 3);
  }
}

// Each stretch has its own kind of data, so what one search finds is wrong for the next.
TEST(Gpu, PlansLongMessagesAsTheCpuDoes) {
  const size_t chunks = emulated() != nullptr ? 35 : 300;
  for (int seed = 0; seed < rounds(2) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Buffer message;
    while (message.size() < chunks * kChunkBytes) {
      const size_t count = random() % ((message.size() / 4 + 2 * kChunkBytes) / 4);
      const Buffer part = bytes_of(random_field<float>(random, count));
      message.insert(message.end(), part.begin(), part.end());
    }
    message.resize(chunks * kChunkBytes - random() % 2 * (random() % kChunkBytes));
    Coding coding = kLossy;
    if (seed % 3 != 0) coding = {.type = seed % 3 == 1 ? Type::bytes : Type::f32};
    if (seed % 5 == 3) coding = {.type = Type::f32, .mode = {.pwrel = 1e-3}};
    if (seed % 5 == 4) coding = {.type = Type::bf16, .mode = {.abs = 0.1}};
    const Route route{.values = static_cast<Where>(seed / 4 % 3),
                      .frames = static_cast<Where>(seed / 2 % 3),
                      .run = seed % 2 == 0 ? SIZE_MAX : 1 + random() % (chunks / 8)};
    EXPECT_GT(expect_as_on_cpu(coding, message, route), 1.05);
  }
}

TEST(Gpu, TakesBuffersInAnyMemoryAtAnyAlignment) {
  const Buffer message = terrain_of(30'000);
  Coding coding{.type = Type::f32, .mode = {.rel = 1e-3}, .checksum = true};
  for (const Where values : {Where::device, Where::pinned, Where::pageable}) {
    for (const Where frames : {Where::device, Where::pinned, Where::pageable}) {
      for (const size_t skew : {0, 1, 8}) {
        EXPECT_GT(expect_as_on_cpu(coding, message, {values, frames, skew, skew}), 3);
      }
    }
  }
}

TEST(Gpu, PipesHostBuffersThroughInBatches) {
  const size_t chunks = emulated() != nullptr ? 25 : 700;
  const Route route{Where::pinned, Where::pageable};
  EXPECT_GT(expect_as_on_cpu(kLossy, terrain_of(chunks * kChunkBytes - 100), route), 3);
}

TEST(Gpu, CodesChunkByChunkForAnEncoder) {
  const Buffer message = terrain_of(kChunkBytes + 50'000);
  for (const Mode mode : {Mode{}, Mode{.abs = 0.1}, Mode{.ratio = 7}}) {
    const Encoded on_cpu = encode({.type = Type::f32, .mode = mode}, message);
    const Encoded on_gpu =
        encode({.type = Type::f32, .mode = mode, .device = DeviceKind::cuda}, message);
    EXPECT_TRUE(same(on_gpu.frames, on_cpu.frames));
    EXPECT_EQ(on_gpu.totals.offloaded[DeviceKind::cuda], message.size());
    EXPECT_EQ(on_cpu.totals.device(), DeviceKind::cpu);
  }
  EXPECT_GE(expect_as_on_cpu({.type = Type::f32, .mode = {.ratio = 7}}, message), 7);
}

// Any float type, with `pwrel` unless it has 16 bits, and often with other bounds too.
Case uncommon_case(Random& random, size_t most_bytes) {
  Case made = any_case(random, most_bytes);
  Coding& coding = made.coding;
  if (coding.type == Type::bytes || random() % 3 == 0) {
    coding.type = random() % 2 == 0 ? Type::f16 : Type::bf16;
    std::vector<float> values = random_field<float>(random, 1 + random() % (most_bytes / 2));
    // Up to where an f16 may round to infinity.
    const float scale = random() % 4 == 0 ? 1500 : 1;
    for (float& value : values) value *= scale;
    made.message = bytes_of(halves_of(coding.type, values));
    if (random() % 8 == 0) made.message.pop_back();
    if (coding.mode.abs > 0)
      coding.mode.abs = std::ldexp(1.0, 17 - static_cast<int>(random() % 28));
    if (coding.mode.rel > 0) coding.mode.rel = std::ldexp(1.0, -static_cast<int>(random() % 12));
    if (random() % 2 == 0) return made;
  }
  const uint64_t digits = random() % (fraction_bits(coding.type) + 3);
  coding.mode.pwrel = std::ldexp(0.7, -static_cast<int>(digits));
  return made;
}

void expect_uncommon_cases(int count, size_t most_bytes) {
  int shrunk = 0;
  for (int seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed + most_bytes);
    const Case made = uncommon_case(random, most_bytes);
    const Route route{.frames = static_cast<Where>(seed % 2),
                      .values_skew = seed % 5 == 0 ? 2U : 0};
    shrunk += expect_as_on_cpu(made.coding, made.message, route) > 1.2 ? 1 : 0;
  }
  EXPECT_GT(shrunk, count / 4);
}

TEST(Gpu, CodesPwrelAndHalvesAsTheCpuDoes) {
  expect_uncommon_cases(rounds(20), 400);
  expect_uncommon_cases(rounds(50), 16'000);
  expect_uncommon_cases(rounds(3), 2 * kChunkBytes);
}

TEST(Gpu, RoundsEveryHalfAsTheCpuDoes) {
  std::vector<uint16_t> all(1 << 16);
  std::iota(all.begin(), all.end(), 0);
  for (const Type type : {Type::f16, Type::bf16}) {
    for (const Mode mode : {Mode{}, Mode{.abs = 64}, Mode{.pwrel = 0.1}}) {
      EXPECT_GT(expect_as_on_cpu({.type = type, .mode = mode}, bytes_of(all)), 1.1);
    }
  }
}

// Under `pwrel` each chunk has its own bound.
TEST(Gpu, ReportsTheLargestBoundOfAllChunks) {
  std::vector<double> values = terrain<double>(kChunkBytes / 8 + 2000);
  values[100] = 1e6;
  EXPECT_GT(expect_as_on_cpu({.type = Type::f64, .mode = {.pwrel = 1e-2}}, bytes_of(values)), 4);
}

TEST(Gpu, DecodesTaperedFramesAfterOthers) {
  const Buffer first = terrain_of(kChunkBytes);
  Buffer frames = encode(kLossy, first).frames;
  const Buffer second =
      encode({.type = Type::f32, .mode = {.pwrel = 0.01}}, terrain_of(9000)).frames;
  ASSERT_GT(read_frame_header(second).pwrel, 0);
  frames.insert(frames.end(), second.begin(), second.end());
  const Memory values(kChunkBytes + 9000, Where::device);
  EXPECT_EQ(decode_buffer(frames, values.bytes(), DeviceKind::cuda), DeviceKind::cuda);
  EXPECT_TRUE(same(values.fetch(), decode(frames)));
}

TEST(Gpu, DecodesPwrelAndHalvesFromHuffman) {
  for (int seed = 0; seed < rounds(15) && !HasFailure(); ++seed) {
    Random random(seed);
    Case made = uncommon_case(random, seed % 10 == 0 ? 2 * kChunkBytes : 16'000);
    made.coding.codec = Codec::huffman;
    const Buffer frames = encode(made.coding, made.message).frames;
    const Memory values(made.message.size(), Where::device);
    EXPECT_EQ(decode_buffer(frames, values.bytes(), DeviceKind::cuda), DeviceKind::cuda) << seed;
    EXPECT_TRUE(same(values.fetch(), decode(frames))) << seed;
  }
}

TEST(Gpu, KeepsUnprovenKernelsFromAuto) {
  const std::vector<float> field = terrain<float>(9000);
  for (const Case& made :
       {Case{{.type = Type::f32, .mode = {.pwrel = 1e-2}}, bytes_of(field)},
        Case{{.type = Type::f16, .mode = {.abs = 1}}, bytes_of(halves_of(Type::f16, field))}}) {
    const Buffer expected = encode(made.coding, made.message).frames;
    const Memory values(made.message, Where::device);
    Buffer frames(expected.size());
    BufferEncoder encoder(made.coding, values.bytes());
    encoder.encode(frames);
    EXPECT_TRUE(same(frames, expected));
    EXPECT_EQ(encoder.totals().offloaded[DeviceKind::cuda], 0);
    EXPECT_EQ(decode_buffer(frames, values.bytes()), DeviceKind::cpu);
    EXPECT_TRUE(same(values.fetch(), decode(expected)));
  }
}

TEST(Gpu, MeetsARatioAsTheCpuDoes) {
  const int count = rounds(12);
  for (int seed = 0; seed < count && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const size_t most_bytes = seed % 12 < 2 ? 2 * kChunkBytes : 24'000;
    Case made = seed % 2 == 0 ? any_case(random, most_bytes) : uncommon_case(random, most_bytes);
    if (random() % 2 == 0) made.coding.mode = {};
    made.coding.mode.ratio = 1.1 + static_cast<double>(random() % 100) / 8;
    expect_as_on_cpu(made.coding, made.message, {.values_skew = seed % 3 == 0 ? 4U : 0, .run = 1});
  }
}

TEST(Gpu, LeavesValuesInPlaceUnderARatio) {
  if (emulated() == nullptr)
    GTEST_SKIP() << "only the emulated GPU counts copies and fails on demand";
  const Buffer message = terrain_of(kChunkBytes + 50'000);
  Coding coding{.type = Type::f32, .mode = {.ratio = 7}};
  const Buffer expected = encode(coding, message).frames;
  coding.device = DeviceKind::cuda;
  const Memory values(message, Where::device);
  const auto bytes_on_gpu = [&] {
    Buffer frames(expected.size());
    BufferEncoder encoder(coding, values.bytes());
    encoder.encode(frames);
    EXPECT_TRUE(same(frames, expected));
    return encoder.totals().offloaded[DeviceKind::cuda];
  };
  constexpr int kPlenty = 1000;
  emulated()->copies = 0;
  emulated()->launches_left = kPlenty;
  EXPECT_EQ(bytes_on_gpu(), message.size());
  EXPECT_EQ(emulated()->copies, 0);
  const int launches = kPlenty - std::exchange(emulated()->launches_left, -1);
  // The warning comes once in a process, and another test counts it.
  const auto fail_part_way = [&] {
    for (const int left : {0, 1, launches / 2, launches - 1}) {
      emulated()->launches_left = left;
      EXPECT_LT(bytes_on_gpu(), message.size());
    }
    std::_Exit(HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(fail_part_way(), testing::ExitedWithCode(0), "the CPU takes over");
}

TEST(Gpu, FindsFramesThatHoldFrames) {
  const Buffer inner = encode(kLossy, terrain_of(4000)).frames;
  Random random(1);
  Buffer message(12 * kChunkBytes + 5000);
  for (std::byte& each : message) each = static_cast<std::byte>(random());
  for (size_t at = 1024; at + inner.size() < message.size(); at += kChunkBytes / 2) {
    std::ranges::copy(inner, message.data() + at);
  }
  EXPECT_LT(expect_as_on_cpu({}, message), 1);
}

// Nothing if the frames are refused.
std::optional<Buffer> try_to_decode(const Buffer& frames, size_t bytes, Where where,
                                    DeviceKind device) {
  const Memory in(frames, where);
  const Memory out(bytes, where);
  try {
    const DeviceKind used = decode_buffer(in.bytes(), out.bytes(), device);
    EXPECT_EQ(used, device);
  } catch (const Error& error) {
    EXPECT_NE(error.cause(), Cause::device) << error.what();
    return std::nullopt;
  }
  return out.fetch();
}

TEST(Gpu, JudgesDamagedFramesAsTheCpuDoes) {
  int refused = 0;
  const int count = rounds(300);
  for (int seed = 0; seed < count && !HasFailure(); ++seed) {
    Random random(seed);
    Case made = seed % 3 == 0 ? uncommon_case(random, 20'000) : any_case(random, 20'000);
    made.coding.checksum = seed % 8 == 0;
    Buffer frames = encode(made.coding, made.message).frames;
    const size_t reach = std::min<size_t>(frames.size(), size_t{32} << random() % 10);
    frames[random() % reach] ^= static_cast<std::byte>(1 << random() % 8);
    if (seed % 16 == 1) frames.resize(random() % frames.size());
    const auto expected =
        try_to_decode(frames, made.message.size(), Where::pageable, DeviceKind::cpu);
    const Where where = seed % 4 == 3 ? Where::pinned : Where::device;
    EXPECT_TRUE(try_to_decode(frames, made.message.size(), where, DeviceKind::cuda) == expected)
        << seed;
    refused += expected ? 0 : 1;
  }
  EXPECT_GT(refused, count / 8);
  EXPECT_LT(refused, count - count / 8);
}

TEST(Gpu, ServesDeviceMemoryUnderAuto) {
  const Buffer message = terrain_of(kChunkBytes + 9000);
  const Buffer expected = encode(kLossy, message).frames;
  const Memory values(message, Where::device, 4);
  Buffer frames(expected.size());
  BufferEncoder encoder(kLossy, values.bytes());
  encoder.encode(frames);
  EXPECT_EQ(encoder.totals().device(), DeviceKind::cuda);
  EXPECT_TRUE(same(frames, expected));
  EXPECT_EQ(decode_buffer(frames, values.bytes()), DeviceKind::cuda);
  EXPECT_TRUE(same(values.fetch(), decode(expected)));
}

TEST(Gpu, WritesNothingPastTheRoom) {
  const Buffer message = terrain_of(kChunkBytes + 9000);
  const size_t needed = encode(kLossy, message).frames.size();
  const Memory values(message, Where::device);
  for (const Where where : {Where::device, Where::pinned, Where::pageable}) {
    const Memory frames(needed, where);
    EXPECT_THROW(
        BufferEncoder(kLossyOnGpu, values.bytes()).encode(frames.bytes().first(needed - 1)), Error);
    EXPECT_EQ(frames.fetch().back(), std::byte{0x5a});
  }
}

TEST(Gpu, ServesSeveralThreadsAtOnce) {
  std::vector<std::jthread> threads;
  for (size_t k = 1; k <= 4; ++k) {
    threads.emplace_back([k] { expect_random_cases(rounds(2), k * 10'000); });
  }
}

TEST(Gpu, TakesDevicePointersInTheCInterface) {
  const Buffer message = terrain_of(kChunkBytes + 9000);
  const std::unique_ptr<sluice_context, decltype(&sluice_destroy)> context(sluice_create(),
                                                                           sluice_destroy);
  ASSERT_EQ(sluice_set_mode(context.get(), "rel:1e-3"), SLUICE_OK);
  std::vector<Buffer> packed;
  std::vector<Buffer> unpacked;
  for (const Where where : {Where::pageable, Where::device}) {
    const Memory values(message, where);
    const Memory out(sluice_compress_bound(message.size()), where);
    ASSERT_EQ(sluice_set_device(context.get(), where == Where::device ? "CUDA" : "cpu"), SLUICE_OK);
    EXPECT_EQ(is_device_memory(values.bytes().data()), where == Where::device);
    size_t size = 0;
    size_t raw = 0;
    ASSERT_EQ(sluice_compress(context.get(), SLUICE_F32, values.bytes().data(), message.size(),
                              out.bytes().data(), out.bytes().size(), &size),
              SLUICE_OK);
    const auto decompress = [&](size_t bytes) {
      return sluice_decompress(context.get(), out.bytes().data(), bytes, values.bytes().data(),
                               message.size(), &raw);
    };
    EXPECT_EQ(decompress(size - 16), SLUICE_DAMAGED);
    ASSERT_EQ(decompress(size), SLUICE_OK);
    packed.push_back(out.fetch(size));
    unpacked.push_back(values.fetch(raw));
  }
  EXPECT_LT(packed[0].size(), message.size() / 3);
  EXPECT_TRUE(same(packed[1], packed[0]));
  EXPECT_TRUE(same(unpacked[1], unpacked[0]));
}

TEST(Gpu, AllocatesNothingInLaterCalls) {
  if (emulated() == nullptr) GTEST_SKIP() << "only the emulated GPU counts allocations";
  const Memory values(terrain_of(20'000), Where::device);
  Buffer frames(frames_capacity(20'000));
  const auto round_trip = [&] {
    const size_t size = BufferEncoder(kLossyOnGpu, values.bytes()).encode(frames);
    decode_buffer(Bytes(frames).first(size), values.bytes(), DeviceKind::cuda);
    return emulated()->allocations;
  };
  const int first = round_trip();
  EXPECT_EQ(round_trip(), first);
}

TEST(Gpu, HandsOverToTheCpuWithOneWarning) {
  if (emulated() == nullptr) GTEST_SKIP() << "only the emulated GPU fails on demand";
  const Buffer message = terrain_of(4 * kChunkBytes);
  const Encoded expected = encode(kLossy, message);
  const Memory values(message, Where::device);
  const Memory frames(expected.frames.size(), Where::device);
  testing::internal::CaptureStderr();

  emulated()->launches_left = 3;
  BufferEncoder encoder(kLossyOnGpu, values.bytes());
  encoder.encode(frames.bytes().subspan(encoder.encode(frames.bytes(), 1)));
  EXPECT_TRUE(same(frames.fetch(), expected.frames));
  EXPECT_EQ(encoder.totals().offloaded[DeviceKind::cuda], kChunkBytes);

  // Launches keep failing, since earlier tests may have left contexts that need no more memory.
  emulated()->out_of_memory = true;
  const Encoded by_chunk = encode(kLossyOnGpu, message);
  EXPECT_TRUE(same(by_chunk.frames, expected.frames));
  EXPECT_EQ(by_chunk.totals.device(), DeviceKind::cpu);
  EXPECT_EQ(decode_buffer(frames.bytes(), values.bytes(), DeviceKind::cuda), DeviceKind::cpu);
  EXPECT_TRUE(same(values.fetch(), decode(expected.frames)));
  emulated()->out_of_memory = false;
  emulated()->launches_left = -1;

  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "sluice: warning: an emulated launch failed; the CPU takes over\n");
}

}  // namespace
}  // namespace sluice::test
