#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace sluice::test {

// Random choices that are the same for a seed with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t seed() { return engine_(); }
  int below(size_t limit) { return static_cast<int>(engine_() % limit); }
  bool one_in(int times) { return below(times) == 0; }

  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace sluice::test
