// The C interface as a CUDA program sees it, with its own runtime, streams and memory.
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include "sluice.h"
#include "tests/engine/fields.h"

namespace sluice::test {
namespace {

class CudaProgram : public testing::Test {
 protected:
  void SetUp() override {
    int gpus = 0;
    if (cudaGetDeviceCount(&gpus) != cudaSuccess) GTEST_SKIP() << "this machine has no GPU";
    ASSERT_EQ(sluice_set_mode(context_, "abs:0.1"), SLUICE_OK);
    expected_ = compress(values_.data());
    ASSERT_LT(expected_.size(), values_.size() / 3);
    ASSERT_EQ(sluice_set_device(context_, "cuda"), SLUICE_OK);
  }
  void TearDown() override { sluice_destroy(context_); }

  Buffer compress(const void* values) {
    Buffer packed(sluice_compress_bound(values_.size()));
    size_t size = 0;
    EXPECT_EQ(sluice_compress(context_, SLUICE_F32, values, values_.size(), packed.data(),
                              packed.size(), &size),
              SLUICE_OK)
        << sluice_error(context_);
    packed.resize(size);
    return packed;
  }

  void* on_device() {
    void* memory = nullptr;
    EXPECT_EQ(cudaMalloc(&memory, values_.size()), cudaSuccess);
    EXPECT_EQ(cudaMemcpy(memory, values_.data(), values_.size(), cudaMemcpyDefault), cudaSuccess);
    return memory;
  }

  sluice_context* context_ = sluice_create();
  Buffer values_ = bytes_of(terrain<float>(1'000'000));
  Buffer expected_;
};

TEST_F(CudaProgram, WaitsForTheWorkInItsStream) {
  void* source = on_device();
  void* late = on_device();
  EXPECT_TRUE(compress(late) == expected_);  // the first call allocates, which may wait by itself
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  cudaMemsetAsync(late, 0, values_.size(), stream);
  cudaLaunchHostFunc(
      stream, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(100)); }, nullptr);
  cudaMemcpyAsync(late, source, values_.size(), cudaMemcpyDefault, stream);
  sluice_set_stream(context_, stream);
  EXPECT_TRUE(compress(late) == expected_);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_F(CudaProgram, GoesOnAfterAReset) {
  EXPECT_TRUE(compress(on_device()) == expected_);
  ASSERT_EQ(cudaDeviceReset(), cudaSuccess);
  testing::internal::CaptureStderr();
  EXPECT_TRUE(compress(on_device()) == expected_);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(CudaProgram, HandsOverWhenMemoryIsFull) {
  ASSERT_EQ(cudaDeviceReset(), cudaSuccess);
  void* values = on_device();
  void* taken = nullptr;
  for (size_t bytes = size_t{1} << 36; bytes >= size_t{1} << 20;) {
    if (cudaMalloc(&taken, bytes) != cudaSuccess) bytes /= 2;
  }
  testing::internal::CaptureStderr();
  EXPECT_TRUE(compress(values) == expected_);
  EXPECT_NE(testing::internal::GetCapturedStderr().find("the CPU takes over"), std::string::npos);
  cudaDeviceReset();
}

}  // namespace
}  // namespace sluice::test
