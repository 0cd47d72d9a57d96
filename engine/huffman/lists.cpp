#include "engine/huffman/lists.h"

#include "engine/huffman/loops.h"

namespace sluice::huffman {
namespace {

class BitWriter {
 public:
  static constexpr unsigned kMostBits = 56;

  explicit BitWriter(std::byte* out) : out_(out) {}

  void write(uint64_t bits, unsigned count) {
    held_ |= bits << count_;
    count_ += count;
    put(out_, held_);
    out_ += count_ / 8;
    held_ >>= count_ & ~7U;
    count_ %= 8;
  }

  [[nodiscard]] std::byte* end() const { return out_ + (count_ != 0 ? 1 : 0); }

 private:
  std::byte* out_;
  uint64_t held_ = 0;
  unsigned count_ = 0;
};

std::byte* write_codes(Numbers numbers, const uint32_t* symbols, const EncodeTable& table,
                       std::byte* out) {
  const auto code = [&](size_t i) {
    return (uint64_t{numbers[i]} << table.length[symbols[i]]) + table.offset[symbols[i]];
  };
  const auto bits = [&](size_t i) -> unsigned { return table.bits[symbols[i]]; };
  BitWriter writer(out);
  size_t i = 0;
  for (; i + 4 <= numbers.size(); i += 4) {
    const unsigned one = bits(i);
    const unsigned two = one + bits(i + 1);
    const unsigned three = two + bits(i + 2);
    const unsigned four = three + bits(i + 3);
    if (four <= BitWriter::kMostBits) [[likely]] {
      writer.write(code(i) | code(i + 1) << one | code(i + 2) << two | code(i + 3) << three, four);
    } else {
      for (size_t k = i; k < i + 4; ++k) writer.write(code(k), bits(k));
    }
  }
  for (; i < numbers.size(); ++i) writer.write(code(i), bits(i));
  return writer.end();
}

// Two tables, so that a run of one symbol does not wait on one counter.
Histogram sample_histogram(const uint32_t* symbols, size_t count, size_t stride) {
  Histogram even{};
  Histogram odd{};
  size_t i = 0;
  for (; i + stride < count; i += 2 * stride) {
    ++even[symbols[i]];
    ++odd[symbols[i + stride]];
  }
  if (i < count) ++even[symbols[i]];
  for (size_t s = 0; s < kSymbols; ++s) even[s] = static_cast<int16_t>(even[s] + odd[s]);
  return even;
}

struct Lane {
  const DecodeEntry* table;
  size_t bit;
  uint32_t* out;
  size_t left;
  size_t end_byte;
};

Lane lane_for(const CodedList& list) {
  return {list.table->data(), 8 * list.first_byte, list.numbers, list.count, list.end_byte};
}

inline uint32_t read_number(const std::byte* code, const DecodeEntry* table, size_t& bit) {
  const uint64_t window = load<uint64_t>(code + bit / 8) >> (bit % 8);
  const DecodeEntry& entry = table[window % (1U << kLongestCode)];
  const uint64_t bits = entry.bits;
  bit += bits;
  const uint64_t low = window & ~(~uint64_t{0} << bits);
  return static_cast<uint32_t>((uint64_t{entry.leading} << bits | low) >> entry.length);
}

// Runs the first lanes until one of them ends. Their chains of loads overlap.
template <size_t kCount>
void advance(const std::byte* code, Lane* lanes) {
  size_t steps = kTile;
  std::array<size_t, kCount> bits;
  for (size_t k = 0; k < kCount; ++k) {
    steps = std::min(steps, lanes[k].left);
    bits[k] = lanes[k].bit;
  }
  for (size_t i = 0; i < steps; ++i) {
    for (size_t k = 0; k < kCount; ++k)
      lanes[k].out[i] = read_number(code, lanes[k].table, bits[k]);
  }
  for (size_t k = 0; k < kCount; ++k) {
    lanes[k].bit = bits[k];
    lanes[k].out += steps;
    lanes[k].left -= steps;
  }
}

}  // namespace

std::byte* write_list(Numbers numbers, bool residuals, BookKeeper& books, std::byte* out) {
  const size_t count = numbers.size();
  const int stride = sample_stride(count);
  alignas(64) std::array<uint32_t, kTile> symbols;
  const Histogram histogram = vectorised([&] {
    for (size_t i = 0; i < count; ++i) symbols[i] = symbol_of(numbers[i]);
    return sample_histogram(symbols.data(), count, stride);
  });
  const Choice choice = books.choose(histogram, stride, residuals);
  const bool plain = static_cast<size_t>(choice.cost) >= 32 * divide_up(count, stride);
  std::byte* first = out + kListHeadBytes;
  std::byte* end = plain ? std::ranges::copy(std::as_bytes(numbers), first).out : vectorised([&] {
    return write_codes(numbers, symbols.data(), *choice.table, first);
  });
  put(put(out, plain ? kPlainBook : choice.book), static_cast<uint16_t>(end - first));
  return end;
}

bool read_lists(const std::byte* code, std::span<const CodedList> lists) {
  return vectorised([=] {
    constexpr size_t kLanes = 5;
    std::array<Lane, kLanes> lanes{};
    size_t busy = 0;
    for (size_t next = 0; next < lists.size() || busy > 0;) {
      while (busy < kLanes && next < lists.size()) lanes[busy++] = lane_for(lists[next++]);
      if (busy == kLanes) {
        advance<kLanes>(code, lanes.data());
      } else if (busy >= 2) {
        advance<2>(code, lanes.data());
      } else {
        advance<1>(code, lanes.data());
      }
      for (size_t k = busy; k-- > 0;) {
        if (lanes[k].left != 0) continue;
        if (divide_up(lanes[k].bit, 8) != lanes[k].end_byte) return false;
        lanes[k] = lanes[--busy];
      }
    }
    return true;
  });
}

}  // namespace sluice::huffman
