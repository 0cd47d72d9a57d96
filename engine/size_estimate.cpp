#include "engine/size_estimate.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "engine/chunk_coder.h"
#include "engine/fp_environment.h"

namespace sluice {
namespace {

constexpr size_t kLeastSampledTiles = 40;
constexpr size_t kMostTileStride = 7;   // a prime, so as not to follow the planes of an array
constexpr double kMappingShare = 0.35;  // of huffman's time; a sampled chunk is mapped whole

struct Total {
  double bytes = 0;
  double variance = 0;
};

// From sizes that were taken at even distances. Only the differences between neighbours count as
// error, since such a sample follows a trend.
Total total_of(std::span<const double> sample, double population) {
  if (sample.empty()) return {};
  double sum = sample[0];
  double squares = 0;
  for (size_t i = 1; i < sample.size(); ++i) {
    sum += sample[i];
    squares += (sample[i] - sample[i - 1]) * (sample[i] - sample[i - 1]) / 2;
  }
  const auto taken = static_cast<double>(sample.size());
  const double spread = squares / std::max(taken - 1, 1.0);
  return {population * sum / taken, population * (population - taken) / taken * spread};
}

class ChunkSampler {
 public:
  ChunkSampler(const Coding& coding, uint64_t message_bytes, size_t tile_stride)
      : planner_(coding.type, coding.fill, coding.shape, coding.fields, message_bytes,
                 coding.mode.pwrel),
        tile_stride_(tile_stride) {
    if ((coding.codec == Codec::huffman || is_block_codec(coding.codec))) {
      huffman_.emplace(coding.shape, coding.fields, free_bound(coding));
    }
    if (coding.type != Type::bytes && coding.mode.lossy()) {
      exponent_ = pack::exponent_for(coding.mode, coding.range, width_of(coding.type));
    }
  }

  Total frame_of(Bytes chunk) {
    const auto stored = static_cast<double>(round_up(chunk.size(), kFrameAlignment));
    Total payload{stored};
    if (chunk.size() > kFrameAlignment) {
      planner_.look_at(chunk);
      if (huffman_) huffman_->next_chunk();
      payload = tile_stride_ > 1 ? sample_tiles(chunk) : code_whole(chunk);
    }
    if (payload.bytes == 0 || payload.bytes > stored) payload.bytes = stored;
    return {payload.bytes + kFrameHeaderBytes, payload.variance};
  }

 private:
  Total code_whole(Bytes chunk) {
    room_.resize(chunk.size());
    const ChunkCoder coder{cpu_device(), planner_, chunk, room_, huffman_ ? &*huffman_ : nullptr};
    return {static_cast<double>(round_up(coder.code(exponent_).bytes, kFrameAlignment))};
  }

  Total sample_tiles(Bytes chunk) {
    const huffman::TileSample sample = huffman_->sample(
        planner_.estimate(exponent_).plan, chunk, 1 + 3 * turn_++ % tile_stride_, tile_stride_);
    if (sample.others.empty()) return code_whole(chunk);
    Total total = total_of(sample.others, static_cast<double>(sample.tiles - 1));
    total.bytes += static_cast<double>(sample.start) + kFrameAlignment / 2.0;
    return total;
  }

  pack::Planner planner_;
  std::optional<huffman::Encoder> huffman_;
  std::optional<int> exponent_;
  size_t tile_stride_;
  size_t turn_ = 0;
  std::vector<std::byte> room_;
};

// For a mode without `ratio`.
SizeEstimate sample_chunks(const Coding& coding, Bytes values) {
  const auto start = std::chrono::steady_clock::now();
  const size_t chunks = values.size() / kChunkBytes;
  const bool by_tiles = (coding.codec == Codec::huffman || is_block_codec(coding.codec));
  const size_t taken = std::min(chunks, std::clamp<size_t>(chunks / 8, 16, 64));
  const Bytes last = values.subspan(chunks * kChunkBytes);
  const size_t seen = taken * kChunkBytes + last.size();
  const size_t tiles = seen / (pack::kTile * std::max<size_t>(width_of(coding.type), 4));
  const size_t stride = by_tiles ? std::min(tiles / kLeastSampledTiles | 1, kMostTileStride) : 1;

  ChunkSampler sampler(coding, values.size(), stride);
  std::vector<double> frames;
  double within = 0;
  for (size_t i = 0; i < taken; ++i) {
    const size_t index = (2 * i + 1) * chunks / (2 * taken);
    const Total frame = sampler.frame_of(values.subspan(index * kChunkBytes, kChunkBytes));
    frames.push_back(frame.bytes);
    within += frame.variance * static_cast<double>(chunks) / static_cast<double>(taken);
  }
  const Total whole = total_of(frames, static_cast<double>(chunks));
  const Total rest = last.empty() ? Total{} : sampler.frame_of(last);
  const double bytes = whole.bytes + rest.bytes;

  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  const double share = (kMappingShare + (1 - kMappingShare) / static_cast<double>(stride)) *
                       static_cast<double>(seen) / static_cast<double>(values.size());
  return {static_cast<uint64_t>(std::llround(bytes)),
          std::sqrt(whole.variance + within + rest.variance) / bytes, spent.count() / share};
}

}  // namespace

SizeEstimate estimate_size(const Coding& coding, Bytes values) {
  if (values.empty()) return {};
  return in_default_fp_environment([&] {
    if (coding.type == Type::bytes || !(coding.mode.ratio > 0))
      return sample_chunks(coding, values);
    // The size is what ratio:N allows, unless a bound needs more or the exact values less.
    Coding other = coding;
    other.mode = {};
    SizeEstimate estimate = sample_chunks(other, values);
    const auto allowed =
        static_cast<uint64_t>(static_cast<double>(values.size()) / coding.mode.ratio);
    if (allowed < estimate.bytes) estimate = {allowed, 0, 2 * estimate.code_seconds};
    other.mode = coding.mode;
    other.mode.ratio = 0;
    other.binary_step = true;
    if (!other.mode.lossy()) return estimate;
    const SizeEstimate bounded = sample_chunks(other, values);
    return bounded.bytes > estimate.bytes ? bounded : estimate;
  });
}

}  // namespace sluice
