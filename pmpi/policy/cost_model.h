// Predicts how long a message takes, plain and coded.
#pragma once

#include <algorithm>

#include "engine/frame.h"

namespace sluice::pmpi::policy {

struct Costs {
  double link_seconds_per_byte = 0;   // for this rank's share of the host's link
  double codec_seconds_per_byte = 0;  // to encode, and about as much again to decode
  double ratio = 1;
};

inline double plain_seconds(const Costs& costs, double bytes) {
  return bytes * costs.link_seconds_per_byte;
}

// Coding and sending are added, not overlapped, because the network stack may need the same core.
// A rank that also receives does both codings. So the model errs toward sending plain.
inline double coded_seconds(const Costs& costs, double bytes) {
  constexpr double kSetUpSeconds = 1e-6;
  const double coding = bytes * costs.codec_seconds_per_byte;
  const double sending = plain_seconds(costs, bytes) / costs.ratio;
  const double last_decoding = std::min<double>(bytes, kChunkBytes) * costs.codec_seconds_per_byte;
  return kSetUpSeconds + std::max(coding + sending + last_decoding, 2 * coding);
}

inline bool is_clearly_faster(double coded, double plain) { return coded < 0.97 * plain; }

inline bool pays(const Costs& costs, double bytes) {
  return is_clearly_faster(coded_seconds(costs, bytes), plain_seconds(costs, bytes));
}

}  // namespace sluice::pmpi::policy
