// From a cell's integers to planes of bits, and back, in one thread's registers.
#pragma once

#include "engine/zfp/layout.h"
#include "gpu/warp.h"

namespace sluice::gpu::fixed_rate {

template <class Word>
SLUICE_GPU Word halved(Word word) {
  return static_cast<Word>(static_cast<std::make_signed_t<Word>>(word) >> 1);
}

// Leaves the mean of the two, and half their difference.
template <class Word>
SLUICE_GPU void split(Word& mean, Word& difference) {
  mean = halved(mean + difference);
  difference -= mean;
}

template <class Word>
SLUICE_GPU void merge(Word& mean, Word& difference) {
  const Word first = mean - difference;
  difference += mean;
  mean = first;
}

// Four values become their level, slope, curve and twist.
template <class Word>
SLUICE_GPU void decorrelate(Word& a, Word& b, Word& c, Word& d) {
  split(a, d);
  split(c, b);
  split(a, c);
  split(d, b);
  d += halved(b);
  b -= halved(d);
}

template <class Word>
SLUICE_GPU void correlate(Word& a, Word& b, Word& c, Word& d) {
  b += halved(d);
  d -= halved(b);
  merge(d, b);
  merge(a, c);
  merge(c, b);
  merge(a, d);
}

template <bool kForward, class Word, u32 kSize>
SLUICE_GPU void transform(Word (&cell)[kSize]) {
  constexpr u32 kAxes = std::countr_zero(kSize) / 2;
  SLUICE_UNROLL
  for (u32 pass = 0; pass < kAxes; ++pass) {
    const u32 step = 1U << 2 * (kForward ? pass : kAxes - 1 - pass);
    SLUICE_UNROLL
    for (u32 line = 0; line < kSize / 4; ++line) {
      const u32 i = line / step * 4 * step + line % step;
      if (kForward) decorrelate(cell[i], cell[i + step], cell[i + 2 * step], cell[i + 3 * step]);
      if (!kForward) correlate(cell[i], cell[i + step], cell[i + 2 * step], cell[i + 3 * step]);
    }
  }
}

// The coefficient that has each place in a plane, as libzfp's streams show it: smooth ones first.
template <u32 kSize>
SLUICE_GPU u32 coefficient_at(u32 rank) {
  constexpr u8 kSquare[] = {0, 1, 4, 5, 2, 8, 6, 9, 3, 12, 10, 7, 13, 11, 14, 15};
  constexpr u8 kCube[] = {0,  1,  4,  16, 20, 17, 5,  2,  8,  32, 21, 6,  18, 24, 9,  33,
                          36, 3,  12, 48, 22, 25, 37, 40, 34, 10, 7,  19, 28, 13, 49, 52,
                          41, 38, 26, 23, 29, 53, 11, 35, 44, 14, 50, 56, 42, 27, 39, 45,
                          30, 54, 57, 60, 51, 15, 43, 46, 58, 61, 55, 31, 62, 59, 47, 63};
  return kSize == 4 ? rank : kSize == 16 ? kSquare[rank % 16] : kCube[rank];
}

// Transposes each square of kCount bits by kCount words.
template <u32 kCount>
SLUICE_GPU void transpose(u32 (&words)[kCount]) {
  constexpr u32 kStages = std::countr_zero(kCount);
  SLUICE_UNROLL
  for (u32 stage = 0; stage < kStages; ++stage) {
    const u32 step = 1U << stage;
    const u32 low = ~0U / ((1U << step) + 1);
    SLUICE_UNROLL
    for (u32 pair = 0; pair < kCount / 2; ++pair) {
      const u32 i = pair / step * 2 * step + pair % step;
      const u32 a = words[i];
      const u32 b = words[i + step];
      if (step >= 8) {
        words[i] = pick_bytes(a, b, step == 8 ? 0x6240 : 0x5410);
        words[i + step] = pick_bytes(a, b, step == 8 ? 0x7351 : 0x7632);
      } else {
        words[i] = (a & low) | (b << step & ~low);
        words[i + step] = (a >> step & low) | (b & ~low);
      }
    }
  }
}

// One cell's coefficients in base -2, by planes. They lie in shared memory, since registers cannot
// be indexed. A word holds a plane of up to 32 coefficients, or several of fewer.
template <class Word, u32 kSize>
class Planes {
 public:
  using Plane = std::conditional_t<kSize == 64, u64, u32>;
  static constexpr u32 kCount = 8 * sizeof(Word);
  static constexpr u32 kWords = kSize * kCount / 32;

  SLUICE_GPU explicit Planes(u32* of_warp) : words_(of_warp + lane()) {}

  [[nodiscard]] SLUICE_GPU Plane get(u32 plane) const {
    if constexpr (kSize == 64) {
      return joined(word_of(plane), word_of(plane, 1));
    } else {
      return word_of(plane) >> shift_of(plane) & bits_below(kSize);
    }
  }

  SLUICE_GPU void set(u32 plane, Plane bits) const {
    if constexpr (kSize == 64) {
      word_of(plane) = low_half(bits);
      word_of(plane, 1) = high_half(bits);
    } else {
      const u32 others = word_of(plane) & ~(bits_below(kSize) << shift_of(plane));
      word_of(plane) = others | bits << shift_of(plane);
    }
  }

  SLUICE_GPU void store(const Word (&cell)[kSize]) const {
    SLUICE_UNROLL
    for (u32 square = 0; square < kWords / kSide; ++square) {
      u32 words[kSide];
      SLUICE_UNROLL
      for (u32 i = 0; i < kSide; ++i) {
        const Word digits = (cell[coefficient_in(square, i)] + kOddDigits) ^ kOddDigits;
        words[i] = static_cast<u32>(digits >> square / kGroups * 32);
      }
      transpose(words);
      SLUICE_UNROLL
      for (u32 i = 0; i < kSide; ++i) words_[(square * kSide + i) * kLanes] = words[i];
    }
  }

  // Planes below `lowest` count as zeros.
  SLUICE_GPU void load(u32 lowest, Word (&cell)[kSize]) const {
    SLUICE_UNROLL
    for (u32 square = 0; square < kWords / kSide; ++square) {
      u32 words[kSide];
      SLUICE_UNROLL
      for (u32 i = 0; i < kSide; ++i) words[i] = words_[(square * kSide + i) * kLanes];
      transpose(words);
      SLUICE_UNROLL
      for (u32 i = 0; i < kSide; ++i) {
        Word& digits = cell[coefficient_in(square, i)];
        digits = (square < kGroups ? 0 : digits) | Word{words[i]} << square / kGroups * 32;
      }
    }
    const Word known = lowest < kCount ? ~Word{0} << lowest : 0;
    SLUICE_UNROLL
    for (u32 i = 0; i < kSize; ++i) cell[i] = ((cell[i] & known) ^ kOddDigits) - kOddDigits;
  }

 private:
  static constexpr u32 kSide = kSize < 32 ? kSize : 32;
  static constexpr u32 kGroups = kSize / kSide;
  static constexpr Word kOddDigits = ~Word{0} / 3 * 2;

  SLUICE_GPU static u32 coefficient_in(u32 square, u32 i) {
    return coefficient_at<kSize>(square % kGroups * kSide + i);
  }
  SLUICE_GPU static u32 shift_of(u32 plane) { return plane % 32 / kSide * kSide; }

  [[nodiscard]] SLUICE_GPU u32& word_of(u32 plane, u32 group = 0) const {
    const u32 half = kCount == 32 ? 0 : plane / 32;
    return words_[((half * kGroups + group) * kSide + plane % kSide) * kLanes];
  }

  u32* words_;
};

}  // namespace sluice::gpu::fixed_rate
