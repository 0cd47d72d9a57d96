// Predicts how long a message takes, plain and coded.
#pragma once

#include <algorithm>

#include "engine/frame.h"

namespace sluice::pmpi::policy {

struct Costs {
  double link_seconds_per_byte = 0;   // for this rank's share of the host's link
  double codec_seconds_per_byte = 0;  // to encode, and about as much again to decode
  double ratio = 1;
  double set_up_seconds = 1e-6;
};

// The way of a message that a GPU would code. Its receiver is taken to be like its sender.
struct GpuPath {
  double link_seconds_per_byte = 0;  // 0 within a host
  bool from_host = false;            // its values must cross PCIe to be coded
  bool staged = false;               // they would cross it to go plain
};

// From round figures of an H200 and its host, each rounded against coding.
inline Costs gpu_costs(const GpuPath& path, double ratio) {
  constexpr double kPcie = 1 / 50e9;
  constexpr double kKernel = 1 / 100e9;
  constexpr double kHostCopy = 1 / 10e9;
  constexpr double kLaunchSeconds = 100e-6;
  const bool same_host = path.link_seconds_per_byte == 0;
  const double link =
      (same_host ? kHostCopy : path.link_seconds_per_byte) + (path.staged ? 2 * kPcie : 0);
  // Each end copies its frames once. Ranks that share a GPU wait for their turns on it.
  return {link, kKernel + (path.from_host ? kPcie : 0) + 2 * kHostCopy / ratio, ratio,
          (same_host ? 6 : 3) * kLaunchSeconds};
}

inline double plain_seconds(const Costs& costs, double bytes) {
  return bytes * costs.link_seconds_per_byte;
}

// Coding and sending are added, not overlapped, because the network stack may need the same core.
// A rank that also receives does both codings. So the model errs toward sending plain.
inline double coded_seconds(const Costs& costs, double bytes) {
  const double coding = bytes * costs.codec_seconds_per_byte;
  const double sending = plain_seconds(costs, bytes) / costs.ratio;
  const double last_decoding = std::min<double>(bytes, kChunkBytes) * costs.codec_seconds_per_byte;
  return costs.set_up_seconds + std::max(coding + sending + last_decoding, 2 * coding);
}

// Whether the sender's core has only this message to code, or may have as much again to do:
// decoding what it receives, or the program's own work.
enum class Core : uint8_t { free, shared };

// For the choice between codecs, where erring toward the faster coder would waste a slow link.
// Coding, sending and decoding overlap, but for about one chunk at either end.
inline double pipelined_seconds(const Costs& costs, double bytes, Core core) {
  constexpr double kStackSecondsPerByte = 0.3e-9;
  const double work = costs.codec_seconds_per_byte + kStackSecondsPerByte / costs.ratio;
  const double slowest =
      std::max(costs.link_seconds_per_byte / costs.ratio, core == Core::free ? work : 2 * work);
  return bytes * slowest + 2 * std::min<double>(bytes, kChunkBytes) * costs.codec_seconds_per_byte;
}

inline bool is_clearly_faster(double coded, double plain) { return coded < 0.97 * plain; }

inline bool pays(const Costs& costs, double bytes) {
  return is_clearly_faster(coded_seconds(costs, bytes), plain_seconds(costs, bytes));
}

// Whether a codec that is slower than `quick`, and whose frames are `gain` times smaller, wins.
inline bool smaller_wins(const Costs& quick, double gain, double seconds_per_byte, double bytes,
                         Core core) {
  const Costs smaller{quick.link_seconds_per_byte, seconds_per_byte, quick.ratio * gain};
  return is_clearly_faster(pipelined_seconds(smaller, bytes, core),
                           pipelined_seconds(quick, bytes, core));
}

}  // namespace sluice::pmpi::policy
