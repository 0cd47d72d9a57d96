#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "config/error.h"
#include "io/reader.h"
#include "tools/commands.h"
#include "tools/comparison.h"
#include "tools/description.h"
#include "tools/progress.h"
#include "tools/read_step.h"

namespace sluice::tools {
namespace {

// A file written through MPI-IO may mix types and bounds, and overwrite parts of itself, so each
// value is judged by the frame that it comes from.
struct Piece {
  io::Extent extent;
  const FrameInfo* frame;
};

// The same stretch of both files. A value belongs to the window in which it starts, so a window
// also holds the first bytes of the next.
class Window {
 public:
  static constexpr size_t kOverlap = 8;

  void load(uint64_t offset, const InputFile& original, const std::optional<ByteSwap>& swap,
            io::Reader& reader) {
    offset_ = offset;
    const size_t bytes = std::min(kBlockBytes + kOverlap, reader.size() - offset);
    original_.resize(bytes);
    original.read(offset, original_, swap);
    if (end() > ahead_offset_ + ahead_.size()) {
      ahead_offset_ = offset;
      ahead_.resize(std::min(step_.bytes() + kOverlap, reader.size() - offset));
      reader.read(offset, ahead_);
      step_.adapt(reader, ahead_.size());
    }
    decoded_ = Bytes(ahead_).subspan(offset - ahead_offset_, bytes);
  }

  [[nodiscard]] uint64_t end() const { return offset_ + original_.size(); }

  // `pieces` are those that reach into the window, oldest first.
  void compare(const std::vector<Piece>& pieces, Comparison& comparison) {
    owners_.assign(original_.size(), kNobody);
    for (uint32_t index = 0; index < pieces.size(); ++index) {
      for_each_run(pieces[index].extent, [&](size_t begin, size_t stop, uint64_t /*skip*/) {
        std::fill(owners_.data() + begin, owners_.data() + stop, index);
      });
    }
    for (uint32_t index = 0; index < pieces.size(); ++index) {
      for_each_run(pieces[index].extent, [&](size_t begin, size_t stop, uint64_t skip) {
        for_each_owned(index, begin, stop, [&](size_t from, size_t to) {
          compare_part(from, to, skip + (from - begin), *pieces[index].frame, comparison);
        });
      });
    }
    for_each_owned(kNobody, 0, owners_.size(),
                   [&](size_t from, size_t to) { compare_part(from, to, 0, {}, comparison); });
  }

 private:
  static constexpr uint32_t kNobody = std::numeric_limits<uint32_t>::max();

  // Gives each run's place in the window, and where that starts in the decoded frame.
  template <class Visit>
  void for_each_run(const io::Extent& extent, Visit visit) const {
    const bool later = extent.stride > 0 && offset_ > extent.offset;
    for (uint64_t run = later ? (offset_ - extent.offset) / extent.stride : 0; run < extent.count;
         ++run) {
      const uint64_t start = extent.offset + run * extent.stride;
      if (start >= end()) break;
      const uint64_t begin = std::max(start, offset_);
      const uint64_t stop = std::min(start + extent.length, end());
      if (begin >= stop) continue;
      visit(begin - offset_, stop - offset_, extent.skip + run * extent.length + (begin - start));
    }
  }

  template <class Visit>
  void for_each_owned(uint32_t owner, size_t begin, size_t stop, Visit visit) const {
    const uint32_t* first = owners_.data();
    for (const uint32_t* to = first + begin; to != first + stop;) {
      const uint32_t* from = std::find(to, first + stop, owner);
      to = std::find_if(from, first + stop, [&](uint32_t other) { return other != owner; });
      if (from != to) visit(from - first, to - first);
    }
  }

  // What is left of a lossy value that was overwritten in part has no bound to keep.
  void compare_part(size_t from, size_t to, uint64_t skip, const FrameInfo& frame,
                    Comparison& comparison) const {
    const size_t width = width_of(frame.type);
    const size_t first = from + (width - skip % width) % width;
    const size_t stop = std::min(to, kBlockBytes + width - 1);
    if (first < stop) {
      comparison.add(offset_ + first, Bytes(original_).subspan(first, stop - first),
                     decoded_.subspan(first, stop - first), frame);
    }
    if (frame.bound == 0) {
      comparison.add_exact(offset_ + from, Bytes(original_).subspan(from, to - from),
                           decoded_.subspan(from, to - from));
    }
  }

  uint64_t offset_ = 0;
  std::vector<std::byte> original_;
  Bytes decoded_;  // within ahead_
  ReadStep step_{kBlockBytes};
  uint64_t ahead_offset_ = 0;
  std::vector<std::byte> ahead_;
  std::vector<uint32_t> owners_;  // for each byte, the piece that it comes from
};

void compare_files(const InputFile& original, const std::optional<ByteSwap>& swap,
                   io::Reader& reader, Comparison& comparison) {
  const std::vector<io::Extent> extents = reader.extents();
  auto next = extents.begin();
  std::vector<Piece> pieces;
  std::unordered_map<uint64_t, FrameInfo> frames;  // by position; many extents may share one
  Window window;
  Progress progress("verifying", reader.size());
  for (uint64_t offset = 0; offset < reader.size(); offset += kBlockBytes) {
    const uint64_t data = std::min(reader.next_data(offset), original.storage().next_data(offset));
    offset = data / kBlockBytes * kBlockBytes;  // a hole in both needs no comparing
    window.load(offset, original, swap, reader);
    std::erase_if(pieces, [&](const Piece& piece) { return piece.extent.end() <= offset; });
    for (; next != extents.end() && next->offset < window.end(); ++next) {
      const auto [frame, is_new] = frames.try_emplace(next->frame.position);
      if (is_new) frame->second = reader.frame_info(*next);
      pieces.push_back({*next, &frame->second});
    }
    std::ranges::sort(pieces, io::older, &Piece::extent);
    window.compare(pieces, comparison);
    progress.reach(offset);
  }
}

}  // namespace

Result verify(const std::string& original, const std::string& path, const std::optional<Mode>& mode,
              const FillValues& fill, unsigned threads) {
  const InputFile plain(original);
  const InputFile file(path);
  io::Reader reader(file.storage(), threads);
  if (plain.size() != reader.size()) {
    throw Error(Cause::bad_input, fmt::format("{} has {} bytes, but {} holds {}", original,
                                              plain.size(), path, reader.size()));
  }
  const auto description = read_description(reader);
  Comparison comparison(description ? description->fill : fill);
  compare_files(plain, description ? description->swap : std::nullopt, reader, comparison);
  if (description) comparison.hold_to(description->mode);
  if (mode) comparison.hold_to(*mode);

  const double ratio = ratio_of(reader.size(), file.size());
  std::string broken = comparison.broken_promise();
  if (broken.empty() && mode && ratio < mode->ratio) {
    broken = fmt::format("its ratio is {:.4g}, not {}", ratio, mode->ratio);
  }
  return {{{"largest_error", comparison.largest_error()},
           {"largest_relative_error", comparison.largest_relative_error()},
           {"largest_bound", comparison.largest_bound()},
           {"psnr", comparison.psnr()},
           {"ratio", ratio},
           {"ok", broken.empty()}},
          broken.empty() ? "" : fmt::format("{} does not match {}: {}", path, original, broken)};
}

}  // namespace sluice::tools
