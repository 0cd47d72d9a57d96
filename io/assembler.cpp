#include "io/assembler.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "engine/buffers.h"

namespace sluice::io {
namespace {

constexpr uint64_t kSearchGap = uint64_t{1} << 20;  // runs further apart are looked up separately

// Calls visit(run's number, offset, place within the extent's bytes, bytes) for each overlap, until
// it returns false. Both sides skip ahead, so the cost follows the sparser one.
template <class Visit>
void for_each_overlap(const Extent& extent, std::span<const Run> runs, Visit visit) {
  auto run = runs.begin();
  for (uint64_t at = extent.offset; at < extent.end();) {
    if (run->end() <= at) ++run;
    if (run != runs.end() && run->end() <= at) {
      run = std::partition_point(run, runs.end(), [&](const Run& r) { return r.end() <= at; });
    }
    if (run == runs.end() || run->offset >= extent.end()) return;
    at = std::max(at, run->offset);
    const uint64_t piece = extent.count == 1 ? 0 : (at - extent.offset) / extent.stride;
    const uint64_t into = at - extent.offset - piece * extent.stride;
    if (into >= extent.length) {
      at += extent.stride - into;
      continue;
    }
    const uint64_t bytes = std::min(extent.length - into, run->end() - at);
    if (!visit(run - runs.begin(), at, piece * extent.length + into, bytes)) return;
    at += bytes;
  }
}

bool overlaps(const Extent& extent, std::span<const Run> runs) {
  bool found = false;
  for_each_overlap(extent, runs, [&](auto...) {
    found = true;
    return false;
  });
  return found;
}

struct Needed {
  std::vector<Extent> extents;  // in the order in which to copy them
  bool covered = true;
  bool layered = false;  // whether some may overlap
};

Needed find_needed(const Index& index, std::span<const Run> runs) {
  Needed needed;
  std::vector<Extent>& extents = needed.extents;
  for (size_t next = 0; next < runs.size();) {
    Run range = runs[next++];
    for (; next < runs.size() && runs[next].offset - range.end() < kSearchGap; ++next) {
      range.bytes = runs[next].end() - range.offset;
    }
    index.find(range, extents);
    needed.covered = needed.covered && index.covers(range);
  }
  // Only strided extents overlap others. Without them, going frame by frame decodes each once.
  const bool layered = std::ranges::any_of(extents, [](const Extent& e) { return e.count > 1; });
  needed.layered = layered;
  const auto key = [layered](const Extent& e) {
    return std::tuple(layered ? e.order : 0, e.frame.position, e.skip);
  };
  std::ranges::sort(extents, {}, key);
  const auto same = [&](const Extent& a, const Extent& b) { return key(a) == key(b); };
  extents.erase(std::unique(extents.begin(), extents.end(), same), extents.end());
  std::erase_if(extents, [&](const Extent& extent) { return !overlaps(extent, runs); });
  return needed;
}

// Otherwise, a copy to device memory for each piece would cost more than one copy of everything.
bool is_mostly_whole_frames(const Needed& needed, std::span<const Run> runs, size_t bytes) {
  return needed.covered && !needed.layered &&
         runs.size() + needed.extents.size() <= 2 * (bytes / kChunkBytes + 1);
}

}  // namespace

void Assembler::read(const Index& index, std::span<const Run> runs, MutableBytes out,
                     DeviceKind device) {
  const Needed needed = find_needed(index, runs);
  const bool to_device = is_device_memory(out.data());
  if (to_device && !is_mostly_whole_frames(needed, runs, out.size())) {
    const StagingBuffer whole(out.size());
    read(index, runs, whole.bytes(), DeviceKind::cpu);
    return copy_buffer(whole.bytes(), out);
  }
  Decoders decoders{.ahead = ReadAhead(storage_, frames_to_fetch(needed.extents)),
                    .reader = FrameReader(device),
                    .to_device = to_device,
                    .on_gpu = device == DeviceKind::cuda};
  if (!needed.covered) std::memset(out.data(), 0, out.size());

  std::vector<uint64_t> places(runs.size());
  for (size_t i = 1; i < runs.size(); ++i) places[i] = places[i - 1] + runs[i - 1].bytes;
  const unsigned threads = needed.layered ? 1 : threads_for(threads_, out.size() / kChunkBytes);
  if (threads > 1 && !decoders.reader.holds_back(out.data())) decoders.workers.emplace(threads);
  for (size_t number = 0; number < needed.extents.size(); ++number) {
    const Extent& extent = needed.extents[number];
    decoders.ahead.reach(number);
    for_each_overlap(extent, runs, [&](size_t run, uint64_t offset, uint64_t from, uint64_t bytes) {
      copy(extent, from, out.subspan(places[run] + offset - runs[run].offset, bytes), decoders);
      return true;
    });
  }
  if (decoders.workers) decoders.workers->finish_all();
  decoders.reader.flush();
  totals_.offloaded += decoders.reader.offloaded();
}

// One for each extent; of no bytes where the frame is at hand.
std::vector<Reference> Assembler::frames_to_fetch(std::span<const Extent> extents) {
  std::vector<Reference> frames(extents.size());
  std::unordered_set<uint64_t> listed;
  for (size_t i = 0; i < extents.size(); ++i) {
    const Reference& frame = extents[i].frame;
    if (cache_.find(frame) == nullptr && listed.insert(frame.position).second) frames[i] = frame;
  }
  return frames;
}

void Assembler::copy(const Extent& extent, uint64_t from, MutableBytes out, Decoders& decoders) {
  from += extent.skip;
  const Buffer* known = cache_.find(extent.frame);
  if (known == nullptr) {
    const uint64_t raw_bytes = load(extent.frame, decoders.ahead.find(extent.frame)).raw_bytes;
    if (from == 0 && raw_bytes == out.size() && raw_bytes >= kChunkBytes) {
      return decode_loaded(out, decoders);
    }
  }
  const Buffer& bytes = known != nullptr ? *known : cache_loaded(extent.frame, decoders);
  if (from + out.size() > bytes.size()) {
    throw_damaged(storage_, "the index asks for more than a frame holds");
  }
  decoders.reader.flush();  // what it holds back may lie under these bytes
  if (decoders.to_device) return copy_buffer(Bytes(bytes).subspan(from, out.size()), out);
  std::memcpy(out.data(), bytes.data() + from, out.size());
}

const Buffer& Assembler::cache_loaded(const Reference& frame, Decoders& decoders) {
  Buffer bytes = cache_.take_spare();
  bytes.resize(read_frame_header(loaded_).raw_bytes);
  count(bytes.size() > kChunkBytes ? decode_loaded_block(bytes, decoders)
                                   : decoders.reader.decode_now(loaded_, bytes));
  return cache_.add(frame, std::move(bytes));
}

FrameInfo Assembler::load(const Reference& frame, Bytes read_ahead) {
  if (!read_ahead.empty() && crc32c(read_ahead) == frame.checksum) {
    loaded_.assign(read_ahead.begin(), read_ahead.end());
  } else {
    read_checked(storage_, frame, "frame", loaded_);  // which names what is wrong
  }
  const FrameInfo info = read_frame_header(loaded_);
  if (info.frame_bytes != frame.bytes || info.raw_bytes > kMaxPartBytes) {
    throw_damaged(storage_, "a frame and the index disagree on its size");
  }
  return info;
}

void Assembler::decode_loaded(MutableBytes out, Decoders& decoders) {
  const FrameInfo info = read_frame_header(loaded_);
  if (info.raw_bytes > kChunkBytes && !decoders.to_device) {
    // Threads share one block, since each block in work takes memory of twice its size.
    decoders.reader.flush();
    decode_loaded_block(out, decoders);
  } else if (decoders.workers) {
    decoders.workers->add([frame = std::exchange(loaded_, {}), out] { decode_frame(frame, out); });
  } else {
    decoders.reader.decode(loaded_, out);
  }
  count(info);
}

FrameInfo Assembler::decode_loaded_block(MutableBytes out, const Decoders& decoders) {
  if (!decoders.on_gpu) return decode_frame(loaded_, out, threads_);
  if (decode_buffer(loaded_, out, DeviceKind::cuda, {}, threads_) == DeviceKind::cuda) {
    totals_.offloaded[DeviceKind::cuda] += out.size();
  }
  return read_frame_header(loaded_);
}

void Assembler::count(const FrameInfo& info) {
  totals_.raw_bytes += info.raw_bytes;
  totals_.frame_bytes += info.frame_bytes;
  totals_.largest_bound = std::max(totals_.largest_bound, info.bound);
}

EncodeTotals Assembler::take_totals() { return std::exchange(totals_, {}); }

}  // namespace sluice::io
