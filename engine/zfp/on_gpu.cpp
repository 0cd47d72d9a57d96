#include "engine/zfp/on_gpu.h"

#include <algorithm>

#include "engine/buffers.h"
#include "engine/cuda.h"

namespace sluice::zfp {
namespace {

using Start = decltype(GpuRun::start);

size_t frame_bytes_of(const Plan& plan) {
  return round_up(sizeof(Start) + stream_bytes(plan.layout.cells(), plan.cell_bits.value_or(0)),
                  kFrameAlignment);
}

// For a frame that holds its head and a stream, and nothing else.
std::optional<GpuRun> run_of(const Header& header, const Plan& plan, const Start& start) {
  const uint32_t cell_bits = plan.cell_bits.value_or(0);
  if (cell_bits == 0 || header.raw_bytes % width_of(header.type) != 0 ||
      header.frame_bytes != frame_bytes_of(plan) || header.frame_bytes > header.raw_bytes) {
    return std::nullopt;
  }
  return GpuRun{
      header.type,     plan.layout, cell_bits, 1, static_cast<uint32_t>(header.frame_bytes),
      header.checksum, start};
}

struct NextFrame {
  Header header;
  std::optional<GpuRun> run{};
};

// None if it is cut, damaged or too large; the CPU will say which.
std::optional<NextFrame> next_frame(Bytes frames, size_t room, AfterStream after) {
  Start start{};
  if (frames.size() < start.size()) return std::nullopt;
  copy_buffer(frames.first(start.size()), start, after);
  try {
    const Header header = parse_header(start);
    if (header.frame_bytes > frames.size() || header.raw_bytes > room) return std::nullopt;
    if (header.codec != Codec::zfp || header.nested) return NextFrame{header};
    const Head head = Head::read(header.type, header.raw_bytes / width_of(header.type),
                                 Bytes(start).last(kHeadBytes));
    if (head.carried_bytes != 0) return NextFrame{header};
    return NextFrame{header, run_of(header, head.plan, start)};
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<uint64_t> given_shape(const Coding& coding) {
  // The length of the slowest axis is never used.
  std::vector<uint64_t> shape = coding.shape.empty() ? std::vector{UINT64_MAX} : coding.shape;
  shape.push_back(std::max(coding.fields, 1));
  return shape;
}

std::optional<GpuRun> gpu_run_for(const Coding& coding, size_t block_bytes, size_t budget) {
  if (coding.verify || coding.mode.pwrel > 0 || block_bytes <= sizeof(Start)) return std::nullopt;
  const Plan plan =
      make_plan(coding.type, block_bytes / width_of(coding.type), given_shape(coding), budget);
  const Header header{{coding.type, Codec::zfp, false, block_bytes, frame_bytes_of(plan)},
                      coding.checksum};
  Start start{};
  std::ranges::copy(Head{plan}.bytes(), std::ranges::copy(header_bytes(header), start.data()).out);
  std::optional<GpuRun> run = run_of(header, plan, start);
  if (run) {
    run->fill = coding.fill;
    run->absolute = absolute_bound(coding.mode, coding.range);
  }
  return run;
}

std::optional<GpuProgress> encode_on_gpu(const GpuRun& run, Source values, Target frames,
                                         AfterStream after) {
  return try_gpu([&](const Gpu& gpu) { return gpu.encode(run, values, frames, after); });
}

std::optional<DeviceKind> decode_on_gpu(Source frames, Target values, AfterStream after,
                                        unsigned threads) {
  std::optional<NextFrame> next = next_frame(frames.bytes, values.bytes.size(), after);
  if (!next || next->header.codec != Codec::zfp) return std::nullopt;
  DeviceKind used = DeviceKind::cpu;
  for (; next; next = next_frame(frames.bytes, values.bytes.size(), after)) {
    const size_t frame_bytes = next->header.frame_bytes;
    const size_t raw_bytes = next->header.raw_bytes;
    size_t done = 0;
    if (std::optional<GpuRun>& run = next->run) {
      // The frames that follow are most likely alike, and the GPU stops where they are not.
      run->frames = std::min(frames.bytes.size() / frame_bytes, values.bytes.size() / raw_bytes);
      const auto progress =
          try_gpu([&](const Gpu& gpu) { return gpu.decode(*run, frames, values, after); });
      if (!progress) break;
      done = progress->frames;
    }
    if (done > 0) {
      used = DeviceKind::cuda;
    } else {
      decode_buffer(frames.bytes.first(frame_bytes), values.bytes.first(raw_bytes), DeviceKind::cpu,
                    after, threads);
      done = 1;
    }
    frames.bytes = frames.bytes.subspan(done * frame_bytes);
    values.bytes = values.bytes.subspan(done * raw_bytes);
  }
  if (frames.bytes.empty() && values.bytes.empty()) return used;
  decode_buffer(frames.bytes, values.bytes, DeviceKind::cpu, after, threads);
  return used;
}

}  // namespace sluice::zfp
