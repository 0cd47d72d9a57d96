// The messages whose frames, one each, are stored beside the tests.
#pragma once

#include "tests/engine/messages.h"

namespace sluice::test {

using Samples = std::vector<std::pair<Coding, Buffer>>;

// frames-v1.bin
inline Samples sample_messages() {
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

// frames-v1-pwrel-halves.bin: a frame for each mapping from bits16 on, in their order.
inline Samples pwrel_and_half_messages() {
  std::vector<float> floats = terrain<float>(1300);
  std::vector<double> doubles = terrain<double>(1100);
  for (float& value : floats) value -= 20;
  for (double& value : doubles) value -= 20;
  std::fill_n(&floats[100], 70, -999.0F);
  floats[1200] = HUGE_VALF;
  doubles[5] = -0.0;
  const Buffer f16 = bytes_of(halves_of(Type::f16, floats));
  const Buffer bf16 = bytes_of(halves_of(Type::bf16, floats));
  const auto coding = [](Type type, double abs, double pwrel) {
    return Coding{.type = type,
                  .mode = {.abs = abs, .pwrel = pwrel},
                  .codec = Codec::pack,
                  .shape = {9, 150},
                  .checksum = true};
  };
  return {{coding(Type::f16, 0, 0), f16},
          {coding(Type::f16, 0.5, 0), f16},
          {coding(Type::bf16, 0.5, 0), bf16},
          {coding(Type::f16, 0, 0.01), f16},
          {coding(Type::bf16, 0, 0.1), bf16},
          {coding(Type::f32, 0.01, 1e-3), bytes_of(floats)},
          {coding(Type::f64, 0, 1e-3), bytes_of(doubles)},
          {coding(Type::f64, 1e-7, 1e-7), bytes_of(doubles)}};
}

// frames-v1-blocks.bin: multilevel under `abs` and `pwrel`, and a block that nests huffman frames.
inline Samples block_messages() {
  std::vector<float> floats = hills<float>(12, 20, 40);
  std::fill_n(&floats[100], 70, -999.0F);
  floats[5000] = HUGE_VALF;
  std::vector<float> counts(70000);
  for (size_t i = 0; i < counts.size(); ++i) counts[i] = static_cast<float>(i % 40 * 7 % 11);
  const auto coding = [](Type type, const Mode& mode) {
    return Coding{.type = type,
                  .mode = mode,
                  .codec = Codec::multilevel,
                  .shape = {12, 20, 40},
                  .checksum = true,
                  .largest_chunk = kBlockChunkBytes};
  };
  return {{coding(Type::f32, {.abs = 0.003}), bytes_of(floats)},
          {coding(Type::f64, {.pwrel = 1e-3}), bytes_of(hills<double>(12, 20, 40))},
          {coding(Type::f32, {.abs = 0.1}), bytes_of(counts)}};
}

inline Samples all_sample_messages() {
  Samples samples = sample_messages();
  std::ranges::move(pwrel_and_half_messages(), std::back_inserter(samples));
  return samples;
}

}  // namespace sluice::test
