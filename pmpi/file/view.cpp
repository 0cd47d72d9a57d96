#include "pmpi/file/view.h"

#include <algorithm>

#include "pmpi/file/errors.h"

namespace sluice::pmpi::file {

View::View(MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype)
    : displacement_(displacement),
      etype_bytes_(layout_of(etype)->size()),
      filetype_(layout_of(filetype)) {}

// Whether the filetypes that cover this much of the view end at an offset that a file can hold.
bool View::holds(uint64_t view_bytes) const {
  const uint64_t tiles = view_bytes / filetype_->size() + 1;
  int64_t end = 0;
  return !__builtin_mul_overflow(tiles, filetype_->extent(), &end) &&
         !__builtin_add_overflow(end, displacement_, &end);
}

void View::check(MPI_Offset position, uint64_t bytes) const {
  if (position < 0) throw Refusal(MPI_ERR_ARG, "the file offset is negative");
  if (empty()) return;
  int64_t end = 0;
  if (__builtin_mul_overflow(position, etype_bytes_, &end) ||
      __builtin_add_overflow(end, bytes, &end) || !holds(end)) {
    throw Refusal(MPI_ERR_ARG, "the access ends past the largest file offset");
  }
}

io::Placement View::placement(MPI_Offset position) const {
  return [this, first = position * etype_bytes_](uint64_t done, uint64_t bytes,
                                                 const io::RunVisitor& visit) {
    io::Run open;
    filetype_->for_each_run(first + done, bytes, [&](int64_t displacement, uint64_t length) {
      const uint64_t offset = static_cast<uint64_t>(displacement_) + displacement;
      if (offset > io::kMaxOffset - length) {
        throw Refusal(MPI_ERR_ARG, "the file view leads outside the file");
      }
      if (offset != open.end()) {
        if (open.bytes > 0) visit(open);
        open = {offset, 0};
      }
      open.bytes += length;
    });
    if (open.bytes > 0) visit(open);
  };
}

uint64_t View::offset_of(uint64_t view_byte) const {
  uint64_t offset = displacement_;
  filetype_->for_each_run(view_byte, 1, [&](int64_t from, uint64_t) { offset += from; });
  return offset;
}

MPI_Offset View::byte_offset(MPI_Offset position) const {
  check(position, 0);
  return empty() ? displacement_ : static_cast<MPI_Offset>(offset_of(position * etype_bytes_));
}

MPI_Offset View::end_position(uint64_t file_size) const {
  if (empty()) return 0;
  uint64_t low = 0;
  uint64_t high = io::kMaxOffset / etype_bytes_;
  while (low < high) {
    const uint64_t middle = low + (high - low) / 2;
    if (holds(middle * etype_bytes_) && offset_of(middle * etype_bytes_) < file_size) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return static_cast<MPI_Offset>(low);
}

}  // namespace sluice::pmpi::file
