// Chunks differ too much for a few to stand for all. So a cheap measure of work is taken all over
// the message, and the chunks that are coded only tell how many bytes a unit of it takes.
#include <algorithm>

#include "engine/buffers.h"
#include "engine/prediction/outcome.h"

namespace sluice::prediction {
namespace {

constexpr size_t kRunValues = 16;
constexpr size_t kSurveyRuns = 2048;
constexpr size_t kMostSurveyedChunks = 1024;
constexpr size_t kRunsInCodedChunk = 256;
constexpr size_t kErrorRuns = 1024;

// About the bits for each value that differences along a row, or between two, leave.
class WorkMeter {
 public:
  WorkMeter(const Coding& coding, Bytes values)
      : values_(coding.type, coding.fill, values),
        chunk_values_(kChunkBytes / width_of(coding.type)),
        absolute_(absolute_bound(coding.mode, coding.range)),
        pwrel_(coding.mode.pwrel),
        last_bit_(coding.type == Type::bytes ? 0x1p-8 : power_of_two(-fraction_bits(coding.type))),
        lag_(coding.type == Type::bytes ? 8 : coding.fields) {
    for (size_t rank = coding.shape.size(); rank > 1 && row_ == 0; --rank) {
      const uint64_t run = lag_ * std::clamp<uint64_t>(coding.shape[rank - 1], 1, chunk_values_);
      (run <= 4 ? lag_ : row_) = run;
    }
    if (row_ > chunk_values_ / 2) row_ = 0;
  }

  [[nodiscard]] double of_chunk(size_t chunk, size_t runs) const {
    constexpr double kLeastBits = 0.03;  // even a flat chunk has tiles
    double bits = 0;
    for (size_t run = 0; run < runs; ++run) {
      const size_t within = scattered(run, runs, chunk_values_ - kRunValues, chunk);
      bits += of_run(std::max(chunk * chunk_values_ + within, row_ + lag_));
    }
    return kLeastBits + bits / static_cast<double>(runs * kRunValues);
  }

 private:
  [[nodiscard]] double step_at(double value) const {
    double bound = absolute_;
    if (pwrel_ > 0) bound = std::min(bound > 0 ? bound : HUGE_VAL, pwrel_ * std::abs(value));
    return std::max({2 * bound, last_bit_ * std::abs(value), 0x1p-1000});
  }

  [[nodiscard]] double of_run(size_t first) const {
    // About log2(1 + 2 |steps|); nothing for missing values.
    const auto bits_of = [](double steps) {
      const double size = std::isnan(steps) ? 1 : 1 + 2 * std::min(std::abs(steps), 0x1p52);
      return static_cast<double>(std::bit_cast<int64_t>(size)) * 0x1p-52 - 1023;
    };
    double along = 0;
    double across = 0;
    double scale = 0;  // from the first value that is neither missing nor zero
    for (size_t at = first; at < first + kRunValues; ++at) {
      if (std::isnan(values_[at])) continue;
      if (scale == 0 || scale > 0x1p900) scale = 1 / step_at(values_[at]);
      const auto difference = [&](size_t of) {
        return std::rint(values_[of] * scale) - std::rint(values_[of - lag_] * scale);
      };
      const double own = difference(at);
      along += bits_of(own);
      if (row_ != 0) across += bits_of(own - difference(at - row_));
    }
    return row_ != 0 ? std::min(along, across) : along;
  }

  ValueReader values_;
  size_t chunk_values_;
  double absolute_;
  double pwrel_;
  double last_bit_;
  size_t lag_;
  size_t row_ = 0;
};

struct ChunkSurvey {
  double mean_work = 0;
  std::vector<size_t> chosen;  // from the lightest to the heaviest, each for an equal share of work
};

ChunkSurvey survey_chunks(const WorkMeter& meter, size_t chunks) {
  std::vector<std::pair<double, size_t>> works(std::min(chunks, kMostSurveyedChunks));
  const size_t runs = std::max<size_t>(kSurveyRuns / works.size(), 8);
  double total = 0;
  for (size_t i = 0; i < works.size(); ++i) {
    const size_t chunk = works.size() == chunks ? i : scattered(i, works.size(), chunks);
    works[i] = {meter.of_chunk(chunk, runs), chunk};
    total += works[i].first;
  }
  std::ranges::sort(works);
  ChunkSurvey survey{total / static_cast<double>(works.size()), {}};
  const auto wanted = static_cast<double>(std::clamp<size_t>(chunks / 128, 3, 64));
  double passed = 0;
  for (const auto& [work, chunk] : works) {
    passed += work / total * wanted;
    while (passed > static_cast<double>(survey.chosen.size()) + 0.5) survey.chosen.push_back(chunk);
  }
  return survey;
}

// These codecs round each value by itself, so runs from anywhere can be coded together.
long double rounding_error(Coding coding, Bytes values) {
  if (coding.type == Type::bytes || !coding.mode.lossy()) return 0;
  const size_t width = width_of(coding.type);
  std::vector<std::byte> runs(kErrorRuns * kRunValues * width);
  for (size_t run = 0; run < kErrorRuns; ++run) {
    const size_t first = scattered(run, kErrorRuns, values.size() / width - kRunValues);
    std::copy_n(&values[first * width], kRunValues * width, &runs[run * kRunValues * width]);
  }
  coding.shape = {kErrorRuns, kRunValues};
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

Outcome sample_of_chunks(const Coding& coding, Bytes values) {
  const WorkMeter meter(coding, values);
  const ChunkSurvey survey = survey_chunks(meter, values.size() / kChunkBytes);
  Encoder encoder(coding, values.size());
  const size_t room = frame_capacity(kChunkBytes);
  const auto frame = std::make_unique_for_overwrite<std::byte[]>(room);
  double bytes = 0;
  std::vector<double> times;
  for (const size_t chunk : survey.chosen) {
    const double work = meter.of_chunk(chunk, kRunsInCodedChunk);
    const CpuTimer timer;
    const size_t coded =
        encoder.encode(values.subspan(chunk * kChunkBytes, kChunkBytes), {frame.get(), room});
    times.push_back(timer.seconds());
    bytes += static_cast<double>(coded) / work * survey.mean_work;
  }
  bytes =
      std::min<double>(bytes / static_cast<double>(times.size()), kChunkBytes + kFrameHeaderBytes);
  // The first chunk is also studied, and finds caches cold.
  std::ranges::sort(times);
  const double chunks = static_cast<double>(values.size()) / kChunkBytes;
  return {codec_used(coding), (bytes + static_cast<double>(coding.frame_overhead)) * chunks,
          times[(times.size() - 2) / 2] * chunks, rounding_error(coding, values)};
}

}  // namespace sluice::prediction
