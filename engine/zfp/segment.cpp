#include "engine/zfp/segment.h"

#include "engine/header.h"
#include "engine/zfp/library.h"

namespace sluice::zfp {
namespace {

constexpr double kNoBound = std::numeric_limits<double>::infinity();
constexpr int kMostChangeWidth = 13;  // of the number that gives a change of exponent
constexpr int kMostRetries = 3;
constexpr int kSmoothingSweeps = 4;

// libzfp's errors stay well below its tolerance, the more so in larger cells. So it is asked for
// so many bits less than the bound needs, and the few values that then miss it are carried.
constexpr int spare_bits(uint32_t dimensions) { return static_cast<int>(dimensions); }

bool lies_in_rows(const Layout& layout, const CellPlaces& places) {
  return layout.fields == 1 && places.is_real(layout.cell_size() - 1);
}

class BitWriter {
 public:
  explicit BitWriter(std::vector<uint64_t>& words) : words_(words) {}

  // `bits` has no ones above the lowest `count`.
  void add(uint64_t bits, size_t count) {
    if (free_ > 0) words_.back() |= bits << (64 - free_);
    if (count > free_) words_.push_back(bits >> free_);
    free_ = (free_ - count) % 64;
  }

  void add(std::span<const uint64_t> words, size_t count) {
    for (size_t i = 0; i < count / 64; ++i) add(words[i], 64);
    if (count % 64 != 0) add(words[count / 64] & ~(~uint64_t{0} << count % 64), count % 64);
  }

  void add_change(int change) {
    const uint64_t number = change > 0 ? 2 * change : 1 - 2 * change;
    const size_t zeros = std::bit_width(number) - 1;
    add(((number ^ uint64_t{1} << zeros) << 1 | 1) << zeros, 2 * zeros + 1);
  }

 private:
  std::vector<uint64_t>& words_;
  size_t free_ = 0;  // in the last word
};

int take_change(std::span<const uint64_t> words, size_t& at) {
  const uint64_t bits = load<uint64_t>(&std::as_bytes(words)[at / 8]) >> at % 8;
  const int zeros = std::countr_zero(bits);
  if (zeros >= kMostChangeWidth) throw_damaged_frame("a cell's tolerance is impossible");
  const int number = 1 << zeros | static_cast<int>(bits >> (zeros + 1) & ((1U << zeros) - 1));
  at += 2 * zeros + 1;
  return number % 2 == 0 ? number / 2 : -(number / 2);
}

template <class Real>
class SegmentEncoder {
 public:
  SegmentEncoder(const Plan& plan, const Bounds& bounds, int finer, Bytes block)
      : plan_(plan),
        size_(plan.layout.cell_size()),
        absolute_(bounds.absolute > 0 ? bounds.absolute : kNoBound),
        pwrel_(bounds.pwrel),
        mask_(bounds),
        finer_(finer),
        block_(block),
        coder_(plan.layout.dimensions, scratch_) {
    if (plan.cell_bits) coder_.set_bits(*plan.cell_bits);
  }

  Segment run(CellRange cells) {
    Segment segment;
    BitWriter writer(segment.words);
    Real largest_error = 0;
    for (uint32_t cell = cells.first; cell < cells.last; ++cell) {
      const CellPlaces places = plan_.layout.places(cell);
      gather(places);
      const Trial trial = plan_.cell_bits ? try_cell() : fit_cell(writer);
      writer.add(scratch_, trial.bits);
      largest_error = std::max(largest_error, trial.largest_error);
      for (uint64_t left = trial.misses; left != 0; left &= left - 1) {
        const uint32_t point = std::countr_zero(left);
        if (places.is_real(point)) segment.misses.push_back(places.position(point));
      }
    }
    segment.bound = std::min(absolute_, bound_above(largest_error));
    return segment;
  }

 private:
  struct Trial {
    size_t bits = 0;
    uint64_t misses = 0;  // one bit for each point
    Real largest_error = 0;
  };

  [[nodiscard]] double bound_on(Real value) const {
    return pwrel_ > 0 ? std::min(absolute_, pwrel_ * std::abs(value)) : absolute_;
  }

  void gather(const CellPlaces& places) {
    judged_ = ~uint64_t{0} >> (64 - size_);
    if (lies_in_rows(plan_.layout, places)) {
      for (uint32_t i = 0; i < size_; i += kSide) {
        std::memcpy(&values_[i], &block_[places.position(i) * sizeof(Real)], kSide * sizeof(Real));
      }
    } else {
      for (uint32_t i = 0; i < size_; ++i) {
        values_[i] = load<Real>(&block_[places.source(i) * sizeof(Real)]);
        judged_ ^= uint64_t{!places.is_real(i)} << i;
      }
    }
    const auto hides = [&](uint32_t i) {
      return mask_.hides(std::bit_cast<BitsOf<Real>>(values_[i]));
    };
    uint32_t hidden_count = 0;
    for (uint32_t i = 0; i < size_; ++i) hidden_count += hides(i);
    if (hidden_count != 0) {
      uint64_t hidden = 0;
      for (uint32_t i = 0; i < size_; ++i) hidden |= uint64_t{hides(i)} << i;
      judged_ &= ~hidden;
      stand_in_for(hidden);
    }
    tiny_ = std::all_of(values_.begin(), values_.begin() + size_,
                        [](Real value) { return std::abs(value) < Limits<Real>::kTiny; });
  }

  // Stand-ins that join the others smoothly cost few bits, and leave the cell's exponent as it is.
  void stand_in_for(uint64_t hidden) {
    const int others = static_cast<int>(size_) - std::popcount(hidden);
    double mean = 0;
    for (uint32_t i = 0; i < size_; ++i) {
      if ((hidden >> i & 1) == 0) mean += static_cast<double>(values_[i]) / others;
    }
    for (int sweep = 0; sweep <= (others == 0 ? 0 : kSmoothingSweeps); ++sweep) {
      for (uint64_t left = hidden; left != 0; left &= left - 1) {
        const uint32_t i = std::countr_zero(left);
        values_[i] = sweep == 0 ? mean : mean_around(i);
      }
    }
  }

  [[nodiscard]] double mean_around(uint32_t point) const {
    const double weight = 0.5 / plan_.layout.dimensions;
    double mean = 0;
    for (uint32_t step = 1; step < size_; step *= kSide) {
      const uint32_t along = point / step % kSide;
      mean += weight * values_[along == 0 ? point + step : point - step];
      mean += weight * values_[along == kSide - 1 ? point - step : point + step];
    }
    return mean;
  }

  Trial try_cell() {
    static constexpr std::array<Real, kLargestCell> kZeros{};
    Trial trial;
    std::array<Real, kLargestCell> decoded;
    trial.bits = coder_.encode(tiny_ ? kZeros.data() : values_.data());
    coder_.decode(0, decoded.data());
    for (uint64_t left = judged_; left != 0; left &= left - 1) {
      const int i = std::countr_zero(left);
      if (within(std::abs(static_cast<double>(values_[i]) - decoded[i]), bound_on(values_[i]))) {
        trial.largest_error = std::max(trial.largest_error, std::abs(values_[i] - decoded[i]));
      } else {
        trial.misses |= uint64_t{1} << i;
      }
    }
    return trial;
  }

  [[nodiscard]] int first_exponent() const {
    double bound = absolute_;
    for (uint64_t left = pwrel_ > 0 ? judged_ : 0; left != 0; left &= left - 1) {
      bound = std::min(bound, bound_on(values_[std::countr_zero(left)]));
    }
    if (bound == kNoBound) return exponent_;
    if (bound == 0) return kLeastExponent;
    return std::clamp(std::ilogb(bound) + spare_bits(plan_.layout.dimensions) - finer_,
                      kLeastExponent, kMostExponent);
  }

  // Codes the cell more finely while its misses cost more than another plane would.
  Trial fit_cell(BitWriter& writer) {
    int exponent = first_exponent();
    const int finest = std::max(kLeastExponent, exponent - kMostRetries);
    for (;; --exponent) {
      coder_.set_exponent(exponent);
      const Trial trial = try_cell();
      const size_t missed_bits = 8 * (sizeof(Real) + 2) * std::popcount(trial.misses);
      if (missed_bits > size_ && exponent > finest) continue;
      writer.add_change(exponent - exponent_);
      exponent_ = exponent;
      return trial;
    }
  }

  const Plan& plan_;
  uint32_t size_;
  double absolute_;
  double pwrel_;
  Mask<Real> mask_;
  int finer_;
  Bytes block_;
  std::array<uint64_t, kCellWords> scratch_{};
  CellCoder coder_;
  int exponent_ = 0;  // of the cell before
  std::array<Real, kLargestCell> values_{};
  uint64_t judged_ = 0;  // the points that are neither padding nor hidden
  bool tiny_ = false;
};

template <class Real>
void scatter(const Layout& layout, uint32_t cell, const Real* values, MutableBytes block) {
  const CellPlaces places = layout.places(cell);
  if (lies_in_rows(layout, places)) {
    for (uint32_t i = 0; i < layout.cell_size(); i += kSide) {
      std::memcpy(&block[places.position(i) * sizeof(Real)], &values[i], kSide * sizeof(Real));
    }
    return;
  }
  for (uint32_t i = 0; i < layout.cell_size(); ++i) {
    if (places.is_real(i)) put(&block[places.position(i) * sizeof(Real)], values[i]);
  }
}

template <class Real>
void decode_cells(const Plan& plan, Bytes stream, CellRange cells, MutableBytes block) {
  // libzfp knows no end, so it reads a copy in which any one cell may run over.
  std::vector<uint64_t> words(stream.size() / 8 + kCellWords + 1);
  std::ranges::copy(stream, std::as_writable_bytes(std::span(words)).begin());
  CellCoder coder(plan.layout.dimensions, words);
  if (plan.cell_bits) coder.set_bits(*plan.cell_bits);
  std::array<Real, kLargestCell> values{};
  size_t at = 0;
  int exponent = 0;
  for (uint32_t cell = cells.first; cell < cells.last; ++cell) {
    if (!plan.cell_bits) {
      exponent += take_change(words, at);
      if (exponent < kLeastExponent || exponent > kMostExponent) {
        throw_damaged_frame("a cell's tolerance is impossible");
      }
      coder.set_exponent(exponent);
    }
    at += coder.decode(at, values.data());
    if (at > 8 * stream.size()) throw_damaged_frame("a segment is shorter than its cells");
    scatter(plan.layout, cell, values.data(), block);
  }
  if (round_up(at, 64) != 8 * stream.size()) {
    throw_damaged_frame("a segment is longer than its cells");
  }
}

}  // namespace

Segment encode_segment(Type type, const Plan& plan, const Bounds& bounds, int finer, Bytes block,
                       CellRange cells) {
  if (type == Type::f32) return SegmentEncoder<float>(plan, bounds, finer, block).run(cells);
  return SegmentEncoder<double>(plan, bounds, finer, block).run(cells);
}

void decode_segment(Type type, const Plan& plan, Bytes stream, CellRange cells,
                    MutableBytes block) {
  (type == Type::f32 ? decode_cells<float> : decode_cells<double>)(plan, stream, cells, block);
}

}  // namespace sluice::zfp
