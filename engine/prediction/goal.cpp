#include "engine/prediction/goal.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace sluice::prediction {
namespace {

constexpr double kDecibelsInOctave = 6.0206;
constexpr int kMostTrials = 20;

double with_three_digits(double number) {
  std::array<char, 32> text{};
  const char* end =
      std::to_chars(text.data(), text.data() + text.size(), number, std::chars_format::general, 3)
          .ptr;
  std::from_chars(text.data(), end, number);
  return number;
}

// Bounds are in octaves here: one more takes 6 dB, and saves up to a bit a value.
struct GoalTrial {
  double octave;
  double excess;  // by which the bound seems too coarse
};

}  // namespace

std::optional<Prediction> search_for_goal(Goal goal, double least, Type type, const Range& range,
                                          const std::function<Prediction(double bound)>& at) {
  const double bits = 8.0 * static_cast<double>(width_of(type));
  const double whole = std::log2(range.max / 2 - range.min / 2) + 1;
  const double coarsest = std::min(whole, 1023.0);
  const double finest = std::max(whole - 2 * bits, -1022.0);
  double octave =
      whole + (goal == Goal::psnr ? 0.8 - least / kDecibelsInOctave : -8 - bits / least);
  std::optional<GoalTrial> fine;
  std::optional<GoalTrial> coarse;
  std::optional<Prediction> best;
  for (int trial = 0; trial < kMostTrials; ++trial) {
    octave = std::max(std::min(octave, coarsest), finest);
    const Prediction made = at(with_three_digits(std::exp2(octave)));
    const double spare = goal == Goal::psnr ? made.psnr - least : 10 * (made.ratio / least - 1);
    if (spare >= 0) best = made;
    if (spare >= 0 && spare < 0.1) break;  // 0.1 dB, or 1%
    const double saved = bits / least - bits / made.ratio;
    const double excess = std::clamp(
        goal == Goal::psnr ? -spare / kDecibelsInOctave : saved / std::min(bits / least / 2, 1.0),
        -4.0, 4.0);
    (excess < 0 ? fine : coarse) = {octave, excess};
    if (fine && coarse) {
      const double gap = coarse->octave - fine->octave;
      if (gap < 0.02) break;
      const double share = fine->excess / (fine->excess - coarse->excess);
      octave = fine->octave + gap * std::clamp(share, 0.2, 0.8);
    } else {
      if (octave == (excess < 0 ? coarsest : finest)) break;
      octave -= excess + std::copysign(0.01 * std::exp2(trial), excess);
    }
  }
  return best;
}

}  // namespace sluice::prediction
