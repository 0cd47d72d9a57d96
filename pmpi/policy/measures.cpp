#include "pmpi/policy/measures.h"

#include <algorithm>
#include <array>

#include "engine/codec_trial.h"
#include "engine/sample.h"
#include "pmpi/job.h"
#include "pmpi/policy/speeds.h"
#include "transports/buffer.h"

namespace sluice::pmpi::policy {
namespace {

constexpr size_t kShortestTimed = 16 << 10;  // below it, fixed costs would pass for slow coding

Speed& speed_of(const Coding& coding, Codec codec, uint64_t bytes) {
  static Speeds speeds;
  return speeds.of(coding, codec, bytes);
}

double seconds_per_byte(const Coding& coding, Codec codec, uint64_t bytes) {
  return speed_of(coding, codec, bytes).seconds_per_byte() * job.hosts.ranks_per_core;
}

// The middle of a buffer, since its edges are often halos or padding.
uint64_t middle_of(const UserBuffer& data, size_t bytes) {
  return (data.size() - bytes) / 128 * 64;
}

double time_short_message(const Coding& coding, const UserBuffer& data) {
  const size_t bytes = kTimedLengths.at(length_class(data.size()));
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

// Only the first chunk pays for the searches.
double time_chunks(const Coding& coding, const UserBuffer& data) {
  constexpr uint64_t kTimed = kLongMessageBytes / kChunkBytes;
  const uint64_t first = (data.size() / kChunkBytes - kTimed) / 2;
  const Buffer scratch(kChunkBytes);
  const Buffer frame(frame_capacity(kChunkBytes));
  Encoder encoder(coding, data.size());
  double best = 1;
  for (uint64_t i = first; i < first + kTimed; ++i) {
    const Bytes chunk = data.view(i * kChunkBytes, scratch.first(kChunkBytes));
    const double start = PMPI_Wtime();
    encoder.encode(chunk, frame.from(0));
    best = std::min(best, PMPI_Wtime() - start);
  }
  return std::max(best, 1e-9) / kChunkBytes;
}

void time_codec(const Coding& coding, const UserBuffer& data) {
  const double timed = data.size() < kLongMessageBytes ? time_short_message(coding, data)
                                                       : time_chunks(coding, data);
  speed_of(coding, coding.codec, data.size()).keep_the_better(timed, PMPI_Wtime());
}

// Times huffman, and returns how many times smaller than pack's its frames are.
double try_huffman(Coding coding, const UserBuffer& data) {
  constexpr size_t kTried = 4;
  const uint64_t chunks = data.size() / kChunkBytes;
  Encoder pack(coding, data.size());
  coding.codec = Codec::huffman;
  Speed& speed = speed_of(coding, coding.codec, data.size());
  if (chunks < 4 * kTried) {  // a trial would cost too much, so it gets what it usually gains
    if (speed.seconds_per_byte() == 0) time_codec(coding, data);
    return coding.mode.lossy() ? 1.2 : 1.05;
  }
  Encoder huffman(coding, data.size());
  const Buffer scratch(kChunkBytes);
  const Buffer frame(frame_capacity(kChunkBytes));
  std::array<double, kTried> seconds{};
  for (size_t i = 0; i < kTried; ++i) {
    const uint64_t offset = (2 * i + 1) * chunks / (2 * kTried) * kChunkBytes;
    const Bytes chunk = data.view(offset, scratch.first(kChunkBytes));
    pack.encode(chunk, frame.from(0));
    const double start = PMPI_Wtime();
    huffman.encode(chunk, frame.from(0));
    seconds[i] = PMPI_Wtime() - start;
  }
  // The first chunk pays for the searches, and any other may have lost its core.
  std::ranges::sort(seconds);
  speed.set(std::max(seconds[1], 1e-9) / kChunkBytes, PMPI_Wtime());
  return static_cast<double>(pack.totals().frame_bytes) /
         static_cast<double>(huffman.totals().frame_bytes);
}

// Times multilevel, and returns how many times smaller than huffman's its frames are.
double try_multilevel(Coding coding, const UserBuffer& data) {
  const size_t bytes = std::min<uint64_t>(data.size(), kChunkBytes);
  const uint64_t chunks = data.size() / bytes;
  const uint64_t tried = std::clamp<uint64_t>(chunks / 4, 1, 4);
  coding.codec = Codec::huffman;
  Encoder huffman(coding, data.size());
  coding.codec = Codec::multilevel;
  Encoder multilevel(coding, data.size());
  const Buffer scratch(bytes);
  const Buffer frame(frame_capacity(bytes));
  double best = 1;
  for (uint64_t i = 0; i < tried; ++i) {
    const Bytes chunk = data.view((2 * i + 1) * chunks / (2 * tried) * bytes, scratch.first(bytes));
    huffman.encode(chunk, frame.from(0));
    const double start = PMPI_Wtime();
    multilevel.encode(chunk, frame.from(0));
    best = std::min(best, PMPI_Wtime() - start);
  }
  // The very first call also pays for its memory.
  const double seen = std::max(best, 1e-9) / static_cast<double>(bytes);
  speed_of(coding, coding.codec, data.size()).keep_the_better(seen, PMPI_Wtime());
  return static_cast<double>(huffman.totals().frame_bytes) /
         static_cast<double>(multilevel.totals().frame_bytes);
}

}  // namespace

double known_codec_seconds_per_byte(const Coding& coding, uint64_t bytes) {
  return seconds_per_byte(coding, coding.codec, bytes);
}

void note_codec_time(const Coding& coding, uint64_t bytes, double seconds) {
  if (bytes < kShortestTimed) return;
  speed_of(coding, coding.codec, bytes).follow(seconds / static_cast<double>(bytes), PMPI_Wtime());
}

double link_seconds_per_byte() {
  const double link = job.hosts.link.bytes_per_second;
  return link > 0 ? static_cast<double>(job.hosts.neighbours.size()) / link : 0;
}

Codec CodecChoice::faster(const Coding& coding, const UserBuffer& data, Core core) {
  if (coding.codec != Codec::automatic) return coding.codec;
  const auto bytes = static_cast<double>(data.size());
  if (gain_ == 0) {
    // It is seldom better than this, so only a win is worth a trial.
    const double best_gain = coding.mode.ratio > 0 ? 1 : 1.4;
    if (!smaller_wins(pack_, best_gain, 3 * pack_.codec_seconds_per_byte, bytes, core)) {
      return Codec::automatic;
    }
    gain_ = try_huffman(coding, data);
  }
  const double seconds = seconds_per_byte(coding, Codec::huffman, data.size());
  if (!smaller_wins(pack_, gain_, seconds, bytes, core)) return Codec::automatic;
  const Costs huffman{pack_.link_seconds_per_byte, seconds, pack_.ratio * gain_};
  return multilevel_wins(huffman, coding, data, core) ? Codec::multilevel : Codec::huffman;
}

bool CodecChoice::multilevel_wins(const Costs& huffman, const Coding& coding,
                                  const UserBuffer& data, Core core) {
  const auto bytes = static_cast<double>(data.size());
  if (further_gain_ == 0) {
    constexpr double kBestGain = 2;
    if (!smaller_wins(huffman, kBestGain, 3 * huffman.codec_seconds_per_byte, bytes, core) ||
        coding.device == DeviceKind::cuda || !multilevel_is_candidate(coding)) {
      return false;
    }
    further_gain_ = try_multilevel(coding, data);
  }
  const double seconds = seconds_per_byte(coding, Codec::multilevel, data.size());
  return smaller_wins(huffman, further_gain_, seconds, bytes, core);
}

std::optional<GpuPath> gpu_path(const Coding& coding, const UserBuffer& data, bool same_host) {
  if (!data.coded_on_gpu(coding)) return std::nullopt;
  const bool on_device = data.on_device();
  return GpuPath{same_host ? 0 : link_seconds_per_byte(), !on_device, on_device && job.stages};
}

double sample_ratio(const Coding& coding, const UserBuffer& data) {
  const size_t bytes =
      data.contiguous() ? data.size() : std::min<uint64_t>(data.size(), kChunkBytes);
  const Buffer scratch(data.contiguous() ? 0 : bytes);
  const Bytes values = data.view(middle_of(data, bytes), {scratch.data(), bytes});
  return estimate_ratio(coding, values);
}

Costs sample_costs(const Coding& coding, const UserBuffer& data) {
  const double ratio = sample_ratio(coding, data);
  const auto costs = [&] {
    return Costs{link_seconds_per_byte(), known_codec_seconds_per_byte(coding, data.size()), ratio};
  };
  const Speed& speed = speed_of(coding, coding.codec, data.size());
  if (speed.seconds_per_byte() == 0 ||
      (!pays(costs(), static_cast<double>(data.size())) && speed.is_stale(PMPI_Wtime()))) {
    time_codec(coding, data);
  }
  return costs();
}

}  // namespace sluice::pmpi::policy
