// The messages of one round of random traffic, and MPI's rule for matching them.
#pragma once

#include <algorithm>
#include <vector>

#include "tests/pmpi/support/dice.h"
#include "tests/pmpi/support/job.h"

namespace sluice::test {

// Sizes at which Sluice changes its ways: the shortest first batch, the default smallest message,
// a piece, the largest eager message, a chunk, the largest batch, the batches sent before a match,
// two and four frames to a batch, and pacing. Plain messages of 160 + 112 k bytes look like frames.
inline int random_bytes(Dice& dice) {
  constexpr int kChunk = 256 * kKiB;
  if (dice.one_in(150)) return dice.among({48, 49, 60}) * kChunk;
  if (dice.one_in(25)) return dice.among({4, 5, 6, 8, 16}) * kChunk;
  if (dice.one_in(4)) return 160 + 112 * dice.below(dice.among({3, 200, 4700}));
  if (dice.one_in(6)) return dice.below(3 * kChunk);
  return dice.among(
      {0, 8, 160, 272, 4096, 16 * kKiB, 64 * kKiB - 128, 64 * kKiB, kChunk, 2 * kChunk});
}

struct Letter {
  int from = 0;
  int to = 0;
  int tag = 0;
  bool awaited = false;  // its receive is posted before it is sent
  Kind kind = Kind::f64;
  int count = 0;
  uint64_t seed = 0;

  [[nodiscard]] int bytes() const { return count * static_cast<int>(width_of(kind)); }
};

inline Letter random_letter(Dice& dice, int first_tag) {
  using enum Kind;
  Letter letter{.from = dice.below(ranks()),
                .to = dice.below(ranks()),
                .tag = first_tag + dice.below(3),
                .kind = dice.among({f64, f64, f32, f32, i32, noise, fraying, constant}),
                .seed = dice.seed()};
  if (letter.to == letter.from && !dice.one_in(4)) letter.to = (letter.to + 1) % ranks();
  const int count = random_bytes(dice) / static_cast<int>(width_of(letter.kind));
  letter.count = std::max(0, count + dice.among({-1, 0, 0, 1}));
  return letter;
}

// In the order of sending.
inline std::vector<Letter> random_letters(Dice& dice, int first_tag) {
  std::vector<Letter> letters(1 + dice.below(6 * ranks()));
  const int awaited = dice.below(letters.size() + 1);
  for (int i = 0; i < std::ssize(letters); ++i) {
    letters[i] = random_letter(dice, first_tag);
    letters[i].awaited = i < awaited;
  }
  return letters;
}

struct Pattern {
  int source;
  int tag;

  [[nodiscard]] bool fits(const Letter& letter) const {
    return (source == MPI_ANY_SOURCE || source == letter.from) &&
           (tag == MPI_ANY_TAG || tag == letter.tag);
  }
};

// The messages to one rank that no receive has claimed. A receive gets the earliest that fits of
// some sender's, and messages go to receives in the order of posting.
class Inbox {
 public:
  Inbox(std::vector<Letter> letters, int owner) : letters_(std::move(letters)) {
    std::erase_if(letters_, [owner](const Letter& letter) { return letter.to != owner; });
  }

  [[nodiscard]] const std::vector<Letter>& letters() const { return letters_; }

  // What a receive could get: at most one for each sender.
  [[nodiscard]] std::vector<Letter> candidates(Pattern pattern) const {
    std::vector<Letter> found;
    for (const Letter& letter : letters_) {
      const bool overtakes = std::ranges::count(found, letter.from, &Letter::from) > 0;
      if (pattern.fits(letter) && !overtakes) found.push_back(letter);
    }
    return found;
  }

  Letter take(Pattern pattern) {
    const auto place = std::ranges::find_if(letters_, [&](auto& one) { return pattern.fits(one); });
    if (place == letters_.end()) {
      ADD_FAILURE() << "no message from rank " << pattern.source << " can match";
      MPI_Abort(MPI_COMM_WORLD, 1);
    }
    const Letter letter = *place;
    letters_.erase(place);
    return letter;
  }

 private:
  std::vector<Letter> letters_;
};

}  // namespace sluice::test
