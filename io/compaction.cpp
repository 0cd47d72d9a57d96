#include "io/compaction.h"

#include <algorithm>
#include <unordered_map>

namespace sluice::io {
namespace {

constexpr uint64_t kLeastGainBytes = 16384;
constexpr uint64_t kLeastGainShare = 32;

struct Move {
  Reference from;
  uint64_t to = 0;
};

struct Plan {
  std::vector<Move> moves;
  std::vector<Extent> extents;  // as they are after the moves
  uint64_t frames_end = sizeof(Header);
};

std::vector<Reference> frames_of(const std::vector<Extent>& extents) {
  std::vector<Reference> frames(extents.size());
  std::ranges::transform(extents, frames.begin(), &Extent::frame);
  std::ranges::sort(frames, {}, &Reference::position);
  frames.erase(std::unique(frames.begin(), frames.end()), frames.end());
  return frames;
}

// What the committed file does not refer to.
std::vector<Run> gaps_between(std::vector<Reference> parts, const std::vector<Reference>& blocks) {
  parts.insert(parts.end(), blocks.begin(), blocks.end());
  std::ranges::sort(parts, {}, &Reference::position);
  std::vector<Run> gaps;
  uint64_t end = sizeof(Header);
  for (const Reference& part : parts) {
    if (part.position > end) gaps.push_back({end, part.position - end});
    end = std::max(end, part.end());
  }
  return gaps;
}

// Puts the last frame into the first gap, until the two meet.
Plan plan_moves(const Contents& contents) {
  Plan plan{{}, contents.index.all()};
  const std::vector<Reference> frames = frames_of(plan.extents);
  std::vector<Run> gaps = gaps_between(frames, contents.blocks);
  std::unordered_map<uint64_t, uint64_t> moved;
  auto gap = gaps.begin();
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    while (gap != gaps.end() && gap->bytes < frame->bytes) ++gap;
    if (gap == gaps.end() || gap->offset > frame->position) break;
    plan.moves.push_back({*frame, gap->offset});
    moved[frame->position] = gap->offset;
    *gap = {gap->offset + frame->bytes, gap->bytes - frame->bytes};
  }
  for (Extent& extent : plan.extents) {
    const auto move = moved.find(extent.frame.position);
    if (move != moved.end()) extent.frame.position = move->second;
    plan.frames_end = std::max(plan.frames_end, extent.frame.end());
  }
  return plan;
}

BlockWriter whole_index(const Plan& plan, const Contents& contents, uint64_t position) {
  BlockWriter blocks(position, {});
  blocks.describe(contents.description);
  blocks.add(plan.extents);
  return blocks;
}

bool pays(const Plan& plan, const Contents& contents, uint64_t stored_bytes) {
  const uint64_t end = plan.frames_end + whole_index(plan, contents, 0).finish().size();
  return end + std::max(kLeastGainBytes, stored_bytes / kLeastGainShare) < stored_bytes;
}

void copy_share(Storage& storage, const Group& group, std::span<const Move> moves) {
  const size_t first = moves.size() * group.rank() / group.size();
  const size_t last = moves.size() * (group.rank() + 1) / group.size();
  Buffer frame;
  for (const Move& move : moves.subspan(first, last - first)) {
    read_checked(storage, move.from, "frame", frame);
    storage.write(move.to, frame);
  }
  if (last > first) storage.sync();
}

}  // namespace

void compact(Storage& storage, Group& group, Header& header, const Contents& contents) {
  Plan plan;
  uint64_t worthwhile = 0;
  group.together([&] {
    if (!group.leads()) return;
    plan = plan_moves(contents);
    worthwhile = pays(plan, contents, header.stored_bytes) ? 1 : 0;
  });
  group.max({&worthwhile, 1});
  if (worthwhile == 0) return;

  group.broadcast_vector(plan.moves);
  group.together([&] { copy_share(storage, group, plan.moves); });
  group.together([&] {
    if (!group.leads()) return;
    // The index's final place is in use until a commit lets go of the frames that moved.
    for (const uint64_t position : {header.stored_bytes, plan.frames_end}) {
      whole_index(plan, contents, position).store(storage, header);
      storage.sync();
      commit_header(storage, header);
    }
    storage.truncate(header.stored_bytes);
  });
}

}  // namespace sluice::io
