// The scalar reference: written to be read, it defines the bytes that every target must give.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/pack/kernels.h"

namespace sluice::pack {
namespace {

using Slice = std::array<uint8_t, kTile>;
using Widths = std::array<unsigned, kGroups>;

template <class Real>
Escapes quantise(const Grid<Real>& grid, const std::byte* in, size_t count, Words words,
                 EscapeMask& escapes) {
  const double step = power_of_two(grid.exponent + grid.coarseness);
  escapes = {};
  for (size_t i = 0; i < count; ++i, in += sizeof(Real)) {
    const double value = load<Real>(in);
    const double steps = std::nearbyint(value / step);
    if (grid.special.keeps_bits(load<BitsOf<Real>>(in)) || (grid.exact && steps * step != value)) {
      escapes[i / 64] |= uint64_t{1} << (i % 64);
      continue;
    }
    const int64_t q = static_cast<int64_t>(steps) << grid.coarseness;
    words[0][i] = static_cast<uint32_t>(q);
    if (grid.wide) words[1][i] = static_cast<uint32_t>((q + (int64_t{1} << 31)) >> 32);
  }
  return escapes == EscapeMask{} ? Escapes::none : Escapes::some;
}

template <class Real>
Escapes quantise_tapered(const Grid<Real>& grid, const std::byte* in, size_t count, Words words,
                         EscapeMask& escapes) {
  const Taper<Real> taper(grid.exponent, grid.digits);
  escapes = {};
  for (size_t i = 0; i < count; ++i, in += sizeof(Real)) {
    if (grid.special.keeps_bits(load<BitsOf<Real>>(in))) {
      escapes[i / 64] |= uint64_t{1} << (i % 64);
      continue;
    }
    const uint64_t word = taper.word_of(load<BitsOf<Real>>(in));
    words[0][i] = static_cast<uint32_t>(word);
    if (grid.wide) words[1][i] = static_cast<uint32_t>(word >> 32);
  }
  return escapes == EscapeMask{} ? Escapes::none : Escapes::some;
}

template <class Real>
Real untaper(const Parameters& parameters, BitsOf<Real> word) {
  return Taper<Real>(parameters.exponent, parameters.digits).value_of(word);
}

void widen_halves(Type type, const std::byte* in, size_t count, uint32_t* out) {
  for (size_t i = 0; i < count; ++i) out[i] = widen_half(type, load<uint16_t>(in + 2 * i));
}

bool is_escaped(const EscapeMask& escapes, size_t i) {
  return (escapes[i / 64] >> (i % 64) & 1) != 0;
}

EscapedGroups escaped_groups(const EscapeMask& escapes) {
  EscapedGroups groups;
  for (size_t group = 0; group < kGroups; ++group) {
    const auto mask = static_cast<uint16_t>(escapes[group / 4] >> (group % 4 * kGroup));
    if (mask != 0) (mask == UINT16_MAX ? groups.whole : groups.mixed) |= uint64_t{1} << group;
  }
  return groups;
}

void bridge_escapes(const EscapeMask& escapes, uint32_t before, uint32_t* words) {
  for (size_t i = 0; i < kTile; ++i) {
    if (is_escaped(escapes, i)) words[i] = i == 0 ? before : words[i - 1];
  }
}

template <class Real>
void spread_escape(const EscapeMask& escapes, BitsOf<Real> value, std::byte* tile) {
  for (size_t i = 0; i < kTile; ++i) {
    if (is_escaped(escapes, i)) put(tile + i * sizeof value, value);
  }
}

void split(Mapping mapping, const std::byte* in, size_t count, Words words) {
  for (size_t i = 0; i < count; ++i, in += element_bytes(mapping)) {
    if (mapping == Mapping::bits16) {
      words[0][i] = std::rotl(load<uint16_t>(in), 1);
      continue;
    }
    const auto first = load<uint32_t>(in);
    words[0][i] = mapping == Mapping::bits32 ? std::rotl(first, 1) : first;
    if (mapping == Mapping::bits64) words[1][i] = std::rotl(load<uint32_t>(in + 4), 1);
  }
}

void restore(const Parameters& parameters, Words words, std::byte* out) {
  const double step = power_of_two(parameters.exponent);
  const auto half = [&](float value) {
    return narrow_to_half(type_of(parameters.mapping), std::bit_cast<uint32_t>(value));
  };
  for (size_t i = 0; i < kTile; ++i) {
    const uint32_t word = words[0][i];
    const double q = static_cast<int32_t>(word);
    switch (parameters.mapping) {
      case Mapping::ints:
        out = put(out, word);
        break;
      case Mapping::bits32:
        out = put(out, std::rotr(word, 1));
        break;
      case Mapping::bits64:
        out = put(put(out, word), std::rotr(words[1][i], 1));
        break;
      case Mapping::grid32:
        out = put(out, static_cast<float>(q * step));
        break;
      case Mapping::grid64:
        out = put(out, q * step);
        break;
      case Mapping::wide_grid64:
        out = put(out, (static_cast<int32_t>(words[1][i]) * 0x1p32 + q) * step);
        break;
      case Mapping::bits16:
        out = put(out, std::rotr(static_cast<uint16_t>(word), 1));
        break;
      case Mapping::grid_f16:
      case Mapping::grid_bf16:
        out = put(out, half(static_cast<float>(q * step)));
        break;
      case Mapping::tapered_f16:
      case Mapping::tapered_bf16:
        out = put(out, half(untaper<float>(parameters, word)));
        break;
      case Mapping::tapered32:
        out = put(out, untaper<float>(parameters, word));
        break;
      case Mapping::tapered64:
        out = put(out, untaper<double>(parameters, word));
        break;
      case Mapping::wide_tapered64:
        out = put(out, untaper<double>(parameters, uint64_t{words[1][i]} << 32 | word));
        break;
    }
  }
}

std::byte* put_sparse_table(const Widths& widths, std::byte* out) {
  uint64_t present = 0;
  std::array<uint16_t, kGroups / 4> nibbles{};
  size_t count = 0;
  for (size_t group = 0; group < kGroups; ++group) {
    if (widths[group] == 0) continue;
    present |= uint64_t{1} << group;
    nibbles[count / 4] |= widths[group] << (4 * (count % 4));
    ++count;
  }
  out = put(out, present);
  for (size_t i = 0; i < divide_up(count, 4); ++i) out = put(out, nibbles[i]);
  return out;
}

SliceForm encode_slice(const Slice& slice, std::byte*& out) {
  Widths widths{};
  for (size_t i = 0; i < kTile; ++i) {
    widths[i / kGroup] = std::max<unsigned>(widths[i / kGroup], std::bit_width(slice[i]));
  }
  const size_t planes = std::accumulate(widths.begin(), widths.end(), size_t{0});
  if (planes == 0) return SliceForm::zero;
  if (kDenseTableBytes + 2 * planes >= kTile) {
    out = put(out, slice);
    return SliceForm::raw;
  }
  const bool sparse = kGroups - std::ranges::count(widths, 0U) <= kMaxSparseGroups;
  if (sparse) out = put_sparse_table(widths, out);
  for (size_t i = 0; i < kDenseTableBytes && !sparse; ++i) {
    out = put(out, static_cast<uint8_t>(widths[i] | widths[i + kDenseTableBytes] << 4));
  }
  for (size_t group = 0; group < kGroups; ++group) {
    for (unsigned bit = 0; bit < widths[group]; ++bit) {
      uint16_t plane = 0;
      for (size_t i = 0; i < kGroup; ++i) plane |= (slice[group * kGroup + i] >> bit & 1) << i;
      out = put(out, plane);
    }
  }
  return sparse ? SliceForm::sparse : SliceForm::dense;
}

uint32_t above(const Stream& stream, size_t i) {
  return stream.predictor.row == 0 ? 0 : *(stream.words + i - stream.predictor.row);
}

std::byte* encode_stream(Stream& stream, std::byte* out) {
  const size_t lag = stream.predictor.lag;
  const auto rise = [&](size_t i) { return stream.words[i] - above(stream, i); };
  std::array<uint32_t, kMaxLag> seeds{};
  std::array<uint32_t, kTile> residuals{};
  uint32_t any = 0;
  for (size_t i = 0; i < stream.count; ++i) {
    if (i < lag) seeds[i] = rise(i);
    if (i >= lag) residuals[i] = rise(i) - (lag == 0 ? 0 : rise(i - lag));
    any |= residuals[i];
  }
  const unsigned shift = any == 0 ? 0 : std::countr_zero(any);
  unsigned header = shift << kShiftPosition;
  std::byte* end = out + sizeof(uint16_t);
  if (seeds != decltype(seeds){}) {
    header |= kSeedsFlag;
    for (size_t i = 0; i < lag; ++i) end = put(end, seeds[i]);
  }
  for (size_t k = 0; k < kSlices; ++k) {
    Slice slice;
    for (size_t i = 0; i < kTile; ++i) {
      const int32_t residual = static_cast<int32_t>(residuals[i]) >> shift;
      const auto zigzag = static_cast<uint32_t>((residual << 1) ^ (residual >> 31));
      slice[i] = static_cast<uint8_t>(zigzag >> (8 * k));
    }
    header |= static_cast<unsigned>(encode_slice(slice, end)) << (2 * k);
  }
  put(out, static_cast<uint16_t>(header));
  return end;
}

size_t count_planes(const Stream& sample, size_t runs) {
  const size_t lag = sample.predictor.lag;
  const auto rise = [&](size_t i) { return sample.words[i] - above(sample, i); };
  uint32_t any = 0;
  size_t total = 0;
  size_t used = 0;
  for (size_t end = kSampleRun; end <= runs * kSampleRun; end += kSampleRun) {
    uint32_t zigzags = 0;
    for (size_t i = end - kGroup; i < end; ++i) {
      const uint32_t residual = rise(i) - (lag == 0 ? 0 : rise(i - lag));
      any |= residual;
      zigzags |= (residual << 1) ^ -(residual >> 31);
    }
    total += std::bit_width(zigzags);
    used += zigzags == 0 ? 0 : 1;
  }
  return total - used * std::countr_zero(any);
}

// Gives zeros past the end, and remembers that the input was bad.
struct Reader {
  const std::byte* in;
  const std::byte* end;
  bool failed = false;

  template <class T>
  T take() {
    failed |= static_cast<size_t>(end - in) < sizeof(T);
    if (failed) return T{};
    in += sizeof(T);
    return load<T>(in - sizeof(T));
  }
};

Widths read_widths(SliceForm form, Reader& reader) {
  Widths widths{};
  for (size_t i = 0; i < kDenseTableBytes && form == SliceForm::dense; ++i) {
    const auto pair = reader.take<uint8_t>();
    widths[i] = pair & 15;
    widths[i + kDenseTableBytes] = pair >> 4;
  }
  const uint64_t present = form == SliceForm::sparse ? reader.take<uint64_t>() : 0;
  unsigned nibbles = 0;
  for (size_t group = 0, count = 0; group < kGroups; ++group) {
    if ((present >> group & 1) == 0) continue;
    nibbles = count++ % 4 == 0 ? reader.take<uint16_t>() : nibbles >> 4;
    widths[group] = nibbles & 15;
  }
  reader.failed |= std::ranges::max(widths) > 8;
  return widths;
}

Slice decode_slice(SliceForm form, Reader& reader) {
  if (form == SliceForm::raw) return reader.take<Slice>();
  const Widths widths = read_widths(form, reader);
  Slice slice{};
  for (size_t group = 0; group < kGroups; ++group) {
    for (unsigned bit = 0; bit < widths[group]; ++bit) {
      const auto plane = reader.take<uint16_t>();
      for (size_t i = 0; i < kGroup; ++i) slice[group * kGroup + i] |= (plane >> i & 1) << bit;
    }
  }
  return slice;
}

const std::byte* decode_stream(const Stream& stream, const std::byte* in, const std::byte* end) {
  const size_t lag = stream.predictor.lag;
  Reader reader{in, end};
  const unsigned header = reader.take<uint16_t>();
  std::array<uint32_t, kTile> rises{};
  for (size_t i = 0; i < lag && (header & kSeedsFlag) != 0; ++i) rises[i] = reader.take<uint32_t>();
  std::array<uint32_t, kTile> zigzags{};
  for (size_t k = 0; k < kSlices; ++k) {
    const Slice slice = decode_slice(static_cast<SliceForm>(header >> (2 * k) & 3), reader);
    for (size_t i = 0; i < kTile; ++i) zigzags[i] |= uint32_t{slice[i]} << (8 * k);
  }
  for (size_t i = 0; i < kTile; ++i) {
    rises[i] += ((zigzags[i] >> 1) ^ -(zigzags[i] & 1)) << (header >> kShiftPosition & 31);
    if (lag != 0 && i >= lag) rises[i] += rises[i - lag];
    stream.words[i] = rises[i] + above(stream, i);
  }
  return reader.failed || header >= 2 * kSeedsFlag ? nullptr : reader.in;
}

const std::byte* decode_tile(const Parameters& parameters, Words words, Bytes coded,
                             std::byte* out) {
  const std::byte* in = coded.data();
  for (size_t s = 0; s < streams_of(parameters.mapping); ++s) {
    in = decode_stream({words[s], kTile, parameters.predictor}, in, coded.data() + coded.size());
    if (in == nullptr) return nullptr;
  }
  restore(parameters, words, out);
  return in;
}

template <class Real>
void extend_range(const SpecialValues<Real>& special, const std::byte* in, size_t count,
                  Range& range) {
  for (size_t i = 0; i < count; ++i, in += sizeof(Real)) {
    if (special.missing(load<BitsOf<Real>>(in))) continue;
    range.min = std::min<double>(range.min, load<Real>(in));
    range.max = std::max<double>(range.max, load<Real>(in));
  }
}

// The top bits of a difference are close to its logarithm, which outliers cannot dominate.
template <class Real>
void score_rows(const std::array<const std::byte*, kProbes>& probes, size_t count,
                uint32_t* scores) {
  const auto top_bits = [](Real value) {
    const auto bits = std::bit_cast<BitsOf<Real>>(value);
    return static_cast<uint32_t>(bits >> (8 * sizeof bits - 32)) & 0x7fffffff;
  };
  std::fill_n(scores, count, 0);
  for (const std::byte* probe : probes) {
    const Real value = load<Real>(probe);
    const uint32_t least = top_bits(value * Real{0x1p-12});
    const uint32_t most = top_bits(std::numeric_limits<Real>::infinity());
    for (size_t i = 0; i < count; ++i) {
      const Real other = load<Real>(probe - (count - i) * sizeof(Real));
      scores[i] += std::min(std::max(top_bits(value - other), least), most) >> 4;
    }
  }
}

template <class Real>
constexpr RealKernels<Real> kRealKernels{quantise<Real>, quantise_tapered<Real>,
                                         spread_escape<Real>, extend_range<Real>, score_rows<Real>};

}  // namespace

const Kernels& reference_kernels() {
  static constexpr Kernels kKernels{
      kRealKernels<float>, kRealKernels<double>, split,        escaped_groups, bridge_escapes,
      encode_stream,       decode_tile,          count_planes, widen_halves,   restore};
  return kKernels;
}

}  // namespace sluice::pack
