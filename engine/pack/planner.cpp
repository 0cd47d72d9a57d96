#include "engine/pack/planner.h"

#include <algorithm>
#include <cmath>

#include "engine/pack/grids.h"
#include "engine/pack/row_search.h"
#include "engine/pack/word_sample.h"

namespace sluice::pack {
namespace {

constexpr size_t kSearchEvery = 32;  // chunks
constexpr size_t kSecondSearch = 2;  // the first chunk of a field is often its flat edge

}  // namespace

std::optional<int> exponent_for(double bound, size_t width) {
  if (!(bound >= power_of_two(min_exponent(width)))) return std::nullopt;
  return std::min(std::ilogb(bound), max_exponent(width) - 1) + 1;
}

std::optional<int> exponent_for(const Mode& mode, const Range& range, size_t width) {
  if (mode.pwrel > 0 && !(mode.abs > 0 || mode.rel > 0)) return max_exponent(width);
  return exponent_for(absolute_bound(mode, range), width);
}

Plan widen(Plan plan) {
  plan.mapping = wider_than(plan.mapping, plan.exact);
  return is_grid(plan.mapping) ? plan : Plan{{plan.mapping, plan.predictor}};
}

Planner::Planner(Type type, const FillValues& fill, const std::vector<uint64_t>& shape, int fields,
                 uint64_t message_bytes, double pwrel)
    : type_(type),
      fill_(fill),
      message_bytes_(message_bytes),
      fields_(std::clamp<int>(fields, 1, kMaxLag)) {
  if (pwrel > 0 && type != Type::bytes) digits_ = digits_for(pwrel);
  // Short last dimensions are fields, and the first that makes a long enough run is the row.
  uint64_t run = fields_;
  for (size_t rank = shape.size(); rank > 1 && type != Type::bytes && run < kMinRow; --rank) {
    run *= std::clamp<uint64_t>(shape[rank - 1], 1, kMaxRow + 1);
    if (run <= 4) fields_ = run;
    shape_given_ = true;
  }
  if (run >= kMinRow && run <= kMaxRow) row_bytes_ = run * width_of(type);
}

void Planner::look_at(Bytes chunk, RemoteChunk* remote) {
  chunk_ = chunk;
  remote_ = remote;
  range_ = remote == nullptr ? std::nullopt : remote->fetch_samples(usable_row(width_of(type_)));
  search_due_ |=
      chunks_ % kSearchEvery == 0 || (chunks_ == kSecondSearch && last_.predictor.row == 0);
  ++chunks_;
  if (type_ == Type::f32) survey<float>();
  if (type_ == Type::f64) survey<double>();
  if (digits_) top_step_ = top_step(range().min, range().max, *digits_, width_of(type_));
}

const Range& Planner::range() {
  if (!range_) extend_range(range_.emplace(), chunk_, type_, fill_);
  return *range_;
}

bool Planner::learns_from_next() const {
  return search_due_ || chunks_ % kSearchEvery == 0 || chunks_ <= kSecondSearch;
}

template <class Real>
void Planner::survey() {
  constexpr int kFraction = std::numeric_limits<Real>::digits - 1;
  constexpr int kBias = std::numeric_limits<Real>::max_exponent - 1;
  const SpecialValues<Real> special(fill_);
  const size_t count = chunk_.size() / sizeof(Real);
  spots_ = 0;
  finest_bit_ = max_exponent(sizeof(Real));
  // Load first and judge later, so that the cache misses overlap.
  std::array<BitsOf<Real>, kSpots> spots{};
  const size_t runs = sample_runs(chunk_.size());
  const size_t each = kSpots / runs;
  if (count < kSampleRun) std::memcpy(spots.data(), chunk_.data(), count * sizeof(Real));
  for (size_t run = 0; run < runs && count >= kSampleRun; ++run) {
    const size_t first = spread(run, runs, count - kSampleRun);
    for (size_t i = 0; i < each; ++i) {
      const size_t at = first + i * (runs + 1);
      spots[run * each + i] = load<BitsOf<Real>>(chunk_.data() + at * sizeof(Real));
    }
  }
  for (const auto bits : spots) {
    if (bits == 0 || special.keeps_bits(bits)) continue;
    const int magnitude = static_cast<int>((bits & ~special.kSign) >> kFraction) - kBias;
    magnitudes_[spots_++] = magnitude;
    const int zeros = std::countr_zero(bits | special.kSmallestNormal);
    finest_bit_ = std::min(finest_bit_, magnitude - kFraction + zeros);
  }
}

bool Planner::reaches(int exponent, Mapping mapping) const {
  const auto beyond = std::count_if(magnitudes_.begin(), magnitudes_.begin() + spots_,
                                    [&](int top) { return top >= exponent + grid_bits(mapping); });
  return static_cast<size_t>(beyond) <= spots_ / 16;
}

Plan Planner::lossless_plan() const {
  if (is_half(type_)) return {{Mapping::bits16, last_.predictor}};
  const size_t width = width_of(type_);
  const Mapping grid = width == 4 ? Mapping::grid32 : Mapping::grid64;
  // Values that use under 21 bits of a common grid are unlikely to lie on it by chance.
  if (spots_ >= 4 && finest_bit_ >= min_exponent(width) && reaches(finest_bit_ - 10, grid)) {
    return {{grid, last_.predictor, finest_bit_}, fill_, true};
  }
  return {{width == 4 ? Mapping::bits32 : Mapping::bits64, last_.predictor}};
}

Plan Planner::with_exponent(int exponent) const {
  const Mapping narrow = grid_for(type_, tapers());
  const Mapping wide = tapers() ? Mapping::wide_tapered64 : Mapping::wide_grid64;
  const int digits = digits_.value_or(0);
  if (tapers()) exponent = std::min(exponent, top_step_);
  for (const Mapping grid : {narrow, type_ == Type::f64 ? wide : narrow}) {
    if (tapers() && digits > max_digits(grid)) continue;
    if (reaches(exponent, grid)) return {{grid, last_.predictor, exponent, digits}, fill_};
  }
  return lossless_plan();
}

Estimate Planner::estimate(std::optional<int> exponent) {
  if (type_ == Type::bytes && search_due_) {
    // Untyped data: see what it looks most like.
    size_t least = SIZE_MAX;
    for (const Mapping mapping : {Mapping::ints, Mapping::bits32, Mapping::bits64}) {
      const WordSample sample(Plan{{mapping}}, chunk_, 0);
      const size_t bytes = std::min(sample.bytes({1, 0}), sample.bytes({sample.best_lag(8), 0}));
      if (bytes < least) last_.mapping = mapping;
      least = std::min(least, bytes);
    }
  }
  Plan plan{{last_.mapping}};
  if (type_ != Type::bytes) plan = exponent ? with_exponent(*exponent) : lossless_plan();
  Estimate chosen = choose_predictor(plan);
  // These grids can be finer than the values in a way that no shift takes back.
  if (is_tapered(plan.mapping) || (is_half(type_) && is_grid(plan.mapping))) {
    const auto cost = [&](const Estimate& each) {
      return each.bytes + (is_half(type_) ? each.escapes * width_of(type_) : 0);
    };
    const Estimate exact = choose_predictor(lossless_plan());
    if (cost(exact) <= cost(chosen)) chosen = exact;
  }
  last_ = chosen.plan;
  return chosen;
}

void Planner::search_row(const Plan& plan) {
  const size_t width = element_bytes(plan.mapping);
  if (message_bytes_ < kChunkBytes / 2) return;
  // The search is kept to a few percent of the time that the message takes.
  const size_t longest = std::min(message_bytes_ / 128, chunk_.size() / width / 4);
  std::optional<size_t> row;
  if (remote_ != nullptr)
    row = remote_->find_row(is_half(type_) ? fill_ : plan.fill, fields_, longest);
  if (!row) row = find_row_here(plan, longest);
  if (*row == 0) return;
  row_bytes_ = *row * width;
  if (remote_ != nullptr) remote_->fetch_samples(usable_row(width));
}

size_t Planner::find_row_here(const Plan& plan, size_t longest) const {
  if (!is_half(type_)) return find_row(plan, chunk_, fields_, longest);
  std::vector<uint32_t> widened(chunk_.size() / 2);
  widen_all(type_, chunk_, widened.data());
  return find_row({{Mapping::bits32}, fill_}, std::as_bytes(std::span(widened)), fields_, longest);
}

size_t Planner::usable_row(size_t width) const {
  const size_t row = row_bytes_ / width;
  return row < kMinRow || row > kMaxRow || 2 * row > chunk_.size() / width ? 0 : row;
}

Estimate Planner::choose_predictor(const Plan& plan) {
  const size_t width = element_bytes(plan.mapping);
  if (search_due_ && !shape_given_) {
    const WordSample sample(plan, chunk_, 0);
    const size_t lag = sample.best_lag(message_bytes_ < kChunkBytes ? 6 : kMaxLag);
    if (lag > 1) fields_ = lag;
    search_row(plan);
  }
  search_due_ = false;
  const size_t row = usable_row(width);
  const WordSample sample(plan, chunk_, row);
  Estimate best{plan, SIZE_MAX, sample.escapes()};
  const auto consider = [&](Predictor predictor) {
    const size_t bytes = sample.bytes(predictor);
    if (bytes >= best.bytes) return;
    best.bytes = bytes;
    best.plan.predictor = predictor;
  };
  for (const size_t above : {size_t{0}, row}) {
    consider({0, above});
    consider({1, above});
    if (fields_ > 1) consider({fields_, above});
    if (row == 0) break;
  }
  return best;
}

}  // namespace sluice::pack
