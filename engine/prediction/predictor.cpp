#include "engine/prediction/predictor.h"

#include <algorithm>
#include <string>
#include <utility>

#include "config/error.h"
#include "engine/codec_trial.h"
#include "engine/fp_environment.h"
#include "engine/prediction/goal.h"
#include "engine/prediction/probes.h"
#include "engine/prediction/survey.h"

namespace sluice {
namespace prediction {
namespace {

constexpr size_t kLargestCodedWhole = 4 * kChunkBytes;
constexpr size_t kLargestForQuickTrial = size_t{16} << 20;
constexpr double kRoughShare = 0.9;  // of a rough size, which the true one seldom falls below

bool has_width(const Range& range) { return range.max > range.min; }

// One array under any codec and mode.
struct Forecast {
  Bytes values;
  std::optional<double> storage;
  ReadAhead read_ahead;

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
    if (coding.codec == Codec::multilevel) return of_multilevel(coding);
    return sample_of_chunks(coding, values, Survey(coding, values, read_ahead));
  }

  // A block that huffman makes smaller is left to it.
  [[nodiscard]] Outcome of_multilevel(Coding coding) const {
    const bool named = coding.codec == Codec::multilevel;
    const Survey survey(coding, values, read_ahead);
    coding.codec = Codec::multilevel;
    const Outcome own = sample_of_blocks(coding, values, survey);
    coding.codec = Codec::huffman;
    const auto wins_over = [&](double bytes) {
      return named ? own.bytes <= bytes
                   : multilevel_wins({bytes / size(), own.bytes / size()}, storage);
    };
    if (wins_over(kRoughShare * sample_of_chunks(coding, values, survey, Care::rough).bytes))
      return own;
    const Outcome plain = sample_of_chunks(coding, values, survey);
    if (wins_over(plain.bytes)) return own;
    if (!named) return plain;
    return {own.codec, plain.bytes, own.seconds + plain.seconds, plain.mean_square};
  }

  // What zfp cannot shrink, or cannot give so few bits, is left to huffman.
  [[nodiscard]] Outcome of_zfp(Coding coding) const {
    const Outcome own = sample_of_blocks(coding, values, Survey(coding, values, read_ahead));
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
      read_ahead_(options.read_ahead) {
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
  if (!options.exact_range && values.size() > kLargestReadForRange) estimate_range();
  if (range_is_exact_ && coding_.type != Type::bytes) read_range();
}

void Predictor::estimate_range() {
  using prediction::Probes;
  const Probes probes(coding_.type, values_.size());
  for (size_t i = 0; i < probes.count(); i += probes.count() / Probes::kWindows) {
    const size_t at = probes[i] * width_of(coding_.type);
    const Bytes rest = values_.subspan(at - at % Probes::kWindowBytes);
    read_ahead_(rest.first(std::min(rest.size(), Probes::kWindowBytes)));
  }
  if (coding_.type == Type::bytes) return;
  const auto estimate =
      in_default_fp_environment([&] { return prediction::estimate_range(coding_, values_); });
  range_is_exact_ = !estimate;
  coding_.range = estimate.value_or(Range{});
}

void Predictor::read_range() {
  constexpr size_t kStepBytes = size_t{8} << 20;
  for (Bytes rest = values_; !rest.empty();) {
    const Bytes step = rest.first(std::min(rest.size(), kStepBytes));
    read_ahead_(rest.first(std::min(rest.size(), 2 * kStepBytes)));
    extend_range(coding_.range, step, coding_.type, coding_.fill);
    rest = rest.subspan(step.size());
  }
}

Prediction Predictor::predict(const Mode& mode) const {
  Coding coding = coding_;
  if (coding.type != Type::bytes && mode.lossy()) coding.mode = mode;
  return in_default_fp_environment([&] {
    return prediction::Forecast{values_, storage_, read_ahead_}.predict(coding);
  });
}

Prediction Predictor::reach(Goal goal, double least) const {
  if (!(least > 0) || std::isinf(least)) {
    throw Error(Cause::bad_input, "a goal must be a finite number above 0");
  }
  const Prediction lossless = predict({});
  if (goal == Goal::ratio && lossless.ratio >= least) return lossless;
  const auto found = in_default_fp_environment([&] {
    return prediction::Forecast{values_, storage_, read_ahead_}.search(coding_, goal, least);
  });
  if (found || goal == Goal::psnr) return found.value_or(lossless);
  throw Error(Cause::bad_input,
              "no bound is predicted to reach " + to_string(Mode{.ratio = least}));
}

}  // namespace sluice
