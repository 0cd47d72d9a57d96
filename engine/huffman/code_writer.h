// Writes numbers as the bits of a list.
#pragma once

#include "engine/huffman/codebook.h"

namespace sluice::huffman {

// May touch 8 bytes after its end.
class CodeWriter {
 public:
  static constexpr unsigned kMostBits = 56;

  CodeWriter(const EncodeTable& table, std::byte* out) : table_(table), out_(out) {}

  void write_bits(uint64_t bits, unsigned count) {
    held_ |= bits << count_;
    count_ += count;
    put(out_, held_);
    out_ += count_ / 8;
    held_ >>= count_ & ~7U;
    count_ %= 8;
  }

  void write(const uint32_t* numbers, const uint8_t* symbols, size_t count) {
    const auto code = [&](size_t i) {
      return (uint64_t{numbers[i]} << table_.length[symbols[i]]) + table_.offset[symbols[i]];
    };
    const auto bits = [&](size_t i) -> unsigned { return table_.bits[symbols[i]]; };
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
      const unsigned one = bits(i);
      const unsigned two = one + bits(i + 1);
      const unsigned three = two + bits(i + 2);
      const unsigned four = three + bits(i + 3);
      if (four <= kMostBits) [[likely]] {
        write_bits(code(i) | code(i + 1) << one | code(i + 2) << two | code(i + 3) << three, four);
      } else {
        for (size_t k = i; k < i + 4; ++k) write_bits(code(k), bits(k));
      }
    }
    for (; i < count; ++i) write_bits(code(i), bits(i));
  }

  [[nodiscard]] std::byte* end() const { return out_ + (count_ != 0 ? 1 : 0); }

 private:
  const EncodeTable& table_;
  std::byte* out_;
  uint64_t held_ = 0;
  unsigned count_ = 0;
};

}  // namespace sluice::huffman
