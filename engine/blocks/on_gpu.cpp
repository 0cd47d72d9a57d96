// The part of BlockEncoder that gives runs of blocks to a GPU.
#include <algorithm>

#include "engine/blocks/encoder.h"
#include "engine/blocks/shape_search.h"
#include "engine/buffers.h"
#include "engine/fp_environment.h"
#include "engine/multilevel/for_gpu.h"
#include "engine/zfp/on_gpu.h"

namespace sluice {

size_t BlockEncoder::count_gpu_run(EncodeTotals made, size_t taken, size_t offered) {
  made.offloaded[DeviceKind::cuda] = made.raw_bytes;
  count(made);
  const bool refused = taken < offered;
  if (refused) gpu_from_ = totals_.raw_bytes + 1;
  most_gpu_blocks_ = refused ? 1 : std::max(most_gpu_blocks_, 2 * taken);
  return made.frame_bytes;
}

// At a fixed rate all sizes are known ahead, so the blocks that give like frames go together.
size_t BlockEncoder::zfp_on_gpu(Source values, Target frames, AfterStream after) {
  EncodeTotals ahead = totals_;
  const auto next_run = [&]() -> std::optional<zfp::GpuRun> {
    const size_t bytes = chunk_bytes_for(coding_, message_bytes_ - ahead.raw_bytes);
    const auto most = bytes == 0 ? std::nullopt : budget(bytes, ahead);
    const auto run = most ? zfp::gpu_run_for(coding_, bytes, *most) : std::nullopt;
    if (!run) return std::nullopt;
    ahead += {bytes, run->frame_bytes};
    const bool fits = ahead.raw_bytes - totals_.raw_bytes <= values.bytes.size() &&
                      ahead.frame_bytes - totals_.frame_bytes <= frames.bytes.size();
    return fits ? run : std::nullopt;
  };
  std::optional<zfp::GpuRun> run = next_run();
  if (!run) return 0;
  while (run->frames < most_gpu_blocks_ && next_run().value_or(zfp::GpuRun{}).start == run->start) {
    ++run->frames;
  }
  const auto done = zfp::encode_on_gpu(*run, values, frames, after);
  if (!done) {
    gpu_from_ = UINT64_MAX;
    return 0;
  }
  const EncodeTotals made{done->frames * next_chunk_bytes(),
                          uint64_t{done->frames} * run->frame_bytes, done->largest_bound};
  return count_gpu_run(made, done->frames, run->frames);
}

// The next blocks that have one shape. A search for it needs the first of them on the host.
std::vector<Source> BlockEncoder::blocks_for_gpu(Source values, AfterStream after) {
  std::vector<Source> blocks;
  for (uint64_t left = message_bytes_ - totals_.raw_bytes; blocks.size() < most_gpu_blocks_;) {
    const size_t bytes = chunk_bytes_for(coding_, left);
    if (bytes <= kSmallPayload || bytes > values.bytes.size()) break;
    blocks.push_back({values.bytes.first(bytes), values.place});
    values.bytes = values.bytes.subspan(bytes);
    left -= bytes;
  }
  if (blocks.empty() || shape_.size() > 1) return blocks;
  const bool fetches = values.place.on_device() && coding_.shape.size() < 2;
  std::vector<std::byte> fetched(fetches ? blocks[0].bytes.size() : 0);
  if (fetches) copy_buffer(blocks[0].bytes, fetched, after);
  shape_ = shape_for_blocks(coding_, message_bytes_, fetches ? fetched : blocks[0].bytes);
  if (shape_.size() < 2) blocks.resize(1);
  return blocks;
}

// Whether code_nested() would succeed, or may, as a GPU finds. Spoils `room`.
bool BlockEncoder::huffman_fits(Bytes block, MutableBytes room, AfterStream after) const {
  if (block.size() <= kChunkBytes) return true;
  Coding coding = for_huffman(coding_.mode);
  coding.device = coding_.device;
  try {
    BufferEncoder(coding, block, after).encode(room);
    return true;
  } catch (const Error& error) {
    if (error.cause() != Cause::no_space) throw;
    return false;
  }
}

// Chooses as code_multilevel() does, and stops at the first block that is not plain multilevel.
size_t BlockEncoder::multilevel_on_gpu(Source values, Target frames, AfterStream after) {
  const std::vector<Source> blocks = blocks_for_gpu(values, after);
  if (blocks.empty()) return 0;
  const double absolute = absolute_bound(coding_.mode, coding_.range);
  std::vector<double> huffman_sizes(blocks.size());
  std::vector<double> bounds(blocks.size());
  const auto study = [&](size_t i) {
    huffman_sizes[i] = least_huffman_size(coding_.mode, blocks[i].bytes);
    bounds[i] = bound_of_block(absolute, blocks[i].bytes);
  };
  EncodeTotals made;
  size_t taken = 0;
  const auto slot = [&](size_t i, size_t bytes) -> multilevel::GpuSlot {
    const Bytes block = blocks[i].bytes;
    const MutableBytes rest = frames.bytes.subspan(made.frame_bytes);
    const size_t frame_bytes = round_up(kFrameHeaderBytes + bytes, kFrameAlignment);
    if (taken < i || bytes < kSmallPayload || frame_bytes > rest.size() ||
        round_up(bytes, kFrameAlignment) >= round_up(block.size(), kFrameAlignment) ||
        (huffman_sizes[i] < static_cast<double>(bytes) &&
         huffman_fits(block, rest.first(bytes), after))) {
      return {};
    }
    ++taken;
    made += {block.size(), frame_bytes, bounds[i]};
    const FrameInfo info{coding_.type, coding_.codec,     false, block.size(), frame_bytes,
                         bounds[i],    coding_.mode.pwrel};
    return {{rest.first(frame_bytes), frames.place}, header_bytes({info, coding_.checksum})};
  };
  if (!multilevel::encode_on_gpu(
          {coding_.type, bounds_with(absolute), coding_.checksum, blocks, {}, slot}, shape_, study,
          coding_.threads, after)) {
    gpu_from_ = UINT64_MAX;
    return 0;
  }
  return count_gpu_run(made, taken, blocks.size());
}

size_t BlockEncoder::encode_on_gpu(Source values, Target frames, AfterStream after) {
  if (!allows_unproven_gpu_code(coding_.device) || totals_.raw_bytes < gpu_from_) return 0;
  return in_default_fp_environment([&]() -> size_t {
    if (coding_.codec == Codec::zfp) return zfp_on_gpu(values, frames, after);
    return rate_ || coding_.verify ? 0 : multilevel_on_gpu(values, frames, after);
  });
}

}  // namespace sluice
