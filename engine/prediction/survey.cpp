#include "engine/prediction/survey.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/prediction/probes.h"

namespace sluice::prediction {
namespace {

constexpr size_t kRunValues = 16;
constexpr size_t kLongestLag = 16;
constexpr size_t kRunsInPickedPart = 256;
constexpr double kLeastBits = 0.03;  // even a flat part has tiles

// About log2(1 + 2 |steps|); nothing for missing values.
double bits_of(double steps) {
  const double size = std::isnan(steps) ? 1 : 1 + 2 * std::min(std::abs(steps), 0x1p52);
  return static_cast<double>(std::bit_cast<int64_t>(size)) * 0x1p-52 - 1023;
}

}  // namespace

Survey::Survey(const Coding& coding, Bytes values, ReadAhead read_ahead)
    : bytes_(values),
      read_ahead_(std::move(read_ahead)),
      values_(coding.type, coding.fill, values),
      width_(width_of(coding.type)),
      absolute_(absolute_bound(coding.mode, coding.range)),
      pwrel_(coding.mode.pwrel),
      last_bit_(coding.type == Type::bytes ? 0x1p-8 : power_of_two(-fraction_bits(coding.type))),
      lag_(coding.type == Type::bytes ? 8 : coding.fields) {
  const size_t chunk_values = kChunkBytes / width_;
  for (size_t rank = coding.shape.size(); rank > 1 && row_ == 0; --rank) {
    const uint64_t run = lag_ * std::clamp<uint64_t>(coding.shape[rank - 1], 1, chunk_values);
    (run <= 4 ? lag_ : row_) = run;
  }
  lag_ = std::min(lag_, kLongestLag);
  if (row_ > chunk_values / 2) row_ = 0;
  const Probes probes(coding.type, values.size());
  for (size_t i = 0; i < probes.count(); ++i) {
    runs_.push_back({probes[i] * width_, work_at(probes[i])});
    mean_ += runs_.back().work;
  }
  mean_ /= static_cast<double>(runs_.size());
}

std::vector<Survey::Pick> Survey::pick(std::span<const Bytes> parts, size_t count,
                                       double evenness) const {
  const double base = evenness * mean_;
  const double bytes_for_a_run =
      static_cast<double>(bytes_.size()) / static_cast<double>(runs_.size());
  std::vector<std::pair<double, size_t>> ranked = by_work(parts, base);
  double left = (base + mean_) * static_cast<double>(runs_.size());
  std::vector<Pick> picks;
  // A part that has a whole share of the work stands for itself alone.
  while (!ranked.empty() &&
         (ranked.size() <= count ||
          (count > 1 && ranked.back().first * static_cast<double>(count) >= left))) {
    picks.push_back({parts[ranked.back().second], 1});
    read_ahead_(picks.back().part);
    left -= ranked.back().first;
    ranked.pop_back();
    --count;
  }
  double ranked_work = 0;  // less than is left, if the parts end before the values do
  for (const auto& each : ranked) ranked_work += each.first;
  double passed = 0;
  for (const auto& [work, index] : ranked) {
    passed += work / ranked_work * static_cast<double>(count);
    const double times = std::floor(passed + 0.5);
    if (!(times > 0)) continue;
    passed -= times;
    const Bytes part = parts[index];
    read_ahead_(part);
    const double own = (base + mean_work_in(part)) * static_cast<double>(part.size());
    picks.push_back({part, times / static_cast<double>(count) * left * bytes_for_a_run / own});
  }
  return picks;
}

std::vector<std::pair<double, size_t>> Survey::by_work(std::span<const Bytes> parts,
                                                       double base) const {
  std::vector<std::pair<double, size_t>> ranked(parts.size());
  for (size_t index = 0; index < parts.size(); ++index) ranked[index].second = index;
  for (const Run& run : runs_) {
    const std::byte* place = &bytes_[run.offset];
    const size_t index =
        std::ranges::upper_bound(parts, place, {}, &Bytes::data) - parts.begin() - 1;
    if (place < parts[index].data() + parts[index].size()) ranked[index].first += base + run.work;
  }
  std::ranges::sort(ranked);
  return ranked;
}

double Survey::mean_work_in(Bytes part) const {
  const size_t first = (part.data() - bytes_.data()) / width_;
  double total = 0;
  for (size_t run = 0; run < kRunsInPickedPart; ++run) {
    total += work_at(first + scattered(run, kRunsInPickedPart, part.size() / width_, first));
  }
  return total / kRunsInPickedPart;
}

double Survey::step_at(double value) const {
  double bound = absolute_;
  if (pwrel_ > 0) bound = std::min(bound > 0 ? bound : HUGE_VAL, pwrel_ * std::abs(value));
  return std::max({2 * bound, last_bit_ * std::abs(value), 0x1p-1000});
}

// About the bits for each value that differences along a row, or between two, leave in a run.
double Survey::work_at(size_t first) const {
  // The row above should lie in what is mapped already.
  if (first * width_ % Probes::kWindowBytes < row_ * width_) first += row_;
  first = std::clamp(first, row_ + lag_, values_.size() - kRunValues) - lag_;
  std::array<double, kRunValues + kLongestLag> own{};
  std::array<double, kRunValues + kLongestLag> above{};
  const size_t length = kRunValues + lag_;
  double scale = 0;  // from the first value that is neither missing nor zero
  for (size_t i = 0; i < length; ++i) {
    own[i] = values_[first + i];
    if (row_ != 0) above[i] = values_[first + i - row_];
    if (!std::isnan(own[i]) && (scale == 0 || scale > 0x1p900)) scale = 1 / step_at(own[i]);
  }
  for (size_t i = 0; i < length; ++i) {
    own[i] = std::rint(own[i] * scale);
    above[i] = std::rint(above[i] * scale);
  }
  double along = 0;
  double across = 0;
  for (size_t i = lag_; i < length; ++i) {
    const double difference = own[i] - own[i - lag_];
    along += bits_of(difference);
    across += bits_of(difference - (above[i] - above[i - lag_]));
  }
  return kLeastBits + std::min(along, across) / kRunValues;
}

}  // namespace sluice::prediction
