// Test data that any rank can make again from a seed, and the check of what arrived.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace sluice::test {

using Data = std::vector<std::byte>;

enum class Kind : uint8_t {
  f64,       // smooth: shrinks without loss, and is changed by a bound of 1e-3
  f32,       // the same values
  i32,       // smooth integers
  noise,     // bytes that do not shrink
  fraying,   // bytes whose first 256 KiB shrink, and whose rest does not
  constant,  // one f64 value, which makes the shortest frames
};

size_t width_of(Kind kind);

// Whether `always` must compress a message of this kind from 16 KiB on.
inline bool shrinks(Kind kind) { return kind != Kind::noise && kind != Kind::i32; }

Data field(Kind kind, uint64_t seed, size_t count);

// The E of SLUICE_MODE=abs:E, or 0.
double bound();

// Empty if `got` is `sent`: within bound() for floating point, and to the bit for all else.
std::string difference(Kind kind, std::span<const std::byte> sent, std::span<const std::byte> got);

}  // namespace sluice::test
