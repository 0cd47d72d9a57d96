#include "tools/bench_cuda.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "engine/buffers.h"

namespace sluice::tools {
namespace {

using Kind = CudaBuffer::Kind;

// The median, as the host sees it: launches and the wait for the GPU count.
template <class Step>
double nanoseconds(Step step) {
  std::vector<double> times;
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
  step();
  while (times.size() < 5 || std::chrono::steady_clock::now() < end) {
    const auto start = std::chrono::steady_clock::now();
    step();
    times.push_back(
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// An array and its frames, in one kind of memory.
struct Side {
  CudaBuffer values, frames;

  Side(size_t bytes, Kind kind) : values(bytes, kind), frames(frames_capacity(bytes), kind) {}
};

class Trials {
 public:
  Trials(Bytes values, Coding coding, Bytes frames, Bytes decoded)
      : values_(values),
        coding_(std::move(coding)),
        frames_(frames),
        decoded_(decoded),
        spare_(frames_capacity(values.size())) {}

  double encode(const Side& from, const Side& to) {
    copy_buffer(values_, from.values.bytes());
    spoil(to.frames.bytes().first(frames_.size()));
    EncodeTotals totals;
    const double time = nanoseconds([&] {
      if (coding_.mode.rel > 0) coding_.range = range_of_buffer(from.values.bytes(), coding_);
      BufferEncoder encoder(coding_, from.values.bytes());
      encoder.encode(to.frames.bytes());
      totals = encoder.totals();
    });
    require(totals.device(), to.frames.bytes().first(totals.frame_bytes), frames_);
    return time;
  }

  double decode(const Side& from, const Side& to) {
    const MutableBytes frames = from.frames.bytes().first(frames_.size());
    copy_buffer(frames_, frames);
    spoil(to.values.bytes());
    DeviceKind device{};
    const double time =
        nanoseconds([&] { device = decode_buffer(frames, to.values.bytes(), DeviceKind::cuda); });
    require(device, to.values.bytes(), decoded_);
    return time;
  }

 private:
  // So that the last trial's result cannot pass for this one's.
  void spoil(MutableBytes bytes) {
    std::memset(spare_.data(), 0x5a, bytes.size());
    copy_buffer(Bytes(spare_).first(bytes.size()), bytes);
  }

  void require(DeviceKind device, Bytes result, Bytes expected) {
    if (device != DeviceKind::cuda) throw Error(Cause::device, "the GPU left the work to the CPU");
    copy_buffer(result, spare_);
    if (result.size() != expected.size() ||
        std::memcmp(spare_.data(), expected.data(), expected.size()) != 0) {
      throw Error(Cause::device, "the GPU's result differs from the CPU's");
    }
  }

  Bytes values_;
  Coding coding_;
  Bytes frames_;
  Bytes decoded_;
  std::vector<std::byte> spare_;
};

}  // namespace

std::vector<Field> speeds_on_cuda(Bytes values, const Coding& coding, Bytes frames, Bytes decoded) {
  const Side device(values.size(), Kind::device);
  const Side host(values.size(), Kind::pinned);
  Trials trials(values, coding, frames, decoded);
  const auto bytes = static_cast<double>(values.size());
  const auto copy = [&](const CudaBuffer& from, const CudaBuffer& to) {
    return nanoseconds([&] { copy_buffer(from.bytes().first(values.size()), to.bytes()); });
  };
  return {{"encode_gbs", bytes / trials.encode(device, device)},
          {"decode_gbs", bytes / trials.decode(device, device)},
          {"memcpy_gbs", bytes / copy(device.values, device.frames)},
          {"send_us", trials.encode(device, host) / 1000},
          {"receive_us", trials.decode(host, device) / 1000},
          {"pinned_encode_gbs", bytes / trials.encode(host, host)},
          {"pinned_decode_gbs", bytes / trials.decode(host, host)},
          {"pcie_in_gbs", bytes / copy(host.values, device.values)},
          {"pcie_out_gbs", bytes / copy(device.values, host.values)}};
}

}  // namespace sluice::tools
