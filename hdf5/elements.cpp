#include "hdf5/elements.h"

#include <algorithm>
#include <array>

#include "engine/bits.h"

namespace sluice::hdf5 {
namespace {

// Calls `work` with a zero of the unsigned type that is so wide.
template <class Work>
auto with_word(size_t width, Work work) {
  if (width == 2) return work(uint16_t{});
  return width == 4 ? work(uint32_t{}) : work(uint64_t{});
}

template <class Word, class Change>
void change_each(MutableBytes values, Change change) {
  std::byte* const data = values.data();
  for (size_t i = 0, count = values.size() / sizeof(Word); i < count; ++i) {
    put<Word>(data + i * sizeof(Word), change(load<Word>(data + i * sizeof(Word))));
  }
}

}  // namespace

void swap_bytes(MutableBytes values, size_t width) {
  with_word(width, [&]<class Word>(Word) {
    change_each<Word>(values, [](Word word) {
      return static_cast<Word>(__builtin_bswap64(word) >> (64 - 8 * sizeof(Word)));
    });
  });
}

bool contains(Bytes values, size_t width, uint64_t bits) {
  return with_word(width, [&]<class Word>(Word) {
    Word found = 0;  // no early exit, so that the loop is vectorized
    for (size_t i = 0; i < values.size() / sizeof(Word); ++i) {
      found |= load<Word>(values.data() + i * sizeof(Word)) == static_cast<Word>(bits) ? 1 : 0;
    }
    return found != 0;
  });
}

void replace(MutableBytes values, size_t width, uint64_t from, uint64_t to) {
  with_word(width, [&]<class Word>(Word) {
    change_each<Word>(values, [=](Word word) {
      return word == static_cast<Word>(from) ? static_cast<Word>(to) : word;
    });
  });
}

bool may_move(uint64_t bits, Type type, const FillValues& fill) {
  if (bits == 0 || type == Type::bytes) return false;
  Range range;
  extend_range(range, std::as_bytes(std::span(&bits, 1)).first(width_of(type)), type, fill);
  return range.min <= range.max;
}

Range range_without_padding(Bytes values, Type type, const FillValues& fill) {
  const size_t width = width_of(type);
  Range range;
  alignas(64) std::array<std::byte, 16384> room;
  while (!values.empty()) {
    const MutableBytes piece = std::span(room).first(std::min(room.size(), values.size()));
    std::ranges::copy(values.first(piece.size()), piece.data());
    replace(piece, width, 0, stand_in(width));
    extend_range(range, piece, type, fill);
    values = values.subspan(piece.size());
  }
  return range;
}

}  // namespace sluice::hdf5
