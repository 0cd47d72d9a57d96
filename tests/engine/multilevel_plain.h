// A decoder that follows docs/multilevel-format.md line by line, and uses none of the codec's code.
#pragma once

#include <bit>
#include <cstdint>
#include <numeric>
#include <stdexcept>

#include "tests/engine/fields.h"

namespace sluice::test {

template <class T>
class PlainMultilevel {
 public:
  static Buffer decode(const Buffer& payload, size_t bytes) {
    return PlainMultilevel(payload).block(bytes);
  }

 private:
  using Point = std::array<size_t, 3>;
  using Lengths = std::array<uint32_t, 64>;
  static constexpr int32_t kMark = 1 << 28;

  explicit PlainMultilevel(const Buffer& payload) : payload_(payload) {}

  static void require(bool holds) {
    if (!holds) throw std::runtime_error("the payload is not as the document says");
  }

  template <class Field>
  Field get() {
    require(at_ + sizeof(Field) <= payload_.size());
    Field field;
    std::memcpy(&field, &payload_[at_], sizeof field);
    at_ += sizeof field;
    return field;
  }

  template <class Field>
  std::vector<Field> get(size_t count) {
    std::vector<Field> fields(count);
    for (Field& field : fields) field = get<Field>();
    return fields;
  }

  Buffer block(size_t bytes) {
    const size_t count = bytes / sizeof(T);
    const size_t inner = get<uint8_t>();
    const size_t mark_count = get<uint8_t>();
    const size_t lane_length = get<uint16_t>();
    const auto [rows, columns, patches] = get<std::array<uint32_t, 3>>();
    const auto reals = get<std::array<double, 3>>();
    step_ = reals[0];
    knee_ = reals[1];
    marks_ = get<T>(mark_count);
    marks_.resize(4);

    const size_t plane = size_t{rows} * columns;
    lengths_ = {(count + plane - 1) / plane, rows, columns};
    strides_ = {plane, columns, 1};
    size_t pass_count = 0;
    for (Point* axes : {&lengths_, &strides_}) {
      std::rotate(axes->begin() + inner, axes->begin() + inner + 1, axes->end());
    }
    for (size_t k = 0; k < 3; ++k) {
      for (apart_[k] = 1; apart_[k] < lengths_[k]; apart_[k] *= 2) ++pass_count;
    }
    const auto passes = get<std::array<uint8_t, 3>>(pass_count);
    for (Lengths& context : model_) context = read_context();

    known_.assign(lengths_[0] * lengths_[1] * lengths_[2], static_cast<T>(reals[2]));
    values_ = known_;
    const size_t segments = (known_.size() - 1 + 32 * lane_length - 1) / (32 * lane_length);
    for (const size_t words : get<uint32_t>(segments)) read_segment(words, lane_length);
    for (const auto& pass : passes) run_pass(pass);

    for (const size_t position : get<uint32_t>(patches)) values_.at(position) = get<T>();
    values_.resize(count);
    Buffer block = bytes_of(values_);
    while (block.size() < bytes) block.push_back(get<std::byte>());
    require(at_ == payload_.size());
    return block;
  }

  uint32_t bit() {
    if (bits_read_ % 8 == 0) byte_ = get<uint8_t>();
    return byte_ >> bits_read_++ % 8 & 1;
  }

  uint32_t number() {
    uint32_t k = 0;
    while (bit() == 0) ++k;
    uint32_t n = 1U << k;
    for (uint32_t i = 0; i < k; ++i) n += bit() << i;
    return n - 1;
  }

  static int32_t signed_of(int32_t z) { return z % 2 == 0 ? z / 2 : -(z + 1) / 2; }

  Lengths read_context() {
    std::array<uint64_t, 64> squares{};
    for (const size_t first : {0, 60}) {
      int64_t root = 0;
      for (size_t i = 0, length = number(); i < length; ++i) {
        root += signed_of(number());
        squares.at(first + i) = root * root;
      }
    }
    const uint64_t t = std::accumulate(squares.begin(), squares.end(), uint64_t{0});
    Lengths lengths{};
    for (size_t y = 0; y < 64; ++y) {
      if (squares[y] > 0) lengths[y] = std::max<uint64_t>(1, (4096 * squares[y] + t / 2) / t);
    }
    const uint32_t slots = std::accumulate(lengths.begin(), lengths.end(), 0U);
    *std::max_element(lengths.begin(), lengths.end()) += 4096 - slots;
    return lengths;
  }

  struct Lane {
    uint32_t x = 0;
    int32_t f = 0;
    int32_t g = 0;
    bool after_mark = false;
    int32_t y = 0;
    int32_t raw = 0;

    [[nodiscard]] int raw_bits() const { return y >= 8 && y < 60 ? y / 2 - 2 : 0; }

    [[nodiscard]] size_t context() const {
      const int32_t sum = f + g + 256;
      const int e = std::ilogb(sum);
      return after_mark ? 31 : std::min(30, 2 * e - 16 + (sum >= 1.5 * (1 << e) ? 1 : 0));
    }

    int32_t code() {
      after_mark = y >= 60;
      if (after_mark) return kMark + y - 60;
      const int32_t q = signed_of(y < 8 ? y : ((2 + y % 2) << raw_bits()) + raw);
      const int32_t n = std::min(std::abs(q), 2047);
      f += 1024 * n - (f + 3) / 4;
      g += 128 * n - (g + 31) / 32;
      return q;
    }
  };

  void set_state(Lane& lane, uint32_t x) { lane.x = x < 1 << 15 ? (x << 16) + get<uint16_t>() : x; }

  void take_symbol(Lane& lane) {
    const Lengths& lengths = model_[lane.context()];
    uint32_t slot = lane.x % 4096;
    for (lane.y = 0; slot >= lengths[lane.y]; ++lane.y) slot -= lengths[lane.y];
    lane.raw = 0;
    set_state(lane, lane.x / 4096 * lengths[lane.y] + slot);
  }

  void take_raw(Lane& lane, int taken) {
    const int bits = std::clamp(lane.raw_bits() - taken, 0, 15);
    lane.raw += lane.x % (1 << bits) << taken;
    set_state(lane, lane.x >> bits);
  }

  void read_segment(size_t words, size_t lane_length) {
    const size_t end = at_ + 2 * words;
    const size_t first = codes_.size();
    codes_.resize(first + 32 * lane_length);
    std::array<Lane, 32> lanes;
    for (Lane& lane : lanes) lane.x = get<uint32_t>();
    for (size_t position = 0; position < lane_length; ++position) {
      for (Lane& lane : lanes) take_symbol(lane);
      for (Lane& lane : lanes) take_raw(lane, 0);
      for (Lane& lane : lanes) take_raw(lane, 15);
      for (size_t i = 0; i < 32; ++i) codes_[first + i * lane_length + position] = lanes[i].code();
    }
    for (const Lane& lane : lanes) require(lane.x == 1 << 15);
    require(at_ == end);
  }

  [[nodiscard]] size_t index_of(const Point& p) const {
    return p[0] * strides_[0] + p[1] * strides_[1] + p[2] * strides_[2];
  }

  [[nodiscard]] T interpolate(const Point& p, size_t axis, T w) const {
    const size_t h = apart_[axis];
    const bool has_a = p[axis] >= 3 * h;
    const bool has_c = p[axis] + h < lengths_[axis];
    const bool has_d = p[axis] + 3 * h < lengths_[axis];
    const size_t at = index_of(p);
    const size_t gap = h * strides_[axis];
    const T b = known_[at - gap];
    const T a = has_a ? known_[at - 3 * gap] : b;
    const T c = has_c ? known_[at + gap] : b;
    const T d = has_d ? known_[at + 3 * gap] : b;
    const T half = 0.5;
    const std::array<std::array<T, 4>, 6> table{{{-w, half + w, half + w, -w},
                                                 {0, half - 2 * w, half + 4 * w, -2 * w},
                                                 {-2 * w, half + 4 * w, half - 2 * w, 0},
                                                 {0, half, half, 0},
                                                 {-4 * w, 1 + 4 * w, 0, 0},
                                                 {0, 1, 0, 0}}};
    const auto& weights = table[4 - 2 * (has_c + has_d) + !has_a];
    return (weights[1] * b + weights[2] * c) + (weights[0] * a + weights[3] * d);
  }

  [[nodiscard]] T along_scale(double prediction, double distance) const {
    const auto least = std::bit_cast<int64_t>(double{std::numeric_limits<T>::min()});
    const auto l = [&](double x) {
      return std::max(0.0, static_cast<double>(std::bit_cast<int64_t>(x) - least) * 0x1p-52);
    };
    const double x = std::abs(prediction);
    const double place = x < knee_ ? l(x) : l(knee_) + (x - knee_) / knee_;
    const double y = (prediction < 0 ? -place : place) + distance;
    const double u = std::abs(y) - l(knee_);
    const double size =
        u < 0 ? std::bit_cast<double>(least + static_cast<int64_t>(std::abs(y) * 0x1p52))
              : knee_ + u * knee_;
    return static_cast<T>(y < 0 ? -size : size);
  }

  [[nodiscard]] int32_t steps(size_t code) const { return codes_[code] < kMark ? codes_[code] : 0; }

  void run_pass(const std::array<uint8_t, 3>& pass) {
    const size_t axis = pass[0] & 3;
    const size_t across = pass[0] >> 2 & 1;
    const double wide_s = step_ * (pass[1] / 128.0);
    const auto s = static_cast<T>(wide_s);
    apart_.at(axis) /= 2;
    Point counts;
    for (size_t k = 0; k < 3; ++k) counts[k] = (lengths_[k] + apart_[k] - 1) / apart_[k];
    counts[axis] /= 2;
    const Point distance{counts[1] * counts[2], counts[2], 1};
    for (size_t i = 0; i < counts[0] * distance[0]; ++i, ++next_code_) {
      const Point n{i / distance[0], i / distance[1] % counts[1], i % counts[2]};
      Point p;
      for (size_t k = 0; k < 3; ++k) p[k] = (k == axis ? 2 * n[k] + 1 : n[k]) * apart_[k];
      T value = interpolate(p, axis, static_cast<T>(pass[0] >> 3) / 128);
      if (pass[2] != 0 && n[across] % 2 == 1) {
        const int32_t before = steps(next_code_ - distance[across]);
        const bool last = n[across] + 1 == counts[across];
        const int32_t after = last ? before : steps(next_code_ + distance[across]);
        value += static_cast<T>(before + after) * (s * (static_cast<T>(pass[2]) / 128));
      }
      const int32_t q = steps(next_code_);
      if (knee_ == 0) value += static_cast<T>(q) * s;
      if (knee_ != 0 && q != 0) value = along_scale(value, q * wide_s);
      known_[index_of(p)] = value;
      const int32_t code = codes_[next_code_];
      values_[index_of(p)] = code < kMark ? value : marks_[code - kMark];
    }
  }

  const Buffer& payload_;
  size_t at_ = 0;
  size_t bits_read_ = 0;
  uint32_t byte_ = 0;
  double step_ = 0;
  double knee_ = 0;
  Point lengths_{};
  Point strides_{};
  Point apart_{};
  std::array<Lengths, 32> model_{};
  std::vector<T> marks_;
  std::vector<int32_t> codes_;
  size_t next_code_ = 0;
  std::vector<T> known_;
  std::vector<T> values_;
};

}  // namespace sluice::test
