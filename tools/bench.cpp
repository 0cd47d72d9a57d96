#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include "config/error.h"
#include "engine/buffers.h"
#include "engine/fpga/device.h"
#include "engine/workers.h"
#include "tools/bench_cuda.h"
#include "tools/commands.h"
#include "tools/comparison.h"

namespace sluice::tools {
namespace {

using Clock = std::chrono::steady_clock;

constexpr uint64_t kMostBytes = uint64_t{1} << 30;
constexpr uint64_t kLeastTimedBytes = uint64_t{1} << 20;  // so that the clock's cost is lost in it
constexpr int kLeastRounds = 3;
constexpr int kRunsInARound = 3;
constexpr auto kLeastTime = std::chrono::milliseconds(300);

// Starts on a page, so that the figures do not depend on the allocator's luck.
class Buffer {
 public:
  explicit Buffer(size_t bytes)
      : data_(static_cast<std::byte*>(std::aligned_alloc(kPage, (bytes / kPage + 1) * kPage)),
              std::free),
        bytes_(bytes) {
    if (!data_) throw std::bad_alloc();
  }
  [[nodiscard]] MutableBytes bytes() const { return {data_.get(), bytes_}; }

 private:
  static constexpr size_t kPage = 4096;
  std::unique_ptr<std::byte, void (*)(void*)> data_;
  size_t bytes_;
};

// Each of the three steps reads one whole buffer and writes another.
class Workload {
 public:
  Workload(Bytes values, Coding coding)
      : values_(values),
        coding_(std::move(coding)),
        frames_(frame_capacity(values.size()) + frame_capacity(kChunkBytes)),
        decoded_(values.size()) {}

  void copy() {
    std::memcpy(decoded_.bytes().data(), values_.data(), values_.size());
    asm volatile("" : : "r"(decoded_.bytes().data()) : "memory");  // or repeats would be dropped
  }

  // The pass that finds the range is part of the price of `rel`.
  void encode() {
    if (coding_.mode.rel > 0) coding_.range = range_of_buffer(values_, coding_);
    frame_bytes_ = BufferEncoder(coding_, values_).encode(frames_.bytes());
  }

  void decode() { decode_buffer(frames(), decoded_.bytes(), coding_.device, {}, coding_.threads); }

  // Once, since a simulation takes long and its cycles do not vary. Its seconds would say nothing.
  std::vector<Field> run_on_fpga(DeviceKind device) {
    coding_.device = device;
    const auto start = Clock::now();
    encode();
    const auto middle = Clock::now();
    decode_buffer(frames(), decoded_.bytes(), device);
    const std::chrono::duration<double, std::nano> encoding = middle - start;
    const std::chrono::duration<double, std::nano> decoding = Clock::now() - middle;
    const auto bytes = static_cast<double>(values_.size());
    const FpgaWork work = FpgaDevice::work();
    std::vector<Field> fields{{"encoded_bytes", work.encoded_bytes},
                              {"encode_cycles", work.encode_cycles},
                              {"decoded_bytes", work.decoded_bytes},
                              {"decode_cycles", work.decode_cycles}};
    if (device == DeviceKind::fpga_sim) return fields;
    fields.push_back({"encode_gbs", bytes / encoding.count()});
    fields.push_back({"decode_gbs", bytes / decoding.count()});
    return fields;
  }

  // Decodes over other bytes than the right ones, which copy() may have left there.
  Comparison check() {
    std::ranges::transform(values_, decoded_.bytes().begin(), [](std::byte each) { return ~each; });
    Comparison comparison(coding_.fill);
    decode();
    uint64_t offset = 0;
    for (Bytes rest = frames(); !rest.empty();) {
      const FrameInfo frame = read_frame_header(rest);
      comparison.add(offset, values_.subspan(offset, frame.raw_bytes),
                     decoded().subspan(offset, frame.raw_bytes), frame);
      offset += frame.raw_bytes;
      rest = rest.subspan(frame.frame_bytes);
    }
    comparison.hold_to(coding_.mode);
    return comparison;
  }

  [[nodiscard]] Bytes frames() const { return frames_.bytes().first(frame_bytes_); }
  [[nodiscard]] Bytes decoded() const { return decoded_.bytes(); }

 private:
  Bytes values_;
  Coding coding_;
  Buffer frames_;
  Buffer decoded_;
  uint64_t frame_bytes_ = 0;
};

struct Speeds {
  double copy = 0;  // GB/s of the array's own bytes
  double encode = 0;
  double decode = 0;
};

// The steps take turns, so that a busy moment of the machine does not fall on one alone.
std::vector<Field> measure(Workload& workload, uint64_t bytes) {
  const uint64_t repeats = std::clamp<uint64_t>(kLeastTimedBytes / bytes, 1, 1000);
  const auto time = [&](void (Workload::*step)(), double& best) {
    for (int run = 0; run < kRunsInARound; ++run) {
      const auto start = Clock::now();
      for (uint64_t repeat = 0; repeat < repeats; ++repeat) (workload.*step)();
      const std::chrono::duration<double, std::nano> taken = Clock::now() - start;
      best = std::max(best, static_cast<double>(bytes * repeats) / taken.count());
    }
  };
  Speeds best;
  const auto start = Clock::now();
  for (int round = 0; round < kLeastRounds || Clock::now() - start < kLeastTime; ++round) {
    time(&Workload::copy, best.copy);
    time(&Workload::encode, best.encode);
    time(&Workload::decode, best.decode);
  }
  return {{"encode_gbs", best.encode}, {"decode_gbs", best.decode}, {"memcpy_gbs", best.copy}};
}

}  // namespace

Result bench(const ArrayOptions& options, const std::string& in) {
  if (options.coding.mode.off) throw UsageError("--mode off leaves nothing to time");
  const InputFile file(in);
  Array array = find_array(file, options);
  // The CPU's results are the measure of any other device's.
  const DeviceKind device = find_device(std::exchange(array.coding.device, DeviceKind::cpu)).kind();
  if (array.values.bytes == 0) throw Error(Cause::bad_input, in + " holds no values to time");
  if (array.values.bytes > kMostBytes) {
    warn(fmt::format("only the first GiB of {} is timed, without its shape", in));
    array.values.bytes = kMostBytes;
    array.coding.shape.clear();
  }
  const Buffer values(array.values.bytes);
  file.read(array.values.offset, values.bytes(), array.swap);

  Workload workload(values.bytes(), array.coding);
  std::vector<Field> speeds;
  if (device == DeviceKind::cuda) {
    workload.encode();
    workload.decode();
    array.coding.device = device;
    speeds = speeds_on_cuda(values.bytes(), array.coding, workload.frames(), workload.decoded());
  } else if (is_fpga(device)) {
    speeds = workload.run_on_fpga(device);
  } else {
    speeds = measure(workload, array.values.bytes);
  }
  const Comparison comparison = workload.check();
  if (!comparison.broken_promise().empty()) {
    throw Error(Cause::damaged, "the round trip failed: " + comparison.broken_promise());
  }
  Result result{{{"type", std::string(name_of(array.coding.type))},
                 {"shape", array.coding.shape},
                 {"mode", to_string(array.coding.mode)},
                 {"device", std::string(name_of(device))},
                 {"threads", uint64_t{threads_for(array.coding.threads)}},
                 {"raw_bytes", array.values.bytes},
                 {"ratio", ratio_of(array.values.bytes, workload.frames().size())}}};
  result.fields.insert(result.fields.end(), speeds.begin(), speeds.end());
  result.fields.push_back({"largest_error", comparison.largest_error()});
  result.fields.push_back({"psnr", comparison.psnr()});
  return result;
}

}  // namespace sluice::tools
