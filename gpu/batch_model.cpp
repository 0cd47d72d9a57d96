#include "gpu/batch_model.h"

#include <algorithm>

namespace sluice::gpu {
namespace {

constexpr double kFading = 0.9;         // of all samples, with each new one
constexpr double kLeastSpread = 0.1;    // of the sizes over their mean; less would fit the noise
constexpr double kLatencyShare = 0.02;  // of the slowest step's time, that is worth growing for

}  // namespace

void CostLine::add(double bytes, double seconds) {
  weight_ = kFading * weight_ + 1;
  const double apart = bytes - mean_bytes_;
  mean_bytes_ += apart / weight_;
  mean_seconds_ += (seconds - mean_seconds_) / weight_;
  variation_ = kFading * variation_ + apart * (bytes - mean_bytes_);
  covariation_ = kFading * covariation_ + apart * (seconds - mean_seconds_);
}

bool CostLine::known() const {
  const double spread = kLeastSpread * mean_bytes_;
  return variation_ > weight_ * spread * spread && covariation_ > 0;
}

double CostLine::rate() const { return variation_ / covariation_; }
double CostLine::latency() const { return std::max(0.0, mean_seconds_ - mean_bytes_ / rate()); }

void BatchModel::add(Step step, size_t bytes, double seconds) {
  lines_[static_cast<size_t>(step)].add(static_cast<double>(bytes), seconds);
}

size_t BatchModel::next(size_t bytes, size_t largest) const {
  // Doubling also gives the samples that a fit needs.
  if (!std::ranges::all_of(lines_, &CostLine::known)) return std::min(2 * bytes, largest);
  const auto now = static_cast<double>(bytes);
  const auto& [copy_in, code, copy_out] = lines_;
  const double hidden = copy_in.bytes_within(std::max(code.seconds(now), copy_out.seconds(now)));
  // Where the copy in is the slowest step it cannot hide, and what counts is its latency.
  const CostLine& slowest = *std::ranges::max_element(
      lines_, {}, [=](const CostLine& line) { return line.seconds(now); });
  const double efficient = slowest.bytes_within(slowest.latency() / kLatencyShare);
  const double wanted = std::max({now, hidden, std::min(2 * now, efficient)});
  return static_cast<size_t>(std::min(wanted, static_cast<double>(largest)));
}

}  // namespace sluice::gpu
