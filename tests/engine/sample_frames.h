// The messages whose frames, one each, are stored in frames-v1.bin.
#pragma once

#include "tests/engine/messages.h"

namespace sluice::test {

inline std::vector<std::pair<Coding, Buffer>> sample_messages() {
  std::vector<float> floats = terrain<float>(1300);
  std::vector<double> doubles = terrain<double>(1100);
  std::fill_n(&floats[100], 70, -999.0F);
  doubles[5] = -0.0;
  doubles[900] = HUGE_VAL;
  std::vector<uint8_t> triples(1003);
  for (size_t i = 0; i < triples.size(); i += 4) triples[i] = i % 12 * 20 + i / 40;
  std::vector<uint64_t> noise(20);
  std::ranges::generate(noise, Random(1));
  const auto coding = [](Type type, double bound) {
    return Coding{.type = type, .mode = {.abs = bound}, .shape = {9, 150}, .checksum = true};
  };
  return {
      {coding(Type::f32, 0.1), bytes_of(floats)},    {coding(Type::f32, 0), bytes_of(floats)},
      {coding(Type::f64, 1e-3), bytes_of(doubles)},  {coding(Type::f64, 0), bytes_of(doubles)},
      {coding(Type::f64, 1e-11), bytes_of(doubles)}, {coding(Type::bytes, 0), bytes_of(triples)},
      {coding(Type::bytes, 0), bytes_of(noise)}};
}

}  // namespace sluice::test
