#include "engine/prediction/predictor.h"

#include <algorithm>
#include <string>
#include <utility>

#include "config/error.h"
#include "engine/blocks/sample.h"
#include "engine/blocks/shape_search.h"
#include "engine/codec_trial.h"
#include "engine/fp_environment.h"
#include "engine/multilevel/codec.h"
#include "engine/prediction/goal.h"
#include "engine/prediction/outcome.h"

namespace sluice {
namespace prediction {
namespace {

constexpr size_t kLargestCodedWhole = 4 * kChunkBytes;
constexpr size_t kLargestForQuickTrial = size_t{16} << 20;
constexpr size_t kLeastSampledBlocks = 6;
constexpr size_t kMostSampledBlocks = 16;

bool has_width(const Range& range) { return range.max > range.min; }

// Boxes take longer for each value than a block does, so a piece is coded to be timed.
double seconds_for_a_byte(Codec codec, zfp::Request request, Bytes block) {
  const size_t width = width_of(request.type);
  const Bytes piece = block.subspan((block.size() - kChunkBytes) / width / 2 * width, kChunkBytes);
  if (codec == Codec::zfp) {
    if (request.budget) request.budget = *request.budget * kChunkBytes / block.size();
    const CpuTimer timer;
    zfp::encode(request, piece, {}, 1);
    return timer.seconds() / kChunkBytes;
  }
  const multilevel::Bounds bounds{request.bounds.absolute, request.bounds.pwrel,
                                  request.bounds.fill};
  const multilevel::Plan plan = multilevel::make_plan(request.type, piece, request.shape, bounds);
  const CpuTimer timer;
  multilevel::encode(request.type, plan, bounds, piece, {}, 1);
  return timer.seconds() / kChunkBytes;
}

// Of multilevel to a bound, or of zfp in any mode.
Outcome sample_of_blocks(const Coding& coding, Bytes values) {
  std::vector<Bytes> blocks;
  for (Bytes rest = values; !rest.empty(); rest = rest.subspan(blocks.back().size())) {
    blocks.push_back(rest.first(chunk_bytes_for(coding, rest.size())));
  }
  const bool is_zfp = coding.codec == Codec::zfp;
  const std::vector<uint64_t> shape =
      coding.mode.ratio > 0 ? coding.shape : shape_for_blocks(coding, values.size(), blocks[0]);
  const multilevel::Bounds bounds{absolute_bound(coding.mode, coding.range), coding.mode.pwrel,
                                  coding.fill};
  zfp::Request request{coding.type, shape, {bounds.absolute, bounds.pwrel, bounds.fill}};
  // A block's plan and coarse passes touch most of its pages, however few its boxes are.
  const size_t taken = std::min(
      blocks.size(), std::clamp(blocks.size() / 5, kLeastSampledBlocks, kMostSampledBlocks));
  const size_t points = points_to_sample(coding.codec, coding.type, values.size()) / taken;
  Distortion distortion;
  double bytes = 0;
  double seen = 0;
  for (size_t i = 0; i < taken; ++i) {
    const Bytes block = blocks[taken == blocks.size() ? i : scattered(i, taken, blocks.size())];
    const auto raw = static_cast<double>(block.size());
    if (coding.mode.ratio > 0) request.budget = raw / coding.mode.ratio;
    const double payload =
        is_zfp ? sample_zfp(request, block, points, &distortion)
               : sample_multilevel(coding.type,
                                   multilevel::make_plan(coding.type, block, shape, bounds), bounds,
                                   block, points, &distortion);
    bytes +=
        std::min(payload, raw) + static_cast<double>(kFrameHeaderBytes + coding.frame_overhead);
    seen += raw;
  }
  const auto size = static_cast<double>(values.size());
  return {coding.codec, bytes * size / seen,
          size * seconds_for_a_byte(coding.codec, request, blocks[blocks.size() / 2]),
          distortion.mean_square()};
}

// One array under any codec and mode.
struct Forecast {
  Bytes values;
  std::optional<double> storage;

  [[nodiscard]] Prediction predict(const Coding& coding) const {
    return report(coding, values.empty() ? Outcome{codec_for_storage(coding.codec)} : of(coding));
  }

  [[nodiscard]] std::optional<Prediction> search(Coding coding, Goal goal, double least) const {
    if (coding.type == Type::bytes || !has_width(coding.range)) return std::nullopt;
    return search_for_goal(goal, least, coding.type, coding.range, [&](double bound) {
      coding.mode.abs = bound;
      return predict(coding);
    });
  }

 private:
  [[nodiscard]] double size() const { return static_cast<double>(values.size()); }

  [[nodiscard]] Prediction report(const Coding& coding, const Outcome& outcome) const {
    const long double width = static_cast<long double>(coding.range.max) - coding.range.min;
    const double stored = outcome.bytes + static_cast<double>(coding.message_overhead);
    return {coding.mode,
            outcome.codec,
            absolute_bound(coding.mode, coding.range),
            values.empty() ? 0 : size() / stored,
            outcome.seconds,
            outcome.mean_square > 0
                ? static_cast<double>(10 * std::log10(width * width / outcome.mean_square))
                : HUGE_VAL};
  }

  [[nodiscard]] Outcome of(Coding coding) const {
    // On a large array the trial that compressing makes would take as long as all the rest.
    const bool skips_trial =
        values.size() > kLargestForQuickTrial && multilevel_is_candidate(coding);
    if (coding.codec == Codec::automatic && skips_trial) return of_multilevel(coding);
    const auto source = [&](uint64_t at, MutableBytes room) {
      return values.subspan(at, room.size());
    };
    coding.codec = choose_stored_codec(coding, values.size(), source, storage);
    coding.codec = codec_used(coding);
    if (values.size() <= kLargestCodedWhole) return code_all(coding, values);
    if (coding.codec == Codec::zfp) return of_zfp(coding);
    if (coding.mode.ratio > 0) return to_size(coding);
    return coding.codec == Codec::multilevel ? of_multilevel(coding)
                                             : sample_of_chunks(coding, values);
  }

  // A block that huffman makes smaller is left to it.
  [[nodiscard]] Outcome of_multilevel(Coding coding) const {
    const bool named = coding.codec == Codec::multilevel;
    coding.codec = Codec::huffman;
    const Outcome plain = sample_of_chunks(coding, values);
    coding.codec = Codec::multilevel;
    const Outcome own = sample_of_blocks(coding, values);
    if (!named) {
      return multilevel_wins({plain.bytes / size(), own.bytes / size()}, storage) ? own : plain;
    }
    if (own.bytes <= plain.bytes) return own;
    return {own.codec, plain.bytes, own.seconds + plain.seconds, plain.mean_square};
  }

  // What zfp cannot shrink, or cannot give so few bits, is left to huffman.
  [[nodiscard]] Outcome of_zfp(Coding coding) const {
    const Outcome own = sample_of_blocks(coding, values);
    if (own.bytes < size()) return own;
    coding.codec = Codec::huffman;
    Outcome nested = of(coding);
    nested.codec = own.codec;
    return nested;
  }

  // The size is what ratio:N allows, unless a bound needs more or the exact values less.
  [[nodiscard]] Outcome to_size(Coding coding) const {
    const double ratio = std::exchange(coding.mode.ratio, 0);
    const double allowed = size() / ratio - static_cast<double>(coding.message_overhead);
    Coding exact = coding;
    exact.mode = {};
    const Outcome lossless = of(exact);
    if (lossless.bytes <= allowed) return lossless;
    coding.binary_step = coding.codec != Codec::multilevel;
    if (coding.mode.lossy()) {
      const Outcome bounded = of(coding);
      if (bounded.bytes >= allowed) return bounded;
    }
    coding.mode.rel = 0;
    const auto found = search(coding, Goal::ratio, ratio);
    coding.mode.abs = found ? found->bound : std::max(-coding.range.min, coding.range.max);
    Outcome outcome = of(coding);
    if (!found) return outcome;
    if (coding.binary_step) {
      // Some tiles take the next finer step.
      coding.mode.abs /= 2;
      const Outcome finer = of(coding);
      const double share = (allowed - outcome.bytes) / std::max(finer.bytes - outcome.bytes, 1.0);
      outcome.mean_square += (finer.mean_square - outcome.mean_square) * std::min(share, 1.0);
    }
    outcome.bytes = allowed;
    outcome.seconds *= coding.binary_step ? 2 : 3;  // typical counts of attempts
    return outcome;
  }
};

}  // namespace
}  // namespace prediction

Predictor::Predictor(Coding coding, Bytes values, const PredictorOptions& options)
    : coding_(std::move(coding)),
      values_(values),
      storage_(options.storage),
      range_is_exact_(options.exact_range || coding_.type == Type::bytes ||
                      values.size() <= kLargestReadForRange) {
  if (values.size() % width_of(coding_.type) != 0) {
    throw Error(Cause::bad_input, "the input ends inside a value");
  }
  // The CPU stands in for a device, with the frames that the device would give.
  if (is_fpga(coding_.device)) coding_.codec = codec_for_storage(coding_.codec);
  coding_.binary_step = is_fpga(coding_.device);
  coding_.device = DeviceKind::cpu;
  coding_.threads = 1;
  coding_.largest_chunk = kBlockChunkBytes;
  coding_.mode = {};
  coding_.range = {};
  if (!range_is_exact_) {
    coding_.range =
        in_default_fp_environment([&] { return prediction::estimate_range(coding_, values); });
  }
  // A sample without two different values tells nothing of the range.
  range_is_exact_ = !prediction::has_width(coding_.range);
  if (range_is_exact_) extend_range(coding_.range, values, coding_.type, coding_.fill);
}

Prediction Predictor::predict(const Mode& mode) const {
  Coding coding = coding_;
  if (coding.type != Type::bytes && mode.lossy()) coding.mode = mode;
  return in_default_fp_environment([&] {
    return prediction::Forecast{values_, storage_}.predict(coding);
  });
}

Prediction Predictor::reach(Goal goal, double least) const {
  if (!(least > 0) || std::isinf(least)) {
    throw Error(Cause::bad_input, "a goal must be a finite number above 0");
  }
  const Prediction lossless = predict({});
  if (goal == Goal::ratio && lossless.ratio >= least) return lossless;
  const auto found = in_default_fp_environment([&] {
    return prediction::Forecast{values_, storage_}.search(coding_, goal, least);
  });
  if (found || goal == Goal::psnr) return found.value_or(lossless);
  throw Error(Cause::bad_input,
              "no bound is predicted to reach " + to_string(Mode{.ratio = least}));
}

}  // namespace sluice
