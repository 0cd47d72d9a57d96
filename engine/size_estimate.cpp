#include "engine/size_estimate.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/blocks/sample.h"
#include "engine/blocks/shape_search.h"
#include "engine/buffers.h"
#include "engine/chunk_coder.h"
#include "engine/cpu_timer.h"
#include "engine/fp_environment.h"
#include "engine/multilevel/codec.h"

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
    if (codec_used(coding) == Codec::huffman) {
      huffman_.emplace(coding.shape, coding.fields, free_bound(coding));
    }
    if (coding.type != Type::bytes && coding.mode.lossy()) {
      exponent_ = pack::exponent_for(coding.mode, coding.range, width_of(coding.type));
    }
  }

  Total frame_of(Bytes chunk) {
    if (is_device_memory(chunk.data())) {
      fetched_.resize(chunk.size());
      copy_buffer(chunk, fetched_);
      chunk = fetched_;
    }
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
  std::vector<std::byte> fetched_;
};

SizeEstimate sample_chunks(const Coding& coding, Bytes values, size_t most_chunks) {
  const CpuTimer timer;
  const size_t chunks = values.size() / kChunkBytes;
  const bool by_tiles = codec_used(coding) == Codec::huffman;
  const size_t taken = std::min(chunks, most_chunks);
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

  const double share = (kMappingShare + (1 - kMappingShare) / static_cast<double>(stride)) *
                       static_cast<double>(seen) / static_cast<double>(values.size());
  return {static_cast<uint64_t>(std::llround(bytes)),
          std::sqrt(whole.variance + within + rest.variance) / bytes, timer.seconds() / share};
}

struct BlockSampler {
  const Coding& coding;
  std::vector<uint64_t> shape;
  multilevel::Bounds bounds{absolute_bound(coding.mode, coding.range), coding.mode.pwrel,
                            coding.fill};

  [[nodiscard]] zfp::Request for_zfp() const {
    return {coding.type, shape, {bounds.absolute, bounds.pwrel, bounds.fill}};
  }

  [[nodiscard]] double code(Bytes block) const {
    if (block.size() <= kFrameAlignment) return kFrameAlignment;
    if (coding.codec == Codec::zfp)
      return static_cast<double>(zfp::encode(for_zfp(), block, {}, 1).bytes);
    const multilevel::Plan plan = multilevel::make_plan(coding.type, block, shape, bounds);
    const size_t bytes = multilevel::encode(coding.type, plan, bounds, block, {}, 1);
    return static_cast<double>(bytes == 0 ? block.size() : bytes);
  }

  [[nodiscard]] double sample(Bytes block, size_t points) const {
    if (block.size() <= 2 * kChunkBytes) return code(block);
    if (coding.codec == Codec::zfp) return sample_zfp(for_zfp(), block, points);
    const multilevel::Plan plan = multilevel::make_plan(coding.type, block, shape, bounds);
    return sample_multilevel(coding.type, plan, bounds, block, points);
  }

  // Boxes take longer for each value than a block does, so a piece is coded to be timed.
  [[nodiscard]] double seconds_for(Bytes values) const {
    const Bytes piece = values.first(std::min(values.size(), 2 * kChunkBytes));
    const CpuTimer timer;
    static_cast<void>(code(piece));
    return timer.seconds() * static_cast<double>(values.size()) / static_cast<double>(piece.size());
  }
};

SizeEstimate sample_blocks(const Coding& coding, Bytes values) {
  constexpr size_t kMostBlocks = 16;
  constexpr double kBoxError = 0.05;  // as measured; boxes err by more than chance
  const std::vector<Bytes> blocks = blocks_of(coding, values);
  const BlockSampler sampler{coding, shape_for_blocks(coding, values.size(), blocks.front())};
  const size_t taken = std::min(blocks.size(), kMostBlocks);
  const size_t points = points_to_sample(coding.codec, coding.type, values.size());
  std::vector<double> frames;
  double seen = 0;
  for (size_t i = 0; i < taken; ++i) {
    const Bytes block = blocks[(2 * i + 1) * blocks.size() / (2 * taken)];
    const auto stored = static_cast<double>(block.size());
    frames.push_back(kFrameHeaderBytes + std::min(sampler.sample(block, points / taken), stored));
    seen += stored;
  }
  const Total total = total_of(frames, static_cast<double>(blocks.size()));
  const double bytes = std::accumulate(frames.begin(), frames.end(), 0.0) *
                       static_cast<double>(values.size()) / seen;
  const double within = blocks.front().size() > 2 * kChunkBytes ? kBoxError : 0;
  return {static_cast<uint64_t>(bytes), std::hypot(std::sqrt(total.variance) / total.bytes, within),
          sampler.seconds_for(values)};
}

// For a mode without `ratio`.
SizeEstimate sample_message(const Coding& coding, Bytes values) {
  if (!codes_blocks(coding)) {
    return sample_chunks(coding, values,
                         std::clamp<size_t>(values.size() / kChunkBytes / 8, 16, 64));
  }
  const SizeEstimate own = sample_blocks(coding, values);
  if (coding.codec == Codec::zfp) return own;
  Coding instead = coding;
  instead.codec = Codec::huffman;
  if (glance_at_size(instead, values).bytes > own.bytes + own.bytes / 4) return own;
  SizeEstimate nested = sample_message(instead, values);
  nested.code_seconds += own.code_seconds;
  return nested.bytes < own.bytes ? nested : own;
}

}  // namespace

SizeEstimate glance_at_size(const Coding& coding, Bytes values) {
  const size_t chunks = values.size() / kChunkBytes;
  const Bytes whole = chunks == 0 ? values : values.first(chunks * kChunkBytes);
  SizeEstimate estimate = sample_chunks(coding, whole, std::clamp<size_t>((chunks + 8) / 8, 1, 12));
  estimate.bytes =
      static_cast<uint64_t>(static_cast<double>(estimate.bytes) *
                            static_cast<double>(values.size()) / static_cast<double>(whole.size()));
  return estimate;
}

SizeEstimate estimate_size(const Coding& coding, Bytes values) {
  if (values.empty()) return {};
  return in_default_fp_environment([&] {
    if (coding.type == Type::bytes || !(coding.mode.ratio > 0))
      return sample_message(coding, values);
    // The size is what ratio:N allows, unless a bound needs more or the exact values less.
    Coding other = coding;
    other.mode = {};
    SizeEstimate estimate = sample_message(other, values);
    const auto allowed =
        static_cast<uint64_t>(static_cast<double>(values.size()) / coding.mode.ratio);
    if (allowed < estimate.bytes)
      estimate = {allowed, 0, (coding.codec == Codec::multilevel ? 6 : 2) * estimate.code_seconds};
    other.mode = coding.mode;
    other.mode.ratio = 0;
    other.binary_step = true;
    if (!other.mode.lossy()) return estimate;
    const SizeEstimate bounded = sample_message(other, values);
    return bounded.bytes > estimate.bytes ? bounded : estimate;
  });
}

}  // namespace sluice
