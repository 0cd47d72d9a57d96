#include <algorithm>

#include "engine/buffers.h"
#include "engine/prediction/probes.h"
#include "engine/prediction/survey.h"

namespace sluice::prediction {
namespace {

constexpr size_t kErrorRuns = 1024;
constexpr size_t kErrorRunValues = 16;

// These codecs round each value by itself, so runs from anywhere can be coded together.
long double rounding_error(Coding coding, Bytes values) {
  if (coding.type == Type::bytes || !coding.mode.lossy()) return 0;
  const size_t width = width_of(coding.type);
  std::vector<std::byte> runs(kErrorRuns * kErrorRunValues * width);
  const Probes probes(coding.type, values.size());
  for (size_t run = 0; run < kErrorRuns; ++run) {
    const size_t first = probes[scattered(run, kErrorRuns, probes.count())];
    std::copy_n(&values[first * width], kErrorRunValues * width,
                &runs[run * kErrorRunValues * width]);
  }
  coding.shape = {kErrorRuns, kErrorRunValues};
  coding.fields = 1;
  return code_all(coding, runs).mean_square;
}

}  // namespace

Outcome code_all(const Coding& coding, Bytes values) {
  const size_t room = frames_capacity(values.size());
  const auto frames = std::make_unique_for_overwrite<std::byte[]>(room);
  const CpuTimer timer;
  const size_t bytes = BufferEncoder(coding, values).encode({frames.get(), room});
  const double seconds = timer.seconds();
  std::vector<std::byte> decoded(values.size());
  decode_buffer({frames.get(), bytes}, decoded, DeviceKind::cpu);
  Distortion distortion;
  distortion.add(coding.type, coding.fill, values, decoded);
  const size_t count = divide_up(values.size(), chunk_bytes_for(coding, values.size()));
  return {codec_used(coding), static_cast<double>(bytes + count * coding.frame_overhead), seconds,
          distortion.mean_square()};
}

Outcome sample_of_chunks(const Coding& coding, Bytes values, const Survey& survey, Care care) {
  std::vector<Bytes> whole_chunks(values.size() / kChunkBytes);
  for (size_t i = 0; i < whole_chunks.size(); ++i) {
    whole_chunks[i] = values.subspan(i * kChunkBytes, kChunkBytes);
  }
  Encoder encoder(coding, values.size());
  const size_t room = frame_capacity(kChunkBytes);
  const auto frame = std::make_unique_for_overwrite<std::byte[]>(room);
  double bytes = 0;
  std::vector<double> times;
  const double root = std::sqrt(whole_chunks.size());
  const auto count = static_cast<size_t>(care == Care::full ? std::clamp(0.7 * root - 4, 3.0, 32.0)
                                                            : std::clamp(0.12 * root, 2.0, 8.0));
  for (const auto& [chunk, weight] : survey.pick(whole_chunks, count)) {
    const CpuTimer timer;
    bytes += weight * static_cast<double>(encoder.encode(chunk, {frame.get(), room}));
    times.push_back(timer.seconds());
  }
  // The first chunk is also studied, and finds caches cold.
  std::ranges::sort(times);
  const double chunks = static_cast<double>(values.size()) / kChunkBytes;
  bytes = std::min(bytes, chunks * (kChunkBytes + kFrameHeaderBytes));
  return {codec_used(coding), bytes + static_cast<double>(coding.frame_overhead) * chunks,
          times[(std::max<size_t>(times.size(), 2) - 2) / 2] * chunks,
          care == Care::full ? rounding_error(coding, values) : 0};
}

}  // namespace sluice::prediction
