#include "engine/multilevel/model.h"

#include <utility>

namespace sluice::multilevel {
namespace {

constexpr uint32_t kLargestRoot = 4096;

// Numbers as Exp-Golomb codes, lowest bit first.
class GolombWriter {
 public:
  explicit GolombWriter(std::vector<std::byte>& out) : out_(out) {}

  void number(uint32_t value) {
    const int bits = std::bit_width(++value) - 1;
    for (int i = 0; i <= bits; ++i) bit(i == bits);
    for (int i = 0; i < bits; ++i) bit((value >> i & 1) != 0);
  }
  void difference(int32_t value) { number(value < 0 ? -2 * value - 1 : 2 * value); }

 private:
  void bit(bool set) {
    if (used_ == 0) out_.emplace_back();
    out_.back() |= std::byte{set} << used_;
    used_ = (used_ + 1) % 8;
  }

  std::vector<std::byte>& out_;
  int used_ = 0;
};

class GolombReader {
 public:
  explicit GolombReader(PayloadReader& reader) : reader_(reader) {}

  uint32_t number() {
    int bits = 0;
    while (bit() == 0) require(++bits < 16);
    uint32_t value = 1U << bits;
    for (int i = 0; i < bits; ++i) value |= bit() << i;
    return value - 1;
  }
  uint32_t difference() {
    const uint32_t z = number();
    return z >> 1 ^ -(z & 1);
  }

  static void require(bool sound) {
    if (!sound) throw_damaged_frame("its table of symbols is not valid");
  }

 private:
  uint32_t bit() {
    if (byte_ == 1) byte_ = 256 | reader_.get<uint8_t>();
    return std::exchange(byte_, byte_ >> 1) & 1;
  }

  PayloadReader& reader_;
  uint32_t byte_ = 1;  // the unread bits, below a leading 1
};

// Each context has two lists: the sizes, and the marks.
template <class Roots, class Visit>
void for_each_list(Roots& roots, Visit visit) {
  for (size_t first = 0; first < roots.size(); first += kSymbols) {
    visit(std::span(roots).subspan(first, kMarkSymbol));
    visit(std::span(roots).subspan(first + kMarkSymbol, kMarks));
  }
}

void share_out(const uint32_t* roots, uint32_t* ranges) {
  uint64_t total = 0;
  for (size_t s = 0; s < kSymbols; ++s) total += uint64_t{roots[s]} * roots[s];
  std::array<uint32_t, kSymbols> frequencies{};
  uint32_t sum = 0;
  for (size_t s = 0; s < kSymbols; ++s) {
    if (roots[s] == 0) continue;
    const uint64_t scaled = (uint64_t{roots[s]} * roots[s] * kCertain + total / 2) / total;
    sum += frequencies[s] = std::max<uint32_t>(scaled, 1);
  }
  *std::ranges::max_element(frequencies) += kCertain - sum;
  for (uint32_t s = 0, start = 0; s < kSymbols; start += frequencies[s++]) {
    ranges[s] = frequencies[s] << 16 | start;
  }
}

}  // namespace

Model Model::of(const Counts& counts) {
  Model model;
  std::ranges::transform(counts, model.roots.begin(), [](uint32_t count) {
    return count == 0 ? 0 : std::max(1U, static_cast<uint32_t>(std::sqrt(count) + 1) / 2);
  });
  return model;
}

void Model::write(std::vector<std::byte>& out) const {
  GolombWriter writer(out);
  for_each_list(roots, [&](std::span<const uint32_t> list) {
    while (!list.empty() && list.back() == 0) list = list.first(list.size() - 1);
    writer.number(list.size());
    uint32_t before = 0;
    for (const uint32_t root : list) {
      writer.difference(static_cast<int32_t>(root - std::exchange(before, root)));
    }
  });
}

Model Model::read(PayloadReader& reader) {
  Model model;
  GolombReader numbers(reader);
  for_each_list(model.roots, [&](std::span<uint32_t> list) {
    const uint32_t length = numbers.number();
    GolombReader::require(length <= list.size());
    uint32_t before = 0;
    for (uint32_t& root : list.first(length)) {
      root = before += numbers.difference();
      GolombReader::require(root <= kLargestRoot);
    }
  });
  return model;
}

Counts Model::ranges() const {
  Counts ranges;
  for (size_t first = 0; first < roots.size(); first += kSymbols) {
    share_out(&roots[first], &ranges[first]);
  }
  return ranges;
}

DecodeTables::DecodeTables(const Model& model) : ranges(model.ranges()) {
  uint8_t* slot = symbols.data();
  for (size_t i = 0; i < ranges.size(); ++i)
    slot = std::fill_n(slot, ranges[i] >> 16, i % kSymbols);
  std::fill(slot, symbols.data() + symbols.size(), 0);
}

}  // namespace sluice::multilevel
