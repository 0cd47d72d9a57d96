#include "engine/multilevel/codec.h"
#include "engine/multilevel/head.h"
#include "engine/multilevel/segment.h"
#include "gpu/multilevel/codec.h"
#include "gpu/multilevel/launch.h"

#include <numeric>

namespace sluice::gpu::ml {
namespace {

// The host waits for the counts, the segments' lengths, the checksums, and the frames.
class BatchEncoder {
 public:
  BatchEncoder(Context& context, const format::GpuBlocks& job, size_t first, size_t count)
      : context_(context), job_(job), first_(first), width_(width_of(job.type)), blocks_(count) {
    for (size_t i = 0; i < count; ++i) {
      const format::Plan plan = job.plan(first + i);
      Sweep& sweep = sweeps_.emplace_back(Sweep{plan});
      const format::Segments segments = format::segments_for(sweep.codes());
      sweep.lanes = {nullptr, segments.lane_length, segments.count};
    }
  }

  void run() {
    Shares::deal(context_.multilevel.work, [&](Shares& shares) { take_memory(shares); });
    mail_ = context_.multilevel.mail.reserve<Mail>(1);
    fetch_values();
    runtime::clear(tallies_, cleared_bytes_, context_.code);
    launch_sweeps(context_, job_.type, sweeps_, &job_.bounds);
    count_tokens();
    write_segments();
    find_slots();
    assemble();
    if (job_.checksum) add_checksums();
    deliver();
  }

 private:
  // In pinned memory.
  struct Mail {
    std::array<Tally, kBatch> tallies;
    std::array<Tables, kBatch> tables;
    std::array<std::array<u32, kMostSegments>, kBatch> lengths;
    Checksums::Spans spans;
    std::array<u32, kBatch> checksums;
  };

  struct Block {
    u8* contexts = nullptr;
    u16* words = nullptr;
    std::optional<format::Head> head;  // none if the codec does not suit the block
    std::vector<std::byte> front;      // all of the frame before its segments
    Target frame{};
    u8* assembled = nullptr;  // the frame, or its stand-in on the device
  };

  [[nodiscard]] const Source& source(size_t i) const { return job_.values[first_ + i]; }
  [[nodiscard]] u32 stretches(size_t i) const { return divide_up(sweeps_[i].plan.count, kStretch); }
  [[nodiscard]] u32 room_each(size_t i) const {
    return format::most_words(sweeps_[i].lanes.length);
  }
  [[nodiscard]] size_t segment_teams(size_t i) const {
    return divide_up(sweeps_[i].lanes.segments, kSegmentWarps);
  }
  [[nodiscard]] std::span<u32> lengths(size_t i) const {
    return std::span(mail_->lengths[i]).first(sweeps_[i].lanes.segments);
  }
  [[nodiscard]] size_t patch_bytes(size_t i) const {
    return blocks_[i].head->patches * (sizeof(u32) + width_);
  }

  void take_memory(Shares& shares) {
    tallies_ = shares.take<Tally>(blocks_.size());
    for (size_t i = 0; i < blocks_.size(); ++i) {
      sweeps_[i].patches.bits = shares.take<u32>(stretches(i) * kStretch / 32);
    }
    tables_ = shares.take<Tables>(blocks_.size());
    cleared_bytes_ = std::bit_cast<uintptr_t>(tables_) - std::bit_cast<uintptr_t>(tallies_);
    for (size_t i = 0; i < blocks_.size(); ++i) {
      Sweep& sweep = sweeps_[i];
      sweep.values = is_in_reach(context_, source(i), width_)
                         ? const_cast<u8*>(bytes_at(source(i).bytes))
                         : shares.take(source(i).bytes.size());
      sweep.lanes.codes = shares.take<int32_t>(sweep.padded_codes());
      // The entropy coder starts when the sweep is over, and takes its room.
      Shares sweeping = shares;
      sweep.take_known(sweeping, width_);
      blocks_[i].contexts = shares.take(sweep.padded_codes());
      blocks_[i].words = shares.take<u16>(size_t{sweep.lanes.segments} * room_each(i));
      shares = std::max(shares, sweeping);
    }
  }

  void fetch_values() {
    for (size_t i = 0; i < blocks_.size(); ++i) {
      sweeps_[i].patches.tally = &tallies_[i];
      if (is_in_reach(context_, source(i), width_)) continue;
      runtime::copy(source(i).bytes.data(), source(i).bytes.size(), sweeps_[i].values,
                    context_.code);
    }
  }

  void count_tokens() {
    Launch<CountJob> launch;
    for (size_t i = 0; i < blocks_.size(); ++i) {
      launch.add(Count{sweeps_[i].lanes, blocks_[i].contexts, &tallies_[i]}, segment_teams(i));
    }
    launch.start(context_, kSegmentWarps, kCountSharedBytes);
    runtime::copy(tallies_, blocks_.size() * sizeof(Tally), mail_->tallies.data(), context_.code);
    runtime::finish(context_.code);
  }

  void write_segments() {
    Launch<WriteJob> launch;
    for (size_t i = 0; i < blocks_.size(); ++i) {
      const Tally& tally = mail_->tallies[i];
      const Sweep& sweep = sweeps_[i];
      Block& block = blocks_[i];
      const u32 patches = std::reduce(tally.patches.begin(), tally.patches.end());
      if (patches > format::most_patches(sweep.plan.count)) continue;
      block.head = {sweep.plan, sweep.lanes.length, patches, format::Model::of(tally.tokens)};
      mail_->tables[i].ranges = block.head->model.ranges();
      launch.add(Write{sweep.lanes, block.contexts, &tables_[i], block.words, room_each(i),
                       mail_->lengths[i].data()},
                 segment_teams(i));
    }
    runtime::copy(mail_->tables.data(), blocks_.size() * sizeof(Tables), tables_, context_.code);
    launch.start(context_, kSegmentWarps, kWriteSharedBytes);
    for (Block& block : blocks_) {
      if (block.head) block.front = block.head->bytes(job_.type);
    }
    runtime::finish(context_.code);
  }

  void find_slots() {
    for (size_t i = 0; i < blocks_.size(); ++i) {
      Block& block = blocks_[i];
      if (!block.head) {
        job_.slot(first_ + i, 0);
        continue;
      }
      const Bytes table = std::as_bytes(lengths(i));
      block.front.insert(block.front.end(), table.begin(), table.end());
      const size_t words = std::reduce(lengths(i).begin(), lengths(i).end());
      const format::GpuSlot slot =
          job_.slot(first_ + i, block.front.size() + words * sizeof(u16) + patch_bytes(i) +
                                    source(i).bytes.size() % width_);
      block.front.insert(block.front.begin(), slot.header.begin(), slot.header.end());
      block.frame = slot.frame;
    }
  }

  // A frame's pieces all lie in memory that kernels reach.
  void list_pieces(size_t i, u8* pinned, std::vector<Piece>& pieces,
                   Launch<ListPatchesJob>& patches) const {
    const Block& block = blocks_[i];
    const Sweep& sweep = sweeps_[i];
    u8* to = block.assembled;
    const auto add = [&](const void* from, size_t bytes) {
      if (bytes != 0) pieces.push_back({static_cast<const u8*>(from), to, static_cast<u32>(bytes)});
      to += bytes;
    };
    std::memcpy(pinned, block.front.data(), block.front.size());
    add(pinned, block.front.size());
    const u16* end = block.words;
    for (const u32 words : lengths(i)) add((end += room_each(i)) - words, words * sizeof(u16));
    patches.add(
        ListPatches{sweep.patches, sweep.values, width_, stretches(i), block.head->patches, to},
        block.head->patches == 0 ? 0 : divide_up(stretches(i), kTeamWarps));
    to += patch_bytes(i);
    add(sweep.values + size_t{sweep.plan.count} * width_, source(i).bytes.size() % width_);
    const size_t padding = block.assembled + block.frame.bytes.size() - to;
    add(std::memset(pinned + block.front.size(), 0, padding), padding);
  }

  void assemble() {
    std::array<u8*, kBatch> pinned{};
    Shares::deal(context_.host_frames, [&](Shares& shares) {
      for (size_t i = 0; i < blocks_.size(); ++i) {
        pinned[i] = shares.take(blocks_[i].front.size() + kFrameAlignment);
      }
    });
    Shares::deal(context_.multilevel.frames, [&](Shares& shares) {
      for (Block& block : blocks_) {
        block.assembled = is_in_reach(context_, block.frame, kFrameAlignment)
                              ? bytes_at(block.frame.bytes)
                              : shares.take(block.frame.bytes.size());
      }
    });
    std::vector<Piece> pieces;
    Launch<ListPatchesJob> patches;
    for (size_t i = 0; i < blocks_.size(); ++i) {
      if (!blocks_[i].frame.bytes.empty()) list_pieces(i, pinned[i], pieces, patches);
    }
    copy_pieces(context_, pieces);
    patches.start(context_);
  }

  void add_checksums() {
    Checksums checksums(mail_->spans);
    for (size_t i = 0; i < blocks_.size(); ++i) {
      const Block& block = blocks_[i];
      if (block.frame.bytes.empty()) continue;
      checksums.add(i, block.front.data(), block.assembled, block.frame.bytes.size());
    }
    checksums.start(context_);
    runtime::finish(context_.code);
    std::vector<Piece> pieces;
    for (size_t i = 0; i < blocks_.size(); ++i) {
      if (blocks_[i].frame.bytes.empty()) continue;
      mail_->checksums[i] = checksums.of(i);
      pieces.push_back({reinterpret_cast<const u8*>(&mail_->checksums[i]),
                        blocks_[i].assembled + Checksums::kOffset, sizeof(u32)});
    }
    copy_pieces(context_, pieces);
  }

  void deliver() {
    for (const Block& block : blocks_) {
      const MutableBytes frame = block.frame.bytes;
      if (frame.empty() || is_in_reach(context_, block.frame, kFrameAlignment)) continue;
      runtime::copy(block.assembled, frame.size(), frame.data(), context_.code);
    }
    runtime::finish(context_.code);
  }

  Context& context_;
  const format::GpuBlocks& job_;
  size_t first_;
  u32 width_;
  std::vector<Block> blocks_;
  std::vector<Sweep> sweeps_;
  Mail* mail_ = nullptr;
  Tally* tallies_ = nullptr;
  Tables* tables_ = nullptr;
  size_t cleared_bytes_ = 0;  // the tallies and the bitmaps
};

}  // namespace

void gather(Context& context, const GpuChunk& block, std::span<const u32> positions,
            MutableBytes values) {
  if (positions.empty()) return;
  const auto count = static_cast<u32>(positions.size());
  u32* asked = context.host_starts.reserve<u32>(count);
  u8* found = context.host_frames.reserve(values.size());
  std::ranges::copy(positions, asked);
  const GatherJob job{bytes_at(block.values.bytes), static_cast<u32>(width_of(block.type)), count,
                      asked, found};
  runtime::launch(job, {static_cast<u32>(divide_up(count, kTeamThreads)), kTeamWarps},
                  context.code);
  runtime::finish(context.code);
  std::memcpy(values.data(), found, values.size());
}

void encode(Context& context, const format::GpuBlocks& blocks) {
  for (size_t first = 0; first < blocks.values.size(); first += kBatch) {
    const size_t count = std::min<size_t>(kBatch, blocks.values.size() - first);
    BatchEncoder(context, blocks, first, count).run();
  }
}

}  // namespace sluice::gpu::ml
