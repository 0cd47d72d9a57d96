// The messages whose last frames are stored in huffman-v1.bin.
#pragma once

#include "tests/engine/sample_frames.h"

namespace sluice::test {

inline Coding huffman_coding(Type type, double bound) {
  return {.type = type, .mode = {.abs = bound}, .codec = Codec::huffman, .checksum = true};
}

// A histogram that no family of the dictionary has.
inline std::vector<int32_t> two_peaks(size_t count) {
  Random random(6);
  std::vector<int32_t> values(count);
  for (int32_t& value : values) {
    const uint64_t bits = random();
    value = static_cast<int32_t>(bits % 4 == 0 ? 64 + bits / 4 % 16 : bits / 4 % 2) *
            (bits / 64 % 2 == 0 ? 1 : -1);
  }
  return values;
}

inline Samples huffman_samples() {
  Samples samples = sample_messages();
  samples.pop_back();  // noise, which is stored
  std::ranges::move(pwrel_and_half_messages(), std::back_inserter(samples));
  for (auto& sample : samples) sample.first.codec = Codec::huffman;
  // A tile each that is flat, has rare steps, is rough in part, and has two kinds of escapes.
  std::vector<float> tiles = terrain<float>(4000);
  std::fill_n(tiles.data(), 2700, 0.0F);
  for (size_t i = 1024; i < 2048; ++i) tiles[i] = std::floor(static_cast<float>(i) / 50) * 0.7F;
  std::fill_n(&tiles[3300], 90, -999.0F);
  tiles[3999] = -0.0F;
  samples.emplace_back(huffman_coding(Type::f32, 0.1), bytes_of(tiles));
  std::vector<uint32_t> half_noise(2048);
  std::generate_n(half_noise.data(), 1024, Random(1));
  samples.emplace_back(huffman_coding(Type::bytes, 0), bytes_of(half_noise));
  samples.emplace_back(huffman_coding(Type::bytes, 0), bytes_of(two_peaks(kChunkBytes / 4 + 2000)));
  return samples;
}

}  // namespace sluice::test
