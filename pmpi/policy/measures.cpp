#include "pmpi/policy/measures.h"

#include <array>

#include "engine/sample.h"
#include "pmpi/job.h"
#include "transports/buffer.h"

namespace sluice::pmpi::policy {
namespace {

constexpr size_t kShortestTimed = 16 << 10;  // below it, fixed costs would pass for slow coding

double& speed_of(const Coding& coding) {
  static std::array<std::array<double, 8>, 8> seconds_per_byte{};
  const Mode& mode = coding.mode;
  const size_t kind = mode.ratio > 0 ? 3 : mode.pwrel > 0 ? 2 : mode.lossy() ? 1 : 0;
  return seconds_per_byte.at(
      static_cast<size_t>(coding.type))[kind + (coding.codec == Codec::huffman ? 4 : 0)];
}

// The middle of a buffer, since its edges are often halos or padding.
uint64_t middle_of(const UserBuffer& data, size_t bytes) {
  return (data.size() - bytes) / 128 * 64;
}

double time_codec(const Coding& coding, const UserBuffer& data) {
  constexpr size_t bytes = kChunkBytes / 4;
  const Buffer values(bytes);
  const Buffer frame(frame_capacity(bytes));
  const size_t period = std::min<uint64_t>(data.size() / 16 * 16, bytes);
  for (size_t at = 0; at < bytes; at += period) {
    data.read(middle_of(data, period), values.from(at).first(std::min(period, bytes - at)));
  }
  double best = 1;
  for (int round = 0; round < 3; ++round) {
    const double start = PMPI_Wtime();
    Encoder(coding, bytes).encode(values.first(bytes), frame.from(0));
    best = std::min(best, PMPI_Wtime() - start);
  }
  return std::max(best, 1e-9) / static_cast<double>(bytes);
}

}  // namespace

double known_codec_seconds_per_byte(const Coding& coding) {
  return speed_of(coding) * job.hosts.ranks_per_core;
}

// A slow round may only mean that the process lost its core, so it counts for little.
void note_codec_time(const Coding& coding, uint64_t bytes, double seconds) {
  double& known = speed_of(coding);
  if (bytes < kShortestTimed || known == 0) return;
  const double seen = std::clamp(seconds / static_cast<double>(bytes), known / 2, known * 1.5);
  known += (seen - known) / 8;
}

double link_seconds_per_byte() {
  const double link = job.hosts.link.bytes_per_second;
  return link > 0 ? static_cast<double>(job.hosts.neighbours.size()) / link : 0;
}

Codec faster_codec(const Coding& coding, const UserBuffer& data, const Costs& pack) {
  if (coding.codec != Codec::automatic) return coding.codec;
  // Sampling for huffman would cost too much, so it gets the least that it usually gains.
  Costs costs = pack;
  costs.ratio *= coding.mode.ratio > 0 ? 1 : coding.mode.lossy() ? 1.2 : 1.05;
  const auto bytes = static_cast<double>(data.size());
  const auto wins = [&] {
    return is_clearly_faster(coded_seconds(costs, bytes), coded_seconds(pack, bytes));
  };
  costs.codec_seconds_per_byte *= 3;  // it is slower than that, so only a win is worth timing it
  if (!wins()) return Codec::automatic;
  Coding huffman = coding;
  huffman.codec = Codec::huffman;
  if (speed_of(huffman) == 0) speed_of(huffman) = time_codec(huffman, data);
  costs.codec_seconds_per_byte = known_codec_seconds_per_byte(huffman);
  return wins() ? Codec::huffman : Codec::automatic;
}

Costs sample_costs(const Coding& coding, const UserBuffer& data) {
  const size_t bytes =
      data.contiguous() ? data.size() : std::min<uint64_t>(data.size(), kChunkBytes);
  const Buffer scratch(data.contiguous() ? 0 : bytes);
  const Bytes values = data.view(middle_of(data, bytes), {scratch.data(), bytes});
  if (speed_of(coding) == 0) speed_of(coding) = time_codec(coding, data);
  return {link_seconds_per_byte(), known_codec_seconds_per_byte(coding),
          estimate_ratio(coding, values)};
}

}  // namespace sluice::pmpi::policy
