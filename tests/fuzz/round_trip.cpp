// Any values under any coding come back within their bounds. The input is a Recipe, then bytes.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "engine/bits.h"
#include "engine/buffers.h"
#include "tests/fuzz/targets.h"

namespace sluice::fuzz {
namespace {

struct Recipe {
  uint8_t codec;
  uint8_t type;
  uint8_t limits;  // a bit for each of abs, rel, pwrel and ratio
  uint8_t flags;
  int16_t abs_exponent;
  int16_t scale_exponent;  // of the waves
  uint8_t share_exponent;  // of rel and pwrel
  uint8_t ratio;
  uint8_t spacing;  // of the input's values among the waves; at 0 they repeat, and there are none
  std::array<uint8_t, 3> extents;
};

enum Flag : uint8_t { no_fill = 1, no_shape = 2, two_fields = 4, binary_step = 8, large = 16 };

Coding coding_of(const Recipe& recipe) {
  const double share = std::ldexp(0.9, -(recipe.share_exponent % 64));
  const auto limit = [&](int bit, double value) { return (recipe.limits & bit) != 0 ? value : 0; };
  const auto type = static_cast<Type>(recipe.type % kTypeCount);
  const bool is_large = (recipe.flags & large) != 0;
  Coding coding{.type = type,
                .mode = {.abs = limit(1, std::ldexp(1.3, recipe.abs_exponent % 1024)),
                         .rel = limit(2, share),
                         .pwrel = limit(4, share),
                         .ratio = limit(8, 1.5 + recipe.ratio / 4.0)},
                .fill = {.standard = (recipe.flags & no_fill) == 0 && !is_half(type)},
                .codec = built_codecs()[recipe.codec % built_codecs().size()],
                .device = DeviceKind::cpu,
                .fields = (recipe.flags & two_fields) != 0 ? 2 : 1,
                .binary_step = (recipe.flags & binary_step) != 0,
                .largest_chunk = kBlockChunkBytes};
  coding.shape = {1U + recipe.extents[0] % (is_large ? 16U : 4U), 1U + recipe.extents[1] % 40U,
                  1U + recipe.extents[2] % (is_large ? 256U : 64U)};
  return coding;
}

long double value_at(Type type, const std::byte* place) {
  if (type == Type::f64) return load<double>(place);
  if (type == Type::f32) return load<float>(place);
  const uint32_t bits = load<uint16_t>(place);
  if (type == Type::bf16) return std::bit_cast<float>(bits << 16);
  if ((bits & 0x7c00) == 0x7c00) return NAN;
  return std::bit_cast<float>((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * 0x1p112L;
}

Buffer values_of(const Recipe& recipe, const Coding& coding, Bytes own) {
  const size_t width = width_of(coding.type);
  const size_t count = coding.shape[0] * coding.shape[1] * coding.shape[2] * coding.fields;
  Buffer values = smooth_values(coding.type, count, coding.shape[2]);
  for (size_t at = 0; width >= 4 && at < values.size(); at += width) {
    std::byte* place = &values[at];
    if (width == 4) put(place, std::ldexp(load<float>(place), recipe.scale_exponent % 160));
    if (width == 8) put(place, std::ldexp(load<double>(place), recipe.scale_exponent % 1100));
  }
  const size_t given = own.size() / width;
  const size_t placed = recipe.spacing == 0 && given > 0 ? count : given;
  for (size_t i = 0; i < placed; ++i) {
    const size_t to = i * std::max<size_t>(recipe.spacing, 1) % count;
    std::memcpy(&values[to * width], &own[i % given * width], width);
  }
  return values;
}

bool keeps_its_bits(const Coding& coding, long double value) {
  const long double size = std::abs(value);
  return !std::isfinite(value) || (coding.fill.standard && (value == -999 || value == -9999 ||
                                                            size == 1e10L || size >= 1e20L));
}

// The least of the limits that hold for every value alike.
long double absolute_limit(const Coding& coding, const EncodeTotals& totals) {
  long double limit = totals.largest_bound;
  if (coding.mode.abs > 0) limit = std::min<long double>(limit, coding.mode.abs);
  if (coding.mode.rel > 0) {
    const long double span = static_cast<long double>(coding.range.max) - coding.range.min;
    limit = std::min(limit, coding.mode.rel * std::max(span, 0.0L) * (1 + 0x1p-50L));
  }
  return limit;
}

void check_values(const Coding& coding, long double limit, Bytes values, Bytes decoded) {
  const size_t width = width_of(coding.type);
  for (size_t at = 0; at < values.size(); at += width) {
    if (std::memcmp(&values[at], &decoded[at], width) == 0) continue;
    require(coding.type != Type::bytes && coding.mode.lossy(), "lossless data keeps its bits");
    const long double before = value_at(coding.type, &values[at]);
    const long double after = value_at(coding.type, &decoded[at]);
    // A difference may round to f64, as it does for whoever checks it.
    const long double error = std::abs(after - before) * (1 - 0x1p-52L);
    if (!keeps_its_bits(coding, before) && error <= limit &&
        (coding.mode.pwrel == 0 || error <= coding.mode.pwrel * std::abs(before))) {
      continue;
    }
    require(false, fmt::format("{} {} under {}: value {} was {} and is {}; the limit is {}",
                               name_of(coding.codec), name_of(coding.type), to_string(coding.mode),
                               at / width, before, after, limit));
  }
}

void code_and_compare(Bytes input) {
  if (input.size() < sizeof(Recipe)) throw Error(Cause::bad_input, "there is no recipe");
  const auto recipe = load<Recipe>(input.data());
  Coding coding = coding_of(recipe);
  const Buffer values = values_of(recipe, coding, input.subspan(sizeof recipe));
  if ((recipe.flags & no_shape) != 0) coding.shape.clear();
  extend_range(coding.range, values, coding.type, coding.fill);
  try {
    BufferEncoder encoder(coding, values);
    Buffer frames(frames_capacity(values.size()));
    frames.resize(encoder.encode(frames));
    Buffer decoded(values.size());
    decode_buffer(Buffer(frames), decoded, DeviceKind::cpu);
    check_values(coding, absolute_limit(coding, encoder.totals()), values, decoded);
  } catch (const Error& error) {
    require(false, error.what());
  }
}

Seeds recipe_seeds() {
  Seeds seeds;
  const std::array<double, 6> odd{NAN, -9999, 0x1p-1060, -0.0, 0x1p1023, 0x1p-140};
  for (uint8_t codec = 0; codec < 4; ++codec) {
    for (uint8_t type = 0; type < kTypeCount; ++type) {
      for (const uint8_t limits : {0, 1, 2, 4, 8, 13}) {
        const Recipe recipe{codec, type, limits, 0, -12, 0, 10, 20, 97, {3, 30, 50}};
        seeds.emplace_back(sizeof recipe + sizeof odd);
        put(seeds.back().data(), recipe);
        put(seeds.back().data() + sizeof recipe, odd);
      }
    }
  }
  return seeds;
}

}  // namespace

const Parser kRoundTrip{"round-trip", code_and_compare, recipe_seeds};

}  // namespace sluice::fuzz
