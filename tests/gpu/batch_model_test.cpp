#include "gpu/batch_model.h"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include "engine/buffers.h"
#include "engine/device.h"
#include "tests/engine/messages.h"
#include "tests/gpu/emulated_gpu.h"

namespace sluice::gpu {
namespace {

constexpr size_t kMega = 1'000'000;
constexpr size_t kLargest = 64 * kMega;

struct Cost {
  double latency, rate;
};

void measure(BatchModel& model, Cost copy_in, Cost code, Cost copy_out) {
  for (size_t bytes = 2 * kMega; bytes <= 32 * kMega; bytes *= 2) {
    model.add(Step::copy_in, bytes, copy_in.latency + bytes / copy_in.rate);
    model.add(Step::code, bytes, code.latency + bytes / code.rate);
    model.add(Step::copy_out, bytes, copy_out.latency + bytes / copy_out.rate);
  }
}

TEST(BatchModel, FitsLatencyAndRate) {
  CostLine line;
  for (const double bytes : {2e6, 4e6, 16e6}) line.add(bytes, 1e-5 + bytes / 50e9);
  ASSERT_TRUE(line.known());
  EXPECT_NEAR(line.latency(), 1e-5, 1e-12);
  EXPECT_NEAR(line.rate(), 50e9, 1e3);
}

TEST(BatchModel, DoublesWithoutAFit) {
  BatchModel model;
  EXPECT_EQ(model.next(2 * kMega, kLargest), 4 * kMega);
  EXPECT_EQ(model.next(40 * kMega, kLargest), kLargest);
  measure(model, {1e-5, 50e9}, {1e-2, -10e9}, {1e-5, 50e9});  // larger batches took less time
  EXPECT_EQ(model.next(2 * kMega, kLargest), 4 * kMega);
  CostLine one_size;
  for (int i = 0; i < 10; ++i) one_size.add(2e6 + i, 1e-4 * i);
  EXPECT_FALSE(one_size.known());
}

TEST(BatchModel, CopiesWhatHidesBehindTheSlowerOfTheLaterSteps) {
  for (const bool slow_kernel : {true, false}) {
    BatchModel model;
    const Cost slow{1e-5, 10e9};
    const Cost fast{1e-5, 500e9};
    measure(model, {1e-5, 50e9}, slow_kernel ? slow : fast, slow_kernel ? fast : slow);
    EXPECT_NEAR(model.next(2 * kMega, kLargest), 10 * kMega, 10);
    EXPECT_EQ(model.next(20 * kMega, kLargest), kLargest);
  }
}

TEST(BatchModel, GrowsACopyThatCannotHideUntilItsLatencyIsSmall) {
  BatchModel model;
  measure(model, {1e-5, 50e9}, {1e-5, 1000e9}, {1e-5, 500e9});
  EXPECT_EQ(model.next(2 * kMega, kLargest), 4 * kMega);
  EXPECT_NEAR(model.next(16 * kMega, kLargest), 24.5 * kMega, 10);
  EXPECT_EQ(model.next(30 * kMega, kLargest), 30 * kMega);
}

TEST(BatchModel, FollowsAChange) {
  BatchModel model;
  measure(model, {1e-5, 50e9}, {1e-5, 2e9}, {1e-5, 500e9});
  for (int call = 0; call < 20; ++call) measure(model, {1e-5, 50e9}, {1e-5, 10e9}, {1e-5, 500e9});
  EXPECT_NEAR(model.next(2 * kMega, kLargest), 10 * kMega, 0.01 * kMega);
}

TEST(BatchModel, SizesTheBatchesOfLaterCalls) {
  find_device(DeviceKind::cuda);
  auto* emulated = static_cast<test::EmulatedGpu*>(
      dlsym(dlopen("libcuda.so.1", RTLD_LAZY), test::kEmulatedGpuSymbol));
  if (emulated == nullptr) GTEST_SKIP() << "only the emulated GPU counts copies";
  const test::Buffer message = test::bytes_of(test::terrain<float>(28 * kChunkBytes / 4));
  const test::Buffer frames =
      test::encode({.type = Type::f32, .mode = {.abs = 4}, .codec = Codec::pack}, message).frames;
  const test::Buffer expected = test::decode(frames);
  int copies = 0;
  for (int call = 0; call < 2; ++call) {
    test::Buffer values(message.size());
    emulated->copies = 0;
    EXPECT_EQ(decode_buffer(frames, values, DeviceKind::cuda), DeviceKind::cuda);
    EXPECT_TRUE(values == expected);
    copies = emulated->copies;
  }
  // Doubling takes three batches. Here the frames of all but the first hide behind it.
  EXPECT_EQ(copies, 2 * 2);
}

}  // namespace
}  // namespace sluice::gpu
