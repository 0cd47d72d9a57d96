// The plugin's kernels for zfp against libzfp itself, and its frames against the CPU's.
#include <gtest/gtest.h>
#include <zfp.h>

#include "engine/buffers.h"
#include "engine/cuda.h"
#include "engine/device.h"
#include "engine/zfp/for_gpu.h"
#include "engine/zfp/promise.h"
#include "tests/engine/messages.h"
#include "tests/gpu/support.h"

namespace sluice::test::zfp_kernels {
namespace {

constexpr size_t kStartBytes = kFrameHeaderBytes + zfp::kHeadBytes;

// zfp_compress() of the whole array; `values` becomes what zfp_decompress() makes of that.
template <class Real>
Buffer through_libzfp(const zfp::Layout& layout, uint32_t cell_bits, std::vector<Real>& values) {
  Buffer bytes(zfp::stream_bytes(layout.cells(), cell_bits));
  bitstream* bits = stream_open(bytes.data(), bytes.size());
  zfp_stream* stream = zfp_stream_open(bits);
  const zfp_type type = sizeof(Real) == 4 ? zfp_type_float : zfp_type_double;
  const double rate = static_cast<double>(cell_bits) / layout.cell_size();
  EXPECT_EQ(zfp_stream_set_rate(stream, rate, type, layout.dimensions, zfp_false), rate);
  const auto [x, y, z] = layout.lengths;
  zfp_field* field = zfp_field_3d(values.data(), type, x, layout.dimensions > 1 ? y : 0,
                                  layout.dimensions > 2 ? z : 0);
  EXPECT_GT(zfp_compress(stream, field), 0U);
  zfp_stream_rewind(stream);
  EXPECT_GT(zfp_decompress(stream, field), 0U);
  zfp_field_free(field);
  zfp_stream_close(stream);
  stream_close(bits);
  return bytes;
}

// Smooth, rough or sparse, at any scale that libzfp can take.
template <class Real>
std::vector<Real> plain_values(Random& random, size_t count) {
  std::vector<Real> values = terrain<Real>(count, random());
  const int reach = zfp::Limits<Real>::kBias - 70;
  const int scale = static_cast<int>(random() % (2 * reach)) - reach;
  const uint64_t kind = random() % 5;
  for (size_t i = 0; i < count; ++i) {
    if (kind == 0) values[i] = 3 + static_cast<Real>(i) / 1024;
    if (kind == 1) values[i] = random() % 50 == 0 ? -values[i] : 0;
    if (kind == 2) values[i] = random() % 2 == 0 ? values[i] : -values[i];
    if (kind == 3) values[i] = i % 2 == 0 ? 1.75 : -1.75;
    values[i] = std::ldexp(values[i], scale);
  }
  return values;
}

template <class Real>
zfp::GpuRun random_run(Random& random) {
  const auto dimensions = static_cast<uint32_t>(1 + random() % 3);
  std::array<uint32_t, 3> lengths{1, 1, 1};
  for (uint32_t axis = 0; axis < dimensions; ++axis) {
    lengths[axis] = 1 + random() % (dimensions == 1 ? 700 : dimensions == 2 ? 60 : 22);
    if (random() % 2 == 0) lengths[axis] = round_up(lengths[axis], 4);
  }
  zfp::GpuRun run{kTypeOf<Real>, {lengths[0] * lengths[1] * lengths[2], dimensions, 1, lengths}};
  const uint32_t least = zfp::Limits<Real>::kLeadBits + 1;
  const uint32_t most = 8 * sizeof(Real) * run.layout.cell_size();
  run.cell_bits = least + random() % ((most - least + 1) >> random() % 4);
  run.frames = 1;
  run.frame_bytes =
      round_up(kStartBytes + zfp::stream_bytes(run.layout.cells(), run.cell_bits), 16);
  run.checksum = random() % 2 == 0;
  run.fill.standard = false;
  return run;
}

template <class Real>
void expect_as_libzfp(Random& random) {
  const zfp::GpuRun run = random_run<Real>(random);
  const std::vector<Real> values = plain_values<Real>(random, run.layout.count);
  std::vector<Real> decoded = values;
  const Buffer stream = through_libzfp(run.layout, run.cell_bits, decoded);
  Real error = 0;
  for (size_t i = 0; i < values.size(); ++i)
    error = std::max(error, std::abs(values[i] - decoded[i]));

  const size_t skew = random() % 3 == 0 ? sizeof(Real) : 0;
  const OnDevice input(bytes_of(values), skew);
  const OnDevice frame(Buffer(run.frame_bytes, std::byte{0xee}));
  const zfp::GpuProgress made = cuda_plugin().encode(run, input.source(), frame.target(), {});
  ASSERT_EQ(made.frames, 1U);
  EXPECT_EQ(made.largest_bound, zfp::bound_above(error));
  const Buffer written = frame.fetch();
  const auto differs = std::ranges::mismatch(stream, Bytes(written).subspan(kStartBytes)).in1;
  ASSERT_EQ(differs - stream.begin(), stream.size())
      << testing::PrintToString(run.layout.lengths) << " of " << sizeof(Real) << " bytes, with "
      << run.cell_bits << " bits a cell, from " << values[0];

  const OnDevice output(Buffer(input.bytes().size(), std::byte{0xee}), skew);
  ASSERT_EQ(cuda_plugin().decode(run, frame.source(), output.target(), {}).frames, 1U);
  ASSERT_TRUE(output.fetch() == bytes_of(decoded));
}

TEST(ZfpOnGpu, WritesAndReadsTheStreamOfLibzfp) {
  Random random(31);
  for (int round = 0; round < rounds(60) && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    expect_as_libzfp<float>(random);
    expect_as_libzfp<double>(random);
  }
}

Coding ratio_coding(Type type, double ratio, std::vector<uint64_t> shape = {}) {
  return {.type = type,
          .mode = {.ratio = ratio},
          .codec = Codec::zfp,
          .shape = std::move(shape),
          .checksum = true};
}

struct Trip {
  Buffer frames;
  uint64_t encoded_on_gpu = 0;
  DeviceKind decoder = DeviceKind::cpu;
};

// Through device memory, and through the host's; all must be as on the CPU.
Trip expect_as_on_cpu(Coding coding, const Buffer& message, size_t skew = 0) {
  extend_range(coding.range, message, coding.type, coding.fill);
  const Encoded expected = encode(coding, message);
  const Buffer decoded = decode(expected.frames);
  coding.device = DeviceKind::cuda;
  const OnDevice values(message, skew);
  const OnDevice frames(Buffer(expected.frames.size(), std::byte{0xee}), skew);
  BufferEncoder encoder(coding, values.bytes());
  EXPECT_EQ(encoder.encode(frames.bytes()), expected.frames.size());
  EXPECT_TRUE(frames.fetch() == expected.frames);
  EXPECT_EQ(encoder.totals().largest_bound, expected.totals.largest_bound);
  EXPECT_EQ(encoder.totals().over_ratio, expected.totals.over_ratio);
  const DeviceKind decoder = decode_buffer(frames.bytes(), values.bytes(), DeviceKind::cuda);
  EXPECT_TRUE(values.fetch() == decoded);

  const Encoded from_host = encode(coding, message);
  EXPECT_TRUE(from_host.frames == expected.frames);
  EXPECT_EQ(from_host.totals.device(), encoder.totals().device());
  Buffer on_host(message.size());
  EXPECT_EQ(decode_buffer(expected.frames, on_host, DeviceKind::cuda), decoder);
  EXPECT_TRUE(on_host == decoded);
  return {expected.frames, encoder.totals().offloaded[DeviceKind::cuda], decoder};
}

TEST(ZfpOnGpu, GivesTheFramesOfTheCpuForAnyShape) {
  Random random(32);
  const std::vector<std::vector<uint64_t>> shapes{{},       {99, 150},  {9, 13, 22},    {9, 16, 24},
                                                  {999, 3}, {9, 21, 2}, {3, 5, 12, 11}, {2, 999}};
  for (int round = 0; round < rounds(16) && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    const size_t count = 3000 + random() % 6000;  // so the last plane is cut short
    const bool wide = random() % 2 == 0;
    const Buffer message = wide ? bytes_of(plain_values<double>(random, count))
                                : bytes_of(plain_values<float>(random, count));
    Coding coding =
        ratio_coding(wide ? Type::f64 : Type::f32, 1.5 + static_cast<double>(random() % 40),
                     shapes[round % shapes.size()]);
    coding.fill.standard = false;
    coding.checksum = random() % 2 == 0;
    const Trip trip = expect_as_on_cpu(coding, message, random() % 2 * (random() % 9));
    EXPECT_EQ(trip.encoded_on_gpu, message.size());
    EXPECT_EQ(trip.decoder, DeviceKind::cuda);
  }
}

TEST(ZfpOnGpu, GivesTheFramesOfTheCpuForAnyValues) {
  Random random(33);
  for (int round = 0; round < rounds(30) && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    const size_t count = 1 + random() % 3000;
    Coding coding = ratio_coding(round % 2 == 0 ? Type::f32 : Type::f64, 1.0 + (1 << random() % 9));
    if (random() % 4 == 0) coding.mode.rel = 1e-3;
    coding.fill.standard = random() % 2 == 0;
    expect_as_on_cpu(coding, round % 2 == 0 ? bytes_of(random_field<float>(random, count))
                                            : bytes_of(random_field<double>(random, count)));
  }
}

TEST(ZfpOnGpu, CodesCellsAroundTheSmallestScale) {
  std::vector<float> values = terrain<float>(4096);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = std::ldexp(values[i], -85 - static_cast<int>(i / 64));
  }
  EXPECT_EQ(expect_as_on_cpu(ratio_coding(Type::f32, 4), bytes_of(values)).encoded_on_gpu, 16384U);
}

TEST(ZfpOnGpu, ChecksumsALongFrame) {
  Coding coding = ratio_coding(Type::f64, 1.2);
  coding.largest_chunk = kBlockChunkBytes;
  const Trip trip = expect_as_on_cpu(coding, bytes_of(terrain<double>(50'000)));
  EXPECT_GT(trip.frames.size(), kChunkBytes);
  EXPECT_EQ(trip.decoder, DeviceKind::cuda);
}

TEST(ZfpOnGpu, LeavesOnlyTheBlockWithAFillValueToTheCpu) {
  std::vector<double> values = terrain<double>(5 * kChunkBytes / 8 + 999);
  values[2 * kChunkBytes / 8 + 7] = -9999;
  const Buffer message = bytes_of(values);
  const Trip trip = expect_as_on_cpu(ratio_coding(Type::f64, 16), message);
  EXPECT_EQ(trip.encoded_on_gpu, message.size() - kChunkBytes);
  EXPECT_EQ(trip.decoder, DeviceKind::cuda);
}

TEST(ZfpOnGpu, TakesABoundBesideTheRatioIfItHolds) {
  const Buffer message = bytes_of(terrain<float>(9000));
  Coding coding = ratio_coding(Type::f32, 3, {60, 150});
  coding.mode.abs = 5;
  EXPECT_EQ(expect_as_on_cpu(coding, message).encoded_on_gpu, message.size());
  coding.mode.abs = 1e-4;
  EXPECT_EQ(expect_as_on_cpu(coding, message).encoded_on_gpu, 0U);
}

TEST(ZfpOnGpu, TreatsDamageAsTheCpuDoes) {
  Random random(34);
  const Buffer message = bytes_of(terrain<float>(1500));
  for (int round = 0; round < rounds(100) && !HasFailure(); ++round) {
    Coding coding = ratio_coding(Type::f32, 8);
    coding.checksum = round % 4 == 0;
    Buffer frames = encode(coding, message).frames;
    frames[random() % (round % 2 == 1 ? kStartBytes + 2 : frames.size())] ^= std::byte{1}
                                                                             << random() % 8;
    const auto outcome = [&](DeviceKind device) {
      const OnDevice source(frames);
      const OnDevice target(message);
      try {
        decode_buffer(source.bytes(), target.bytes(), device);
        return target.fetch();
      } catch (const Error&) {
        return Buffer{};
      }
    };
    EXPECT_TRUE(outcome(DeviceKind::cuda) == outcome(DeviceKind::cpu)) << round;
  }
}

TEST(ZfpOnGpu, HandsOverWhenALaunchFails) {
  if (emulated() == nullptr) GTEST_SKIP() << "only the emulated GPU can be made to fail";
  emulated()->launches_left = 1;
  const Trip trip = expect_as_on_cpu(ratio_coding(Type::f32, 8), bytes_of(terrain<float>(5000)));
  emulated()->launches_left = -1;
  EXPECT_EQ(trip.encoded_on_gpu, 0U);
  EXPECT_EQ(trip.decoder, DeviceKind::cpu);
}

}  // namespace
}  // namespace sluice::test::zfp_kernels
