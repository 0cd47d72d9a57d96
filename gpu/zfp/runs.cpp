#include "gpu/zfp/runs.h"

#include <algorithm>

#include "gpu/zfp/jobs.h"

namespace sluice::gpu::fixed_rate {
namespace {

constexpr u32 kSharedBytes = 48 << 10;  // what a block has without asking
// Of values. What a kernel cannot reach is staged in smaller batches.
constexpr size_t kBatchBytes = size_t{4} << 30;
constexpr size_t kStagedBatchBytes = size_t{64} << 20;

template <class Span>
bool reaches(const Context& context, const Placed<Span>& buffer, size_t alignment) {
  return buffer.place.gpu == context.gpu &&
         reinterpret_cast<uintptr_t>(buffer.bytes.data()) % alignment == 0;
}

// Queues the kernels for so many frames, in memory that they can reach.
class Launcher {
 public:
  Launcher(Context& context, const zfp::GpuRun& run, u32 count, void* values, u8* frames)
      : run_(run),
        stream_(context.code),
        count_(count),
        values_(values),
        frames_{frames, run.frame_bytes, context.zfp.findings.reserve<Findings>(count)},
        reports_(context.zfp.reports.reserve<u64>(count)) {
    runtime::clear(frames_.findings, count * sizeof(Findings), stream_);
  }

  void encode() const {
    with_kind([&]<class Real, u32 kDimensions> {
      const zfp::Mask<Real> mask({.fill = run_.fill});
      runtime::launch(EncodeCellsJob<Real, kDimensions>{cells(), mask}, cell_shape(), stream_);
    });
    runtime::launch(SealFramesJob{ends()}, {count_}, stream_);
    add_checksums(true);
  }

  void decode() const {
    runtime::launch(CompareStartsJob{ends()}, {count_}, stream_);
    with_kind([&]<class Real, u32 kDimensions> {
      runtime::launch(DecodeCellsJob<Real, kDimensions>{cells()}, cell_shape(), stream_);
    });
    add_checksums(false);
    runtime::launch(CheckFramesJob{ends()}, {count_}, stream_);
  }

  // Once the stream has finished. False if a frame was left to the CPU.
  bool count_into(zfp::GpuProgress& progress) const {
    for (const u64 report : std::span(reports_, count_)) {
      const auto bound = std::bit_cast<double>(report);
      if (report == kRefused || (run_.absolute > 0 && bound >= run_.absolute)) return false;
      progress = {progress.frames + 1, std::max(progress.largest_bound, bound)};
    }
    return true;
  }

 private:
  template <class Work>
  void with_kind(Work work) const {
    const auto with_type = [&]<class Real> {
      if (run_.layout.dimensions == 1) work.template operator()<Real, 1>();
      if (run_.layout.dimensions == 2) work.template operator()<Real, 2>();
      if (run_.layout.dimensions == 3) work.template operator()<Real, 3>();
    };
    if (run_.type == Type::f32) with_type.template operator()<float>();
    if (run_.type == Type::f64) with_type.template operator()<double>();
  }

  [[nodiscard]] runtime::Shape cell_shape() const {
    const u32 each = 4 * warp_words(width_of(run_.type), run_.layout.cell_size(), run_.cell_bits);
    const u32 warps = std::min(kCellWarps, kSharedBytes / each);
    // A warp without cells may have to write the second half of the last word.
    const u32 blocks = divide_up(round_up(run_.layout.cells(), 64), size_t{warps} * kLanes);
    return {count_ * blocks, warps, warps * each};
  }

  [[nodiscard]] Cells cells() const {
    const zfp::Layout& layout = run_.layout;
    const size_t width = width_of(run_.type);
    const size_t starts = reinterpret_cast<uintptr_t>(values_) |
                          (layout.dimensions > 1 ? layout.lengths[0] * width : 0) |
                          (count_ > 1 ? layout.count * width : 0);
    return {frames_,
            values_,
            layout,
            run_.cell_bits,
            cell_shape().blocks / count_,
            layout.fields == 1 && starts % 16 == 0};
  }

  [[nodiscard]] FrameEnds ends() const {
    const u32 end = kStartBytes + zfp::stream_bytes(run_.layout.cells(), run_.cell_bits);
    return {frames_, run_.type, end, std::bit_cast<decltype(FrameEnds::start)>(run_.start),
            reports_};
  }

  void add_checksums(bool seals) const {
    if (!run_.checksum) return;
    const u32 each = divide_up(run_.frame_bytes, kChecksumBytes);
    runtime::launch(ChecksumJob{frames_, each, seals},
                    {count_ * each, kChecksumWarps, kChecksumSharedBytes}, stream_);
  }

  const zfp::GpuRun& run_;
  runtime::Stream stream_;
  u32 count_;
  void* values_;
  Frames frames_;
  u64* reports_;
};

enum class Direction : u8 { encode, decode };

zfp::GpuProgress code(Context& context, const zfp::GpuRun& run, Direction direction, Source from,
                      Target to) {
  const bool encodes = direction == Direction::encode;
  const size_t width = width_of(run.type);
  const size_t raw_bytes = run.layout.count * width;
  const size_t each_in = encodes ? raw_bytes : run.frame_bytes;
  const size_t each_out = encodes ? run.frame_bytes : raw_bytes;
  const bool stages_in = !reaches(context, from, encodes ? width : sizeof(u32));
  const bool stages_out = !reaches(context, to, encodes ? sizeof(u32) : width);
  const size_t batch =
      divide_up(stages_in || stages_out ? kStagedBatchBytes : kBatchBytes, raw_bytes);
  Stage& stage = context.stages[0];
  zfp::GpuProgress progress;
  for (bool going = true; going && progress.frames < run.frames;) {
    const u32 count = std::min<size_t>(batch, run.frames - progress.frames);
    auto* source = const_cast<std::byte*>(&from.bytes[progress.frames * each_in]);
    std::byte* target = &to.bytes[progress.frames * each_out];
    u8* in = stages_in ? stage.in.reserve(count * each_in) : reinterpret_cast<u8*>(source);
    u8* out = stages_out ? stage.out.reserve(count * each_out) : reinterpret_cast<u8*>(target);
    if (stages_in) runtime::copy(source, count * each_in, in, context.code);
    const Launcher launcher(context, run, count, encodes ? in : out, encodes ? out : in);
    encodes ? launcher.encode() : launcher.decode();
    if (stages_out) runtime::copy(out, count * each_out, target, context.code);
    runtime::finish(context.code);
    going = launcher.count_into(progress);
  }
  return progress;
}

}  // namespace

zfp::GpuProgress encode(Context& context, const zfp::GpuRun& run, Source values, Target frames) {
  return code(context, run, Direction::encode, values, frames);
}

zfp::GpuProgress decode(Context& context, const zfp::GpuRun& run, Source frames, Target values) {
  return code(context, run, Direction::decode, frames, values);
}

}  // namespace sluice::gpu::fixed_rate
