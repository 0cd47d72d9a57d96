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
  for (const uint32_t word : words) all |= word;
  if (all == 0) return survey;
  const auto shift = static_cast<unsigned>(std::countr_zero(all));
  for (uint32_t& word : words) {
    const int32_t residual = static_cast<int32_t>(word) >> shift;
    word = (static_cast<uint32_t>(residual) << 1 ^ static_cast<uint32_t>(residual >> 31)) + 1;
  }
  survey.shift = shift;
  survey.nonzero = mask_where([&](size_t i) { return words[i] != 1; });
  survey.nonzeros = count_bits(survey.nonzero);
  const auto groups = std::bit_cast<std::array<uint16_t, pack::kGroups>>(survey.nonzero);
  for (size_t group = 0; group < groups.size(); ++group) {
    survey.groups |= static_cast<uint64_t>(groups[group] != 0) << group;
  }
  return survey;
}

// A code is at least a bit long, which is too much for zeros once they are most of the tile.
Form form_for(const Survey& survey, size_t count) {
  const size_t grouped = kGroup * std::popcount(survey.groups);
  if (survey.nonzeros == 0) return Form::zero;
  if (8 * survey.nonzeros < 3 * grouped && count > 4 * kGroup) return Form::sparse;
  return grouped + 4 * kGroup < count ? Form::groups : Form::dense;
}

std::byte* write_places(const Mask& mask, BookKeeper& books, std::byte* out) {
  TileWords gaps;
  const size_t count = vectorised([&] {
    size_t found = 0;
    size_t after = 0;
    for_each_bit(mask, [&](size_t i) {
      gaps[found++] = static_cast<uint32_t>(i + 1 - after);
      after = i + 1;
    });
    return found;
  });
  return write_list({gaps.data(), count}, false, books, put(out, static_cast<uint16_t>(count)));
}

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
  if (others == Mask{} || count_bits(common) > 4) {
    out = put(out, static_cast<uint16_t>(1 | (others == Mask{} ? 0 : kAnotherSectionFlag)));
    out = put(write_places(edges_of(common, escapes.count), books, out), value);
    if (others == Mask{}) return out;
  } else {
    others = escapes.mask;
  }
  const size_t count = count_bits(others);
  listed += count;
  out =
      write_places(edges_of(others, escapes.count), books, put(out, static_cast<uint16_t>(count)));
  for_each_bit(others, [&](size_t i) { out = put(out, at(i)); });
  return out;
}

}  // namespace

std::byte* write_stream(TileWords& residuals, size_t count, bool escapes_follow, BookKeeper& books,
                        std::byte* out) {
  std::fill(residuals.data() + count, residuals.data() + kTile, 0);
  const Survey survey = vectorised([&] { return make_numbers(residuals); });
  uint32_t* numbers = residuals.data();
  const Form form = form_for(survey, count);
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
    out = write_places(survey.nonzero, books, out);
    for_each_bit(survey.nonzero, [&](size_t i) { numbers[kept++] = numbers[i] - 1; });
  }
  return write_list({numbers, kept}, form != Form::sparse, books, out);
}

std::byte* write_escapes(const Escapes& escapes, BookKeeper& books, std::byte* out,
                         size_t& listed) {
  if (escapes.width == 2) return write_sections<uint16_t>(escapes, books, out, listed);
  return escapes.width == 4 ? write_sections<uint32_t>(escapes, books, out, listed)
                            : write_sections<uint64_t>(escapes, books, out, listed);
}

}  // namespace sluice::huffman
