#include "engine/blocks/encoder.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/blocks/sample.h"
#include "engine/blocks/shape_search.h"
#include "engine/buffers.h"
#include "engine/fp_environment.h"
#include "engine/multilevel/codec.h"
#include "engine/size_estimate.h"
#include "engine/verification.h"
#include "engine/zfp/codec.h"
#include "engine/zfp/on_gpu.h"

namespace sluice {
namespace {

static_assert(kBlockChunkBytes <= multilevel::kLargestBlock);

double largest_size(const Coding& coding, Bytes block) {
  const Range range = range_of_buffer(block, {.type = coding.type,
                                              .fill = coding.fill,
                                              .device = DeviceKind::automatic,
                                              .threads = coding.threads});
  return std::max({-range.min, range.max, 0.0});
}

}  // namespace

BlockEncoder::BlockEncoder(Coding coding, uint64_t message_bytes)
    : coding_(std::move(coding)), message_bytes_(message_bytes) {
  if (coding_.codec == Codec::zfp) zfp::require_library();
  in_default_fp_environment([&] {
    if (coding_.mode.ratio > 0) rate_.emplace(coding_, message_bytes_);
  });
}

// zfp gives each value the same bits, and has no use for a survey.
void BlockEncoder::look_ahead(const ChunkSource& source) {
  if (rate_ && coding_.codec == Codec::multilevel && next_chunk_bytes() < message_bytes_) {
    in_default_fp_environment([&] { rate_->look_ahead(source); });
  }
}

size_t BlockEncoder::next_chunk_bytes() const {
  return chunk_bytes_for(coding_, message_bytes_ - totals_.raw_bytes);
}

// The largest payload under ratio:N: the block's part of what is left, in whole frames.
std::optional<size_t> BlockEncoder::budget(size_t block_bytes, const EncodeTotals& so_far) const {
  if (!rate_) return std::nullopt;
  const size_t frame =
      std::max<int64_t>(rate_->block_share(block_bytes, so_far), kFrameHeaderBytes);
  return frame / kFrameAlignment * kFrameAlignment - kFrameHeaderBytes;
}

Coding BlockEncoder::for_huffman(const Mode& mode) const {
  Coding coding = coding_;
  coding.mode = mode;
  coding.codec = Codec::huffman;
  coding.device = DeviceKind::cpu;
  coding.checksum = coding.verify = false;
  coding.message_overhead = coding.frame_overhead = 0;
  return coding;
}

double BlockEncoder::least_huffman_size(const Mode& mode, Bytes block) const {
  const SizeEstimate estimate = glance_at_size(for_huffman(mode), block);
  return static_cast<double>(estimate.bytes) * (1 - std::min(2 * estimate.error, 0.25));
}

bool BlockEncoder::huffman_may_fit(const Mode& mode, Bytes block, size_t bytes) const {
  return least_huffman_size(mode, block) < static_cast<double>(bytes);
}

// What the header can promise for a block, when `absolute` may be 0 for none.
double BlockEncoder::bound_of_block(double absolute, Bytes block) const {
  constexpr double kLargest = std::numeric_limits<double>::max();
  double bound = absolute > 0 ? std::min(absolute, kLargest) : kLargest;
  if (coding_.mode.pwrel > 0) {
    bound = std::min(bound,
                     std::nextafter(coding_.mode.pwrel * largest_size(coding_, block), kLargest));
  }
  return bound;
}

multilevel::Bounds BlockEncoder::bounds_with(double absolute) const {
  return {absolute, coding_.mode.pwrel, coding_.fill};
}

multilevel::Plan BlockEncoder::plan_for(double absolute, Bytes block) const {
  return multilevel::make_plan(coding_.type, block, shape_, bounds_with(absolute));
}

size_t BlockEncoder::run_multilevel(const multilevel::Plan& plan, double absolute, Bytes block,
                                    MutableBytes room) const {
  return multilevel::encode(coding_.type, plan, bounds_with(absolute), block, room,
                            coding_.threads);
}

// To the mode's bounds, whatever the size.
BlockEncoder::Payload BlockEncoder::code_multilevel(Bytes block, MutableBytes room) {
  const double absolute = absolute_bound(coding_.mode, coding_.range);
  Mode bounds = coding_.mode;
  bounds.ratio = 0;
  multilevel::Plan plan;
  double least_nested = 0;
  Workers workers(multilevel::useful_threads(coding_.type, block, coding_.threads));
  // Neither can be split, so they run side by side.
  workers.share(2, 2, [&](size_t first, size_t last) {
    if (first == 0) plan = plan_for(absolute, block);
    if (last == 2) least_nested = least_huffman_size(bounds, block);
  });
  const size_t bytes =
      multilevel::encode(coding_.type, plan, bounds_with(absolute), block, room, workers);
  if (bytes == 0 || bytes > room.size()) return code_nested({}, block, room);
  if (bytes < kSmallPayload || least_nested < static_cast<double>(bytes)) {
    const Payload nested = code_nested({}, block, room.first(bytes));
    if (nested.bytes != 0) return nested;
  }
  return {bytes, bound_of_block(absolute, block), coding_.mode.pwrel};
}

// Where to start: at the last block's bound, or where a sample meets the size.
double BlockEncoder::guess_bound(BoundSearch search, Bytes block) const {
  constexpr size_t kLeastSampled = 16384;
  if (last_bound_ > 0) return last_bound_;
  const double bits = std::min(8 * search.most_bytes / static_cast<double>(search.values), 60.0);
  const double guess = std::ldexp(search.coarsest, -8 - static_cast<int>(bits));
  if (search.values < 16 * kLeastSampled) return guess;
  search.least_bytes *= 0.95;
  search.most_bytes *= 1.05;
  search.most_trials = 4;
  const size_t points = std::max(search.values / 128, kLeastSampled);
  const auto sampled = [&](double bound) {
    return sample_multilevel(coding_.type, plan_for(bound, block), bounds_with(bound), block,
                             points);
  };
  return search.run(guess, sampled).bound;
}

// Leaves the payload in place if it fits.
BoundTrial BlockEncoder::search_bound(const BoundSearch& search, Bytes block,
                                      MutableBytes room) const {
  std::map<double, multilevel::Plan> plans;
  const multilevel::Plan* settled = nullptr;  // near the size; other passes would make it jump
  double in_place = 0;
  const BoundTrial found = search.run(guess_bound(search, block), [&](double bound) {
    multilevel::Plan& plan = plans[bound] = plan_for(bound, block);
    if (settled != nullptr) plan.passes = settled->passes;
    const auto bytes = static_cast<double>(run_multilevel(plan, bound, block, room));
    if (std::abs(bytes - search.most_bytes) < search.most_bytes / 4) settled = &plan;
    in_place = bound;
    return bytes == 0 ? HUGE_VAL : bytes;
  });
  if (found.bytes > search.most_bytes || found.bound == in_place) return found;
  return {found.bound,
          static_cast<double>(run_multilevel(plans.at(found.bound), found.bound, block, room))};
}

// None unless multilevel meets the size, and does so well.
std::optional<BlockEncoder::Payload> BlockEncoder::fill_budget(size_t most, Bytes block,
                                                               MutableBytes room) {
  const double allowed = absolute_bound(coding_.mode, coding_.range);
  const double largest = largest_size(coding_, block);
  const double coarsest = allowed > 0 ? std::min(allowed, largest) : largest;
  if (most < kSmallPayload || coarsest < 0x1p-100) return std::nullopt;
  const double finest =
      std::min(std::ldexp(largest, coding_.type == Type::f32 ? -32 : -60), coarsest);
  const auto size = static_cast<double>(most);
  const size_t values = block.size() / width_of(coding_.type);
  const BoundTrial found =
      search_bound({values, finest, coarsest, 0.982 * size, size, 10}, block, room);
  if (found.bytes > size) return std::nullopt;
  last_bound_ = found.bound;
  const Mode reached{.abs = found.bound, .pwrel = coding_.mode.pwrel};
  if (found.bytes < 0.97 * size || huffman_may_fit(reached, block, most * 3 / 4)) {
    const Payload nested = code_nested(most, block, room.first(most));
    if (nested.bytes != 0) return nested;
  }
  return Payload{static_cast<size_t>(found.bytes), bound_of_block(found.bound, block),
                 coding_.mode.pwrel};
}

// Exact values are best, a bound wins over the size, and huffman meets a size from any data.
BlockEncoder::Payload BlockEncoder::code_to_size(size_t most, Bytes block, MutableBytes room) {
  if (most >= room.size()) return code_nested(most, block, room);
  if (huffman_may_fit({}, block, most)) {
    const Payload exact = code_nested(most, block, room.first(most));
    if (exact.bytes != 0 && exact.bound == 0) return exact;
  }
  if (const auto payload = fill_budget(most, block, room)) return *payload;
  const Mode& mode = coding_.mode;
  if (!(mode.abs > 0 || mode.rel > 0 || mode.pwrel > 0)) return code_nested(most, block, room);
  const Payload nested = code_nested(most, block, room.first(most));
  return nested.bytes != 0 ? nested : code_multilevel(block, room);
}

BlockEncoder::Payload BlockEncoder::code_zfp(Bytes block, MutableBytes room) {
  const zfp::Bounds bounds{absolute_bound(coding_.mode, coding_.range), coding_.mode.pwrel,
                           coding_.fill};
  const zfp::Encoded encoded = zfp::encode(
      {coding_.type, shape_, bounds, budget(block.size(), totals_)}, block, room, coding_.threads);
  if (encoded.bytes > room.size()) return code_nested(budget(block.size(), totals_), block, room);
  return {encoded.bytes, std::min(encoded.bound, std::numeric_limits<double>::max()), bounds.pwrel};
}

// As a message of huffman frames. Writes nothing unless they fit.
BlockEncoder::Payload BlockEncoder::code_nested(std::optional<size_t> most, Bytes block,
                                                MutableBytes room) const {
  Coding coding = for_huffman(coding_.mode);
  const size_t spared = block.size() <= kChunkBytes ? kFrameHeaderBytes : 0;
  coding.mode.ratio =
      most ? static_cast<double>(block.size()) / (static_cast<double>(*most + spared) + 0.5) : 0;
  const size_t capacity = frames_capacity(block.size());
  const auto frames = std::make_unique_for_overwrite<std::byte[]>(capacity);
  BufferEncoder encoder(coding, block);
  const size_t bytes = encoder.encode({frames.get(), capacity}) - spared;
  if (bytes > room.size()) return {};
  std::copy_n(frames.get() + spared, bytes, room.begin());
  Payload payload{bytes, encoder.totals().largest_bound, coding.mode.pwrel, true};
  if (spared != 0) payload.sole = parse_header({frames.get(), spared});
  return payload;
}

size_t BlockEncoder::encode(Bytes block, MutableBytes frame) {
  if (const size_t bytes = encode_on_gpu({block, {}}, {frame, {}}, {})) return bytes;
  if (block.size() <= kFrameAlignment) return store(block, frame);
  return in_default_fp_environment(
      [&] { return finish(code(block, payload_room(block, frame)), block, frame); });
}

BlockEncoder::Payload BlockEncoder::code(Bytes block, MutableBytes room) {
  // A GPU plans zfp's fixed rate without a look at the values, so no shape is searched for.
  if (coding_.codec == Codec::zfp && rate_) {
    shape_ = zfp::given_shape(coding_);
  } else if (shape_.size() < 2) {
    shape_ = shape_for_blocks(coding_, message_bytes_, block);
  }
  if (coding_.codec == Codec::zfp) return code_zfp(block, room);
  const std::optional<size_t> most = budget(block.size(), totals_);
  return most ? code_to_size(*most, block, room) : code_multilevel(block, room);
}

size_t BlockEncoder::store(Bytes block, MutableBytes frame) {
  return in_default_fp_environment([&] { return finish({}, block, frame); });
}

size_t BlockEncoder::finish(const Payload& payload, Bytes block, MutableBytes frame) {
  const bool stored = payload.bytes == 0;
  if (stored) std::ranges::copy(block, frame.data() + kFrameHeaderBytes);
  Header header{
      {coding_.type, coding_.codec, stored, block.size(), 0, payload.bound, payload.pwrel}};
  header.nested = payload.nested;
  if (payload.sole) header = *payload.sole;
  header.checksum = coding_.checksum;
  seal_frame(header, stored ? block.size() : payload.bytes, frame);
  const double error =
      coding_.verify ? verify_frame(frame, block, coding_.mode.pwrel, coding_.threads) : 0;
  count({header.raw_bytes, header.frame_bytes, header.bound, error});
  return header.frame_bytes;
}

void BlockEncoder::count(const EncodeTotals& frames) {
  totals_ += frames;
  totals_.over_ratio = rate_ && rate_->exceeded(totals_);
}

}  // namespace sluice
