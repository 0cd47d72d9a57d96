#pragma once

#include <cstring>

#include "tests/pmpi/traffic/plan.h"

namespace sluice::test {

// Room for values, which lie one after another, with gaps, or backwards.
class Storage {
 public:
  Storage(Kind kind, int capacity, Dice& dice)
      : kind_(kind), capacity_(capacity), width_(static_cast<int>(width_of(kind))), step_(width_) {
    const bool few = capacity > 0 && capacity < 100'000;  // MPI is slow with many small blocks
    if (few && dice.one_in(3)) step_ *= dice.among({2, 3, -2});  // Open MPI 4 misreads -1 byte
    memory_.assign(static_cast<size_t>(capacity) * std::abs(step_) + 2 * kMargin, kUntouched);
    origin_ = kMargin + (step_ < 0 ? (capacity - 1) * -step_ : 0);
  }

  // Calls `post(buffer, count, type)`, and frees the type at once, as a program may.
  template <class Post>
  void lend(Post post) {
    if (step_ == width_) {
      post(&memory_[origin_], capacity_, type_of(kind_));
      return;
    }
    MPI_Datatype type = MPI_DATATYPE_NULL;
    if (step_ == 2 * width_) {
      MPI_Type_create_resized(type_of(kind_), 0, step_, &type);
    } else {
      MPI_Type_create_hvector(capacity_, 1, step_, type_of(kind_), &type);
    }
    MPI_Type_commit(&type);
    post(&memory_[origin_], step_ == 2 * width_ ? capacity_ : 1, type);
    MPI_Type_free(&type);
  }

  void fill(const Letter& letter) { place(field(letter.kind, letter.seed, letter.count), memory_); }

  // Empty if it holds the letter and nothing else.
  [[nodiscard]] std::string difference_from(const Letter& letter, bool exactly) const {
    Data got(letter.bytes());
    each_run(got.size(), [&](size_t at, size_t spot, size_t bytes) {
      std::memcpy(&got[at], &memory_[spot], bytes);
    });
    Data alone(memory_.size(), kUntouched);
    place(got, alone);
    if (std::memcmp(alone.data(), memory_.data(), alone.size()) != 0) return "a gap was written";
    return difference(exactly ? Kind::noise : letter.kind,
                      field(letter.kind, letter.seed, letter.count), got);
  }

 private:
  static constexpr int kMargin = 67;  // odd, so that no buffer is aligned

  template <class Visit>
  void each_run(size_t bytes, Visit visit) const {
    const size_t run = step_ == width_ ? bytes : width_;
    for (size_t at = 0, spot = origin_; at < bytes; at += run, spot += step_) visit(at, spot, run);
  }

  void place(const Data& values, Data& memory) const {
    each_run(values.size(), [&](size_t at, size_t spot, size_t bytes) {
      std::memcpy(&memory[spot], &values[at], bytes);
    });
  }

  Kind kind_;
  int capacity_;
  int width_;
  int step_;
  int origin_ = 0;
  Data memory_;
};

}  // namespace sluice::test
