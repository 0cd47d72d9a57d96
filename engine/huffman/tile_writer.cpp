#include "engine/huffman/tile_writer.h"

#include "engine/huffman/loops.h"
#include "engine/pack/escapes.h"

namespace sluice::huffman {
namespace {

struct Survey {
  unsigned shift = 0;
  Mask nonzero{};
  size_t nonzeros = 0;
  uint64_t groups = 0;  // a bit for each that has a nonzero
};

// Turns residuals into numbers, of which 1 stands for 0.
Survey make_numbers(TileWords& words) {
  Survey survey;
  uint32_t all = 0;
  for (size_t first = 0; first < kTile && all % 2 == 0; first += 4 * kGroup) {
    for (size_t i = 0; i < 4 * kGroup; ++i) all |= words[first + i];
  }
  if (all == 0) return survey;
  survey.shift = static_cast<unsigned>(std::countr_zero(all));
  survey.nonzero = kernels().make_numbers(survey.shift, words.data());
  survey.nonzeros = count_bits(survey.nonzero);
  for (size_t i = 0; i < survey.nonzero.size(); ++i) {
    // Carries into the top bit of each group that has any, and gathers those four bits.
    constexpr uint64_t kRest = 0x7fff7fff7fff7fff;
    const uint64_t tops = (((survey.nonzero[i] & kRest) + kRest) | survey.nonzero[i]) & ~kRest;
    survey.groups |= (tops * 0x200040008001 >> 60) << 4 * i;
  }
  return survey;
}

// The positions of a mask's bits.
class Places {
 public:
  explicit Places(const Mask& mask) {
    at_[0] = UINT32_MAX;
    count_ = vectorised([&] {
      uint32_t* out = &at_[1];
      for (uint32_t i = 0; i < mask.size(); ++i) {
        uint64_t bits = mask[i];
        uint32_t* const end = out + std::popcount(bits);
        // Writing too many costs less than a loop whose end is hard to predict.
        for (; out < end; out += kAtOnce) {
          for (size_t k = 0; k < kAtOnce; ++k, bits &= bits - 1) {
            out[k] = 64 * i + std::countr_zero(bits);
          }
        }
        out = end;
      }
      return static_cast<size_t>(out - &at_[1]);
    });
  }

  [[nodiscard]] Numbers all() const { return {&at_[1], count_}; }

  std::byte* write(BookKeeper& books, std::byte* out) const {
    TileWords gaps;
    for (size_t i = 0; i < count_; ++i) gaps[i] = at_[i + 1] - at_[i];
    return write_list({gaps.data(), count_}, false, books, put(out, static_cast<uint16_t>(count_)));
  }

 private:
  static constexpr size_t kAtOnce = 8;
  std::array<uint32_t, 1 + kTile + kAtOnce> at_;
  size_t count_;
};

// The places where a run of set bits starts, and those after its end.
Mask edges_of(const Mask& mask, size_t count) {
  Mask edges;
  for (size_t i = 0; i < mask.size(); ++i) {
    edges[i] = mask[i] ^ (mask[i] << 1 | (i == 0 ? 0 : mask[i - 1] >> 63));
  }
  pack::trim_escapes(edges, count);
  return edges;
}

// An escape that is likely to have many equals: the first of two in a row, or else the first.
size_t likely_common(const Mask& mask) {
  for (size_t i = 0; i < mask.size(); ++i) {
    const uint64_t pairs = mask[i] & mask[i] >> 1;
    if (pairs != 0) return 64 * i + std::countr_zero(pairs);
  }
  return pack::first_escaped(mask);
}

template <class Bits>
std::byte* write_sections(const Escapes& escapes, BookKeeper& books, std::byte* out,
                          size_t& listed) {
  const auto at = [tile = escapes.tile](size_t i) { return load<Bits>(tile + i * sizeof(Bits)); };
  const Bits value = at(likely_common(escapes.mask));
  Mask common = vectorised([=] { return mask_where([=](size_t i) { return at(i) == value; }); });
  Mask others;
  for (size_t i = 0; i < common.size(); ++i) {
    common[i] &= escapes.mask[i];
    others[i] = escapes.mask[i] & ~common[i];
  }
  if (!has_bits(others) || count_bits(common) > kMostListedAlike) {
    out = put(out, static_cast<uint16_t>(1 | (has_bits(others) ? kAnotherSectionFlag : 0)));
    out = put(Places(edges_of(common, escapes.count)).write(books, out), value);
    if (!has_bits(others)) return out;
  } else {
    others = escapes.mask;
  }
  const size_t count = count_bits(others);
  listed += count;
  out =
      Places(edges_of(others, escapes.count)).write(books, put(out, static_cast<uint16_t>(count)));
  for_each_bit(others, [&](size_t i) { out = put(out, at(i)); });
  return out;
}

}  // namespace

std::byte* write_stream(TileWords& residuals, size_t count, bool escapes_follow, BookKeeper& books,
                        std::byte* out, pack::Prefetch meanwhile) {
  std::fill(residuals.data() + count, residuals.data() + kTile, 0);
  const Survey survey = vectorised([&] { return make_numbers(residuals); });
  uint32_t* numbers = residuals.data();
  const Form form = form_for(survey.nonzeros, std::popcount(survey.groups), count);
  out = put(out, static_cast<uint8_t>(static_cast<unsigned>(form) | survey.shift << kShiftPosition |
                                      (escapes_follow ? kEscapesFlag : 0)));
  if (form == Form::zero) return out;
  size_t kept = form == Form::dense ? count : 0;
  if (form == Form::groups) {
    out = put(out, survey.groups);
    for (uint64_t rest = survey.groups; rest != 0; rest &= rest - 1, kept += kGroup) {
      std::memmove(numbers + kept, numbers + kGroup * std::countr_zero(rest), 4 * kGroup);
    }
  } else if (form == Form::sparse) {
    const Places places(survey.nonzero);
    out = places.write(books, out);
    for (const uint32_t place : places.all()) numbers[kept++] = numbers[place] - 1;
  }
  return write_list({numbers, kept}, form != Form::sparse, books, out, meanwhile);
}

std::byte* write_escapes(const Escapes& escapes, BookKeeper& books, std::byte* out,
                         size_t& listed) {
  if (escapes.width == 2) return write_sections<uint16_t>(escapes, books, out, listed);
  return escapes.width == 4 ? write_sections<uint32_t>(escapes, books, out, listed)
                            : write_sections<uint64_t>(escapes, books, out, listed);
}

}  // namespace sluice::huffman
