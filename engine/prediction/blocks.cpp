#include <algorithm>

#include "engine/blocks/sample.h"
#include "engine/blocks/shape_search.h"
#include "engine/multilevel/codec.h"
#include "engine/prediction/survey.h"

namespace sluice::prediction {
namespace {

constexpr size_t kMostSampledPoints = size_t{1} << 19;
constexpr double kEvenness = 0.3;  // calm blocks take few bytes, but count for the mean error

// Boxes take longer for each value than a block does, so a piece is coded to be timed.
double seconds_for_a_byte(Codec codec, zfp::Request request, Bytes block) {
  const size_t width = width_of(request.type);
  const size_t bytes = std::min(block.size(), kChunkBytes);
  const Bytes piece = block.subspan((block.size() - bytes) / width / 2 * width, bytes);
  if (codec == Codec::zfp) {
    if (request.budget) request.budget = *request.budget * bytes / block.size();
    const CpuTimer timer;
    zfp::encode(request, piece, {}, 1);
    return timer.seconds() / static_cast<double>(bytes);
  }
  const multilevel::Bounds bounds{request.bounds.absolute, request.bounds.pwrel,
                                  request.bounds.fill};
  const multilevel::Plan plan = multilevel::make_plan(request.type, piece, request.shape, bounds);
  const CpuTimer timer;
  multilevel::encode(request.type, plan, bounds, piece, {}, 1);
  return timer.seconds() / static_cast<double>(bytes);
}

// A block's plan and coarse passes touch most of its pages, however few its boxes are.
size_t blocks_to_pick(size_t blocks) { return std::clamp<size_t>(blocks / 12, 6, 16); }

}  // namespace

Outcome sample_of_blocks(const Coding& coding, Bytes values, const Survey& survey) {
  const std::vector<Bytes> blocks = blocks_of(coding, values);
  const std::vector<uint64_t> shape =
      coding.mode.ratio > 0 ? coding.shape : shape_for_blocks(coding, values.size(), blocks[0]);
  const multilevel::Bounds bounds{absolute_bound(coding.mode, coding.range), coding.mode.pwrel,
                                  coding.fill};
  zfp::Request request{coding.type, shape, {bounds.absolute, bounds.pwrel, bounds.fill}};
  const std::vector<Survey::Pick> picks =
      survey.pick(blocks, blocks_to_pick(blocks.size()), kEvenness);
  const size_t points =
      std::min(points_to_sample(coding.codec, coding.type, values.size()), kMostSampledPoints) /
      picks.size();
  long double squares = 0;
  double counted = 0;
  double bytes = 0;
  double stored = 0;
  double seen = 0;
  for (const auto& [block, weight] : picks) {
    const auto raw = static_cast<double>(block.size());
    if (coding.mode.ratio > 0) request.budget = raw / coding.mode.ratio;
    Distortion distortion;
    const double payload =
        coding.codec == Codec::zfp
            ? sample_zfp(request, block, points, &distortion)
            : sample_multilevel(coding.type,
                                multilevel::make_plan(coding.type, block, shape, bounds), bounds,
                                block, points, &distortion);
    bytes += weight * std::min(payload, raw);
    stored += std::min(payload, raw);
    seen += raw;
    squares += weight * distortion.squares;
    counted += weight * distortion.values;
  }
  const auto size = static_cast<double>(values.size());
  // Neither a fixed rate nor what cannot shrink follows the work.
  if (coding.mode.ratio > 0 || stored == seen) bytes = size * stored / seen;
  bytes = std::min(bytes, size);
  const size_t headers = blocks.size() * (kFrameHeaderBytes + coding.frame_overhead);
  return {coding.codec, bytes + static_cast<double>(headers),
          size * seconds_for_a_byte(coding.codec, request, picks[picks.size() / 2].part),
          counted > 0 ? squares / counted : 0};
}

}  // namespace sluice::prediction
