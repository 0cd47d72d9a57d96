#include <algorithm>
#include <array>
#include <vector>

#include "engine/blocks/shape_search.h"
#include "engine/prediction/probes.h"

namespace sluice::prediction {
namespace {

constexpr size_t kWindowValues = Probes::kRunValues;
constexpr size_t kClimbs = 12;
constexpr int kMostMoves = 32;
// Where the highest peak is this much of the range above the next few, a higher one may hide.
constexpr double kLongestTail = 0.3;

struct Window {
  size_t first;
  Range range;
};

class RangeSearch {
 public:
  RangeSearch(const Coding& coding, Bytes values)
      : coding_(coding),
        values_(values),
        width_(width_of(coding.type)),
        places_(values.size() / width_ - kWindowValues + 1) {
    std::vector<uint64_t> shape = coding.shape;
    if (shape.size() < 2 && !is_half(coding.type)) {
      shape = shape_for_blocks(coding, values.size(),
                               values.first(std::min(values.size(), kBlockChunkBytes)));
    } else {
      shape.push_back(coding.fields);
    }
    size_t stride = 1;
    for (size_t rank = shape.size(); rank > 1; --rank) {
      stride *= shape[rank - 1];
      if (stride > strides_.back() && stride < places_) strides_.push_back(stride);
    }
  }

  std::optional<Range> run() {
    const Probes probes(coding_.type, values_.size());
    // Edges often hold the extremes.
    std::vector<Window> windows{look_at(0), look_at(places_ - 1)};
    for (size_t i = 0; i < probes.count(); ++i) windows.push_back(look_at(probes[i]));
    double tail = 0;
    const auto highest = [&](auto height) {
      std::ranges::partial_sort(windows, windows.begin() + kClimbs, std::greater(), height);
      std::array<double, kClimbs> peaks{};
      for (size_t i = 0; i < kClimbs; ++i) peaks[i] = climb(windows[i], height);
      const auto [least, best] = std::ranges::minmax(peaks);
      tail = std::max(tail, best - least);
      return best;
    };
    const Range range{-highest([](const Window& window) { return -window.range.min; }),
                      highest([](const Window& window) { return window.range.max; })};
    const bool is_sure = tail < kLongestTail * (range.max - range.min);
    return is_sure && range.max > range.min ? std::optional(range) : std::nullopt;
  }

 private:
  [[nodiscard]] Window look_at(size_t first) const {
    Window window{first, {}};
    extend_range(window.range, values_.subspan(first * width_, kWindowValues * width_),
                 coding_.type, coding_.fill);
    return window;
  }

  // Moves along the axes for as long as that leads higher.
  template <class Height>
  [[nodiscard]] double climb(Window best, Height height) const {
    size_t from = SIZE_MAX;
    for (int move = 0; move < kMostMoves && best.first != from; ++move) {
      from = best.first;
      for (const size_t stride : strides_) {
        for (const size_t steps : {1, 3, 9}) {
          for (const size_t to : {from - steps * stride, from + steps * stride}) {
            if (to < places_) best = std::ranges::max(best, look_at(to), {}, height);
          }
        }
      }
    }
    return height(best);
  }

  const Coding& coding_;
  Bytes values_;
  size_t width_;
  size_t places_;
  std::vector<size_t> strides_{kWindowValues / 2};
};

}  // namespace

std::optional<Range> estimate_range(const Coding& coding, Bytes values) {
  return RangeSearch(coding, values).run();
}

}  // namespace sluice::prediction
