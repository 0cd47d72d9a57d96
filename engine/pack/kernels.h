// The loops of the pack codec, which each CPU target supplies. All give the reference's results.
#pragma once

#include <optional>

#include "engine/pack/format.h"
#include "engine/pack/prefetch.h"
#include "engine/pack/taper.h"
#include "engine/range.h"
#include "engine/special_values.h"

namespace sluice::pack {

inline constexpr size_t kBatch = 64;     // element counts given to kernels are multiples of this
inline constexpr size_t kOverrun = 128;  // kernels may touch so many bytes after a stream
inline constexpr size_t kProbes = 12;
inline constexpr size_t kSampleRun = kMaxLag + kGroup;  // a group, after what predicts it

// A tile's words: the low or only stream, and the high one.
using Words = std::array<uint32_t*, 2>;

template <class Real>
struct Grid {
  SpecialValues<Real> special;  // `too_large` also covers what the grid cannot reach
  int exponent = 0;
  int coarseness = 0;  // 1 rounds to even multiples of the step
  bool exact = false;  // never together with `coarseness` or `wide`
  bool wide = false;
  int digits = 0;  // of a tapered grid, which is neither coarse nor exact
  std::optional<BitsOf<Real>> last_escape{};  // a hint: it changes the speed alone
};

// `alike` says that all have the same bits; `some` leaves that open.
enum class Escapes : uint8_t { none, some, alike };

// A bit for each group of a tile that escapes whole, and for each that escapes in part.
struct EscapedGroups {
  uint64_t whole = 0;
  uint64_t mixed = 0;
};

struct TileShape {
  unsigned slices = 1;  // the others are zero
  unsigned shift = 0;
};

// One stream of one tile. The `row` words before `words` are those of earlier tiles, or zeros,
// and kMaxLag more before them can be read.
struct Stream {
  uint32_t* words = nullptr;
  size_t count = kTile;
  Predictor predictor{};
  Prefetch elements{};
  Prefetch code{};
  TileShape last{};  // a hint, which encoding updates: it changes the speed alone
};

template <class Real>
struct RealKernels {
  // Fills `escapes` if there are any; their words are then undefined.
  Escapes (*quantise)(const Grid<Real>& grid, const std::byte* in, size_t count, Words words,
                      EscapeMask& escapes);
  decltype(quantise) quantise_tapered;
  // Gives every escaped element of a whole tile the same bits.
  void (*spread_escape)(const EscapeMask& escapes, BitsOf<Real> value, std::byte* tile);
  void (*extend_range)(const SpecialValues<Real>& special, const std::byte* in, size_t count,
                       Range& range);
  // scores[i] says how unlike the probes are to the elements `count - i` places before them.
  void (*score_rows)(const std::array<const std::byte*, kProbes>& probes, size_t count,
                     uint32_t* scores);
};

struct Kernels {
  RealKernels<float> f32;
  RealKernels<double> f64;
  // For the mappings that are no grid.
  void (*split)(Mapping mapping, const std::byte* in, size_t count, Words words);
  EscapedGroups (*escaped_groups)(const EscapeMask& escapes);
  // Gives each escaped element of a whole tile the word before it, so that a run costs nothing to
  // predict. `before` is the word before the first.
  void (*bridge_escapes)(const EscapeMask& escapes, uint32_t before, uint32_t* words);
  // Returns the end of the stream.
  std::byte* (*encode_stream)(Stream& stream, std::byte* out);
  // Writes a whole tile of elements, and its words if there is a row. Returns the end of the
  // streams, or null if they are malformed or longer than `coded`.
  const std::byte* (*decode_tile)(const Parameters& parameters, Words words, Bytes coded,
                                  std::byte* out);
  // The planes that the last group of each of a sample's runs would take.
  size_t (*count_planes)(const Stream& sample, size_t runs);
  // Gives the bits of the equal f32 values.
  void (*widen_halves)(Type type, const std::byte* in, size_t count, uint32_t* out);
  // Turns the words of a whole tile into its elements, but for the escapes.
  void (*restore)(const Parameters& parameters, Words words, std::byte* out);

  template <class Real>
  [[nodiscard]] const RealKernels<Real>& of() const {
    if constexpr (sizeof(Real) == 4) {
      return f32;
    } else {
      return f64;
    }
  }
};

const Kernels& reference_kernels();
const Kernels& avx2_kernels();
const Kernels& avx512_kernels();
const Kernels& neon_kernels();

// Those of the target in force.
const Kernels& kernels();

// The bits of the f32 values that equal any number of 16-bit ones.
inline void widen_all(Type type, Bytes halves, uint32_t* out) {
  const size_t count = halves.size() / 2;
  const size_t bulk = count - count % kBatch;
  kernels().widen_halves(type, halves.data(), bulk, out);
  reference_kernels().widen_halves(type, halves.data() + 2 * bulk, count - bulk, out + bulk);
}

}  // namespace sluice::pack
