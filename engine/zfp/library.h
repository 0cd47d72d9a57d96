// libzfp, one cell at a time. It is loaded at first use, apart from the program's own symbols.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace sluice::zfp {

// Throws an Error that says why, unless libzfp is there and gives the standard stream.
void require_library();

inline constexpr int kLeastExponent = -1074;
inline constexpr int kMostExponent = 1023;

// No cell is longer, whatever its bits are. A buffer needs so many words after a cell's start.
inline constexpr uint32_t kMostCellBits = 4224;
inline constexpr size_t kCellWords = kMostCellBits / 64 + 2;

// Writes and reads cells in one buffer. Belongs to one thread.
class CellCoder {
 public:
  CellCoder(uint32_t dimensions, std::span<uint64_t> words);
  CellCoder(const CellCoder&) = delete;
  CellCoder& operator=(const CellCoder&) = delete;
  ~CellCoder();

  // zfp's fixed rate, or its fixed accuracy with a tolerance of 2^exponent.
  void set_bits(uint32_t cell_bits);
  void set_exponent(int exponent);

  // Both return the cell's length in bits. It is written at the start of the buffer.
  template <class Real>
  size_t encode(const Real* cell);
  template <class Real>
  size_t decode(size_t first_bit, Real* cell);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::zfp
