// Predicts ratio, time and PSNR by coding a sample. docs/predict.md says how, and how well.
#pragma once

#include <functional>
#include <optional>

#include "engine/pipeline.h"

namespace sluice {

struct Prediction {
  Mode mode{};
  Codec codec = Codec::automatic;
  double bound = 0;  // the absolute one that the mode comes to; 0 if there is none
  double ratio = 1;
  double seconds = 0;  // of coding, on one core; the only figure that differs between runs
  double psnr = 0;     // infinite if no value moves
};

// The range of more bytes than this is estimated, unless a few rare values set it.
inline constexpr size_t kLargestReadForRange = size_t{16} << 20;

enum class Goal : uint8_t { psnr, ratio };

// Hears of values that are about to be read, which may still lie on a disk.
using ReadAhead = std::function<void(Bytes)>;

struct PredictorOptions {
  bool exact_range = false;         // read all values for their range, however many they are
  std::optional<double> storage{};  // as for choose_stored_codec()
  ReadAhead read_ahead = [](Bytes /*values*/) {};
};

class Predictor {
 public:
  // The coding's mode and range are not used, and its `automatic` codec is that of a stored array.
  // The values lie in host memory and must outlive this.
  Predictor(Coding coding, Bytes values, const PredictorOptions& options = {});

  [[nodiscard]] Prediction predict(const Mode& mode) const;

  // The mode `abs`, or lossless, that just gives so much. Throws an Error if none does.
  [[nodiscard]] Prediction reach(Goal goal, double least) const;

  // An estimated range lies within the true one.
  [[nodiscard]] const Range& range() const { return coding_.range; }
  [[nodiscard]] bool range_is_exact() const { return range_is_exact_; }

 private:
  void estimate_range();
  void read_range();

  Coding coding_;
  Bytes values_;
  std::optional<double> storage_;
  ReadAhead read_ahead_;
  bool range_is_exact_ = true;
};

}  // namespace sluice
