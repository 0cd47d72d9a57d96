#include "engine/verification.h"

#include <algorithm>
#include <cmath>

#include "config/error.h"
#include "engine/half.h"
#include "engine/pipeline.h"

namespace sluice {
namespace {

template <class Bits, class ValueOf>
double largest_of(Bytes original, Bytes decoded, double pwrel, ValueOf value_of) {
  double largest = 0;
  for (size_t i = 0; i + sizeof(Bits) <= original.size(); i += sizeof(Bits)) {
    const auto before = load<Bits>(&original[i]);
    const auto after = load<Bits>(&decoded[i]);
    if (before == after) continue;
    const double value = value_of(before);
    const double error = std::abs(value - value_of(after));
    // The sign of a fused result is exact, even where it underflows.
    const bool too_far = pwrel > 0 && std::signbit(std::fma(pwrel, std::abs(value), -error));
    if (std::isnan(error) || too_far) return HUGE_VAL;
    largest = std::max(largest, error);
  }
  return largest;
}

}  // namespace

double largest_error(Type type, Bytes original, Bytes decoded, double pwrel) {
  if (is_half(type)) {
    return largest_of<uint16_t>(original, decoded, pwrel, [&](uint16_t bits) {
      return std::bit_cast<float>(widen_half(type, bits));
    });
  }
  if (type == Type::f32) {
    return largest_of<uint32_t>(original, decoded, pwrel,
                                [](uint32_t bits) { return std::bit_cast<float>(bits); });
  }
  return largest_of<uint64_t>(original, decoded, pwrel,
                              [](uint64_t bits) { return std::bit_cast<double>(bits); });
}

double verify_frame(Bytes frame, Bytes chunk, double pwrel, unsigned threads) {
  std::vector<std::byte> decoded(chunk.size());
  const FrameInfo info = decode_frame(frame, decoded, threads);
  if (std::ranges::equal(chunk, decoded)) return 0;
  const double error = largest_error(info.type, chunk, decoded, pwrel);
  if (info.bound == 0 || error > info.bound) {
    throw Error(Cause::device, "verification failed: a frame does not decode within its bound");
  }
  return error;
}

}  // namespace sluice
