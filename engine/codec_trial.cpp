#include "engine/codec_trial.h"

#include <algorithm>

#include "engine/buffers.h"
#include "engine/fp_environment.h"

namespace sluice {
namespace {

constexpr uint64_t kShortestTried = 16 << 10;
constexpr uint64_t kTrialBoxBytes = 1 << 20;
constexpr uint64_t kBytesForEachBox = 16 << 20;
constexpr uint64_t kMostTrialBoxes = 8;
constexpr uint64_t kLeastBoxPlanes = 17;  // four levels along the slowest axis
constexpr double kClearGain = 1.05;

// Round figures for one core. Coding and storing overlap, so the slower of the two sets the time.
constexpr double kHuffmanBytesPerSecond = 1200e6;
constexpr double kMultilevelBytesPerSecond = 400e6;
constexpr double kLeastRatioWithGain = 3;  // below it, values are noise to both codecs

// `count` runs, `stride` apart, that form a small array with the neighbours of the large one.
struct TrialBox {
  uint64_t run_bytes = 0;
  uint64_t count = 1;
  uint64_t stride = 0;
  uint64_t slice_bytes = 0;  // the box may start at any multiple of this
  std::vector<uint64_t> shape{};
};

// Whole planes if enough of them fit, and else the middle rows of each.
TrialBox trial_box(const Coding& coding, uint64_t bytes) {
  const uint64_t value = width_of(coding.type) * coding.fields;
  std::vector<uint64_t> shape = coding.shape;
  std::erase_if(shape, [](uint64_t extent) { return extent <= 1; });
  const uint64_t row = shape.size() > 1 ? value * shape.back() : value;
  const uint64_t plane = shape.size() > 2 ? row * shape[shape.size() - 2] : row;
  if (bytes <= kTrialBoxBytes || row > kTrialBoxBytes / 2 || plane > bytes) {
    return {std::min(bytes, kTrialBoxBytes), 1, 0, value, coding.shape};
  }
  if (plane == row || plane * kLeastBoxPlanes <= kTrialBoxBytes) {
    return {kTrialBoxBytes / plane * plane, 1, 0, plane, coding.shape};
  }
  const uint64_t planes = std::min({kLeastBoxPlanes, bytes / plane, kTrialBoxBytes / row});
  const uint64_t rows = std::min(kTrialBoxBytes / (planes * row), plane / row);
  return {rows * row, planes, plane, row, {planes, rows, shape.back()}};
}

// The boxes lie at even distances, and at different heights within their planes.
uint64_t start_of_box(const TrialBox& box, uint64_t bytes, uint64_t index, uint64_t boxes) {
  const auto spread = [&](uint64_t choices, uint64_t unit) {
    return choices / unit * (2 * index + 1) / (2 * boxes) * unit;
  };
  if (box.stride == 0) return spread(bytes - box.run_bytes, box.slice_bytes);
  return spread(bytes - box.count * box.stride, box.stride) +
         spread(box.stride - box.run_bytes, box.slice_bytes);
}

TrialSizes try_both(Coding coding, uint64_t bytes, const ChunkSource& source) {
  const TrialBox box = trial_box(coding, bytes);
  const uint64_t boxes = std::clamp<uint64_t>(bytes / kBytesForEachBox, 1, kMostTrialBoxes);
  std::vector<std::byte> values(box.run_bytes * box.count);
  std::vector<std::byte> frames(frame_capacity(values.size()));
  coding.shape = box.shape;
  coding.device = DeviceKind::cpu;
  coding.verify = false;
  coding.largest_chunk = kBlockChunkBytes;
  const auto size_with = [&](Codec codec) {
    coding.codec = codec;
    return static_cast<double>(BufferEncoder(coding, values).encode(frames)) /
           static_cast<double>(boxes * values.size());
  };
  TrialSizes sizes;
  for (uint64_t index = 0; index < boxes; ++index) {
    const uint64_t start = start_of_box(box, bytes, index, boxes);
    for (uint64_t run = 0; run < box.count; ++run) {
      const MutableBytes room = std::span(values).subspan(run * box.run_bytes, box.run_bytes);
      const Bytes read = source(start + run * box.stride, room);
      if (read.data() != room.data()) std::ranges::copy(read, room.data());
    }
    sizes.huffman += size_with(Codec::huffman);
    sizes.multilevel += size_with(Codec::multilevel);
  }
  return sizes;
}

}  // namespace

bool multilevel_wins(const TrialSizes& sizes, std::optional<double> storage) {
  if (!storage) return sizes.multilevel * kClearGain < sizes.huffman;
  return std::max(1 / kMultilevelBytesPerSecond, sizes.multilevel / *storage) * kClearGain <
         std::max(1 / kHuffmanBytesPerSecond, sizes.huffman / *storage);
}

bool multilevel_is_candidate(const Coding& coding) {
  Coding tried = coding;
  tried.codec = Codec::multilevel;
  return codes_blocks(tried) && coding.mode.ratio == 0 && !is_fpga(coding.device);
}

Codec choose_stored_codec(const Coding& coding, uint64_t bytes, const ChunkSource& source,
                          std::optional<double> stored_bytes_per_second) {
  if (coding.codec != Codec::automatic) return coding.codec;
  const bool wins = in_default_fp_environment([&] {
    return bytes >= kShortestTried && multilevel_is_candidate(coding) &&
           multilevel_wins({1 / kLeastRatioWithGain, 0}, stored_bytes_per_second) &&
           multilevel_wins(try_both(coding, bytes, source), stored_bytes_per_second);
  });
  return wins ? Codec::multilevel : Codec::huffman;
}

}  // namespace sluice
