#include "engine/blocks/shape_search.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "engine/pack/row_search.h"
#include "engine/pack/word_sample.h"
#include "engine/special_values.h"

namespace sluice {
namespace {

// Finds axes as distances between values, by how well a difference along each of them predicts.
template <class Real>
class AxisSearch {
 public:
  AxisSearch(const FillValues& fill, uint64_t message_count, Bytes block)
      : fill_(fill),
        special_(fill),
        message_count_(message_count),
        block_(block),
        count_(block.size() / sizeof(Real)) {}

  std::vector<uint64_t> shape(size_t fields) {
    if (count_ < kLeastValues) return {0, fields};
    choose_probes();
    if (fields == 1) fields = find_fields();
    const std::vector<size_t> distances = candidates(fields);
    const size_t first = best_of(distances, {fields});
    if (first == 0) return {0, fields};
    const size_t second = best_of(nesting_with(first, fields, distances), {fields, first});
    if (second == 0) return {0, first / fields, fields};
    const auto [row, plane] = std::minmax(first, second);
    return {0, plane / row, row / fields, fields};
  }

 private:
  using Distances = std::vector<size_t>;

  static constexpr size_t kLeastValues = 512;
  static constexpr size_t kShortestAxis = 4;
  static constexpr size_t kMostRows = 1024;  // of a plane that does not divide the message
  static constexpr size_t kRoughProbes = 48;
  static constexpr size_t kFinalists = 8;
  static constexpr double kClearGain = 0.25;  // bits for each value

  [[nodiscard]] Real value_at(size_t at) const { return load<Real>(&block_[at * sizeof(Real)]); }

  [[nodiscard]] bool is_missing(size_t at) const {
    return special_.missing(std::bit_cast<BitsOf<Real>>(value_at(at)));
  }

  // In the second half, where the data moves: a flat stretch is like every other row.
  void choose_probes() {
    const size_t wanted = std::clamp<size_t>(count_ / 512, kRoughProbes, 384);
    uint64_t random = 0;
    for (size_t tries = 0; tries < 8 * wanted && probes_.size() < wanted; ++tries) {
      random = random * 6364136223846793005U + 1442695040888963407U;
      const size_t at = count_ - 1 - (random >> 32) % (count_ / 2);
      if (!is_missing(at) && value_at(at) != value_at(at - 1)) probes_.push_back(at);
    }
  }

  // `at` less the value `distance` before it, of which the same is done along each known axis.
  [[nodiscard]] double difference(size_t at, size_t distance, std::span<const size_t> known) const {
    if (known.empty()) return double{value_at(at)} - value_at(at - distance);
    return difference(at, distance, known.subspan(1)) -
           difference(at - known[0], distance, known.subspan(1));
  }

  // The mean of about log2 of what is left. A miss or a hit counts only so much beside the value.
  [[nodiscard]] double misfit(size_t distance, const Distances& known, size_t most_probes) const {
    const auto probes = std::span(probes_).first(std::min(most_probes, probes_.size()));
    int64_t total = 0;
    for (const size_t at : probes) {
      const double step = std::abs(difference(at, 1, {}));
      const double most = 4 * (std::abs(double{value_at(at)}) + step);
      const double left = std::abs(difference(at, distance, known)) + step * 0x1p-12;
      total += std::bit_cast<int64_t>(std::abs(left < most ? left : most)) >> 32;
    }
    return static_cast<double>(total) * 0x1p-20 /
           static_cast<double>(probes.size() + (probes.empty() ? 1 : 0));
  }

  // A few exact hits, as whole numbers have, lower a mean too.
  [[nodiscard]] bool mostly_nearer(size_t lag) const {
    const size_t nearer = std::ranges::count_if(probes_, [&](size_t at) {
      return std::abs(difference(at, lag, {})) < std::abs(difference(at, 1, {}));
    });
    return 4 * nearer > 3 * probes_.size();
  }

  [[nodiscard]] size_t find_fields() const {
    size_t fields = 1;
    double least = misfit(1, {}, 4 * kRoughProbes);
    for (size_t lag = 2; lag <= pack::kMaxLag; ++lag) {
      const double bits = misfit(lag, {}, 4 * kRoughProbes);
      if (bits > least - 4 * kClearGain || !mostly_nearer(lag)) continue;
      least = bits;
      fields = lag;
    }
    return fields;
  }

  [[nodiscard]] bool fits(size_t distance, size_t fields) const {
    return distance % fields == 0 && distance >= kShortestAxis * fields && distance <= count_ / 3;
  }

  // The axes of a whole array divide its length. A part of one may still have the row that pack
  // finds.
  [[nodiscard]] Distances candidates(size_t fields) const {
    Distances distances;
    for (uint64_t low = 2; low * low <= message_count_ && low <= count_ / 3; ++low) {
      if (message_count_ % low != 0) continue;
      distances.insert(distances.end(), {low, message_count_ / low});
    }
    if (block_.size() >= kChunkBytes / 2) {
      const Bytes chunk =
          block_.first(count_ * sizeof(Real)).last(std::min(kChunkBytes, count_ * sizeof(Real)));
      const auto mapping = sizeof(Real) == 4 ? pack::Mapping::bits32 : pack::Mapping::bits64;
      const size_t longest = std::min(message_count_ / 32, chunk.size() / sizeof(Real) / 4);
      distances.push_back(pack::find_row({{mapping}, fill_}, chunk, fields, longest));
    }
    std::erase_if(distances, [&](size_t distance) { return !fits(distance, fields); });
    return distances;
  }

  // What was found is either a row, with a plane as a multiple, or a plane of shorter rows.
  [[nodiscard]] Distances nesting_with(size_t found, size_t fields, Distances distances) const {
    for (size_t k = kShortestAxis; message_count_ % found != 0 && k <= kMostRows; ++k) {
      distances.insert(distances.end(), {found * k, found % k == 0 ? found / k : 0});
    }
    std::erase_if(distances, [&](size_t distance) {
      const auto [inner, outer] = std::minmax(found, distance);
      return !fits(distance, fields) || outer % inner != 0 || outer < kShortestAxis * inner;
    });
    return distances;
  }

  // Where the known axes leave only noise, the values' own likeness still tells. None unless the
  // distance does clearly better than a shorter one, as an axis does.
  [[nodiscard]] std::optional<double> score(size_t distance, const Distances& known,
                                            size_t probes) const {
    const auto bits_at = [&](size_t apart) {
      return misfit(apart, known, probes) + misfit(apart, {}, probes) / 2;
    };
    const size_t unit = known.back() < distance ? known.back() : known.front();
    const double bits = bits_at(distance);
    const double shorter = bits_at(distance - std::max<size_t>(distance / unit / 3, 1) * unit);
    // Only a plane can be faint: it is sought among few distances, and a wrong one costs little.
    const bool is_plane = known.size() > 1 && known.back() < distance;
    return bits < shorter - (is_plane ? 1 : 4) * kClearGain ? std::optional(bits) : std::nullopt;
  }

  // 0 if none is an axis.
  [[nodiscard]] size_t best_of(Distances distances, const Distances& known) const {
    for (const size_t probes : {kRoughProbes, probes_.size()}) {
      std::vector<std::pair<double, size_t>> scores;
      for (const size_t distance : distances) {
        if (const auto bits = score(distance, known, probes)) scores.emplace_back(*bits, distance);
      }
      std::ranges::sort(scores);
      distances.resize(std::min(scores.size(), kFinalists));
      for (size_t i = 0; i < distances.size(); ++i) distances[i] = scores[i].second;
    }
    return distances.empty() ? 0 : distances.front();
  }

  FillValues fill_;
  SpecialValues<Real> special_;
  uint64_t message_count_;
  Bytes block_;
  size_t count_;
  std::vector<size_t> probes_;
};

}  // namespace

std::vector<uint64_t> shape_for_blocks(const Coding& coding, uint64_t message_bytes, Bytes block) {
  const size_t fields = std::clamp<int>(coding.fields, 1, pack::kMaxLag);
  const uint64_t count = message_bytes / width_of(coding.type);
  std::vector<uint64_t> shape = coding.shape;
  if (shape.size() > 1) {
    shape.push_back(fields);
  } else if (coding.type == Type::f32) {
    shape = AxisSearch<float>(coding.fill, count, block).shape(fields);
  } else {
    shape = AxisSearch<double>(coding.fill, count, block).shape(fields);
  }
  if (shape.back() == 1) shape.pop_back();
  if (coding.shape.size() > 1) return shape;
  uint64_t slice = 1;
  for (size_t axis = 1; axis < shape.size(); ++axis) slice *= shape[axis];
  shape.front() = divide_up(count, slice);
  return shape;
}

}  // namespace sluice
