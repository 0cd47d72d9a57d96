#include "pmpi/file/compressed_file.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/codec_trial.h"
#include "pmpi/file/errors.h"
#include "pmpi/job.h"
#include "pmpi/report.h"

namespace sluice::pmpi::file {
namespace {

// A trial codes a mebibyte twice, which only a longer write repays.
Codec codec_for(const io::Write& write) {
  constexpr uint64_t kShortestTried = 4 << 20;
  constexpr double kAssumedBytesPerSecond = 200e6;
  if (write.bytes < kShortestTried) return codec_for_storage(write.coding.codec);
  return choose_stored_codec(write.coding, write.bytes, write.source,
                             settings().storage_bytes_per_second.value_or(kAssumedBytesPerSecond));
}

using Use = io::SharedFile::Use;

Use use_of(int amode) {
  if ((amode & MPI_MODE_RDONLY) != 0) return Use::read;
  return (amode & MPI_MODE_WRONLY) != 0 ? Use::write : Use::read_write;
}

std::unique_ptr<io::Storage> open_together(io::Group& group, const std::string& path, Use use) {
  std::unique_ptr<io::Storage> storage;
  group.together([&] {
    storage = io::open_file(path, use == Use::read ? io::Access::read : io::Access::update);
  });
  return storage;
}

}  // namespace

Mode Names::mode_for(Type type) const {
  return settings().mode_for(
      {.family = Family::file_write, .type = type, .communicator = communicator, .file = file});
}

CompressedFile::Store::Store(io::Group& group, const std::string& path, int amode)
    : storage(open_together(group, path, use_of(amode))),
      content(*storage, group, use_of(amode), settings().threads,
              use_of(amode) == Use::read ? nullptr : io::share_counter(group)) {}

CompressedFile::CompressedFile(io::Group& group, Names names, const std::string& path, int amode)
    : group_(group),
      names_(std::move(names)),
      amode_(amode),
      own_store_(std::make_shared<Store>(group, path, amode)),
      store_(own_store_),
      shared_pointer_(group, path, content().locks_work()) {
  start_pointers();
}

CompressedFile::CompressedFile(io::Group& group, Names names, const CompressedFile& host, int amode)
    : group_(group),
      names_(std::move(names)),
      amode_(amode),
      store_(host.store_),
      shared_pointer_(group, {}, true) {
  start_pointers();
}

// Rank 0 of PnetCDF may not have written the signature yet.
bool CompressedFile::admits_guests() {
  if (is_guest() || use_of(amode_) != Use::read_write) return false;
  content().size();
  return content().signature() != io::Signature::other;
}

io::SharedFile& CompressedFile::content() {
  if (const auto store = store_.lock()) return store->content;
  throw Error(Cause::io,
              names_.file + " was closed by the handle that first opened it for writing");
}

io::SharedFile& CompressedFile::own_content() {
  if (!is_guest()) return content();
  throw Error(Cause::unsupported,
              names_.file + " is compressed, and this call needs the handle that first opened it");
}

void CompressedFile::start_pointers() {
  if ((amode_ & MPI_MODE_APPEND) == 0) return;
  uint64_t size = 0;
  group_.together([&] { size = content().size(); });
  position_ = static_cast<MPI_Offset>(size);
  shared_pointer_.move_settled(position_);
}

void CompressedFile::refuse_if_sequential() const {
  if ((amode_ & MPI_MODE_SEQUENTIAL) == 0) return;
  throw Refusal(MPI_ERR_UNSUPPORTED_OPERATION, "the file is open for sequential access only");
}

UserBuffer CompressedFile::checked_buffer(const Access& access) const {
  if (access.count < 0) throw Refusal(MPI_ERR_COUNT, "the count is negative");
  if (access.type == MPI_DATATYPE_NULL) throw Refusal(MPI_ERR_TYPE, "the datatype is null");
  if (access.direction == Direction::write && !writable()) {
    throw Refusal(MPI_ERR_READ_ONLY, "the file is open for reading only");
  }
  if (access.direction == Direction::read && use_of(amode_) == Use::write) {
    throw Refusal(MPI_ERR_ACCESS, "the file is open for writing only");
  }
  if (access.start != Start::shared_pointer) refuse_if_sequential();
  if (view_.empty()) return {};
  UserBuffer buffer(access.buffer, access.count, access.type);
  if (buffer.size() % view_.etype_bytes() != 0) {
    throw Refusal(MPI_ERR_IO, "only a whole number of etypes can be accessed");
  }
  if (access.start != Start::shared_pointer) {
    view_.check(access.start == Start::offset ? access.offset : position_, buffer.size());
  }
  return buffer;
}

MPI_Offset CompressedFile::take_position(const Access& access, uint64_t bytes) {
  const auto amount = static_cast<MPI_Offset>(bytes == 0 ? 0 : bytes / view_.etype_bytes());
  if (access.start == Start::offset) return access.offset;
  if (access.start == Start::own_pointer) return std::exchange(position_, position_ + amount);
  if (access.collective) return shared_pointer_.advance_in_rank_order(amount);
  return amount == 0 ? 0 : shared_pointer_.advance(amount);
}

uint64_t CompressedFile::access(const Access& access) {
  UserBuffer buffer;
  io::Write planned;
  std::exception_ptr refusal;
  try {
    buffer = checked_buffer(access);
    if (access.direction == Direction::write && buffer.size() > 0) planned = plan_write(buffer);
  } catch (...) {
    if (!access.collective) throw;
    buffer = {};
    refusal = std::current_exception();  // the other ranks still wait for this one
  }
  const MPI_Offset position = take_position(access, buffer.size());
  uint64_t bytes = buffer.size();
  if (access.direction == Direction::read) {
    bytes = read(buffer, position);
  } else if (writable()) {
    write(std::move(planned), position, access.collective);
  }
  if (refusal) std::rethrow_exception(refusal);
  return bytes;
}

// All but the placement. The result refers to `buffer`.
io::Write CompressedFile::plan_write(const UserBuffer& buffer) const {
  const bool exact = is_guest() || settings().policy == Policy::estimate;
  const Mode mode = exact ? Mode{} : names_.mode_for(buffer.layout().content().type);
  io::Write write{
      .bytes = buffer.size(),
      .coding = buffer.coding(mode, settings()),
      .source = [&buffer](uint64_t done, MutableBytes room) { return buffer.view(done, room); },
      .memory = buffer.memory()};
  write.coding.threads = settings().threads;
  if (write.coding.shape.empty() || (view_.grid().declared && !buffer.layout().grid().declared)) {
    write.coding.shape = buffer.shape_on(view_.grid());
  }
  // Device memory keeps `pack` where only that spares it the way through the host.
  if (settings().device == DeviceKind::cuda || !buffer.coded_on_gpu(write.coding)) {
    write.coding.codec = codec_for(write);
  }
  return write;
}

void CompressedFile::write(io::Write write, MPI_Offset position, bool collective) {
  const bool has_bytes = write.bytes > 0;
  if (has_bytes) write.placement = view_.placement(position);
  if (collective && !is_guest()) {
    content().write_all(std::move(write));
  } else {
    content().write(std::move(write));
  }
  report::count_call(Family::file_write, has_bytes);
  report_written();
}

uint64_t CompressedFile::read(const UserBuffer& buffer, MPI_Offset position) {
  uint64_t bytes = 0;
  if (buffer.size() > 0) {
    io::Read read{buffer.size(), view_.placement(position), buffer.memory(), {}, settings().device};
    if (read.memory == nullptr) {
      read.deliver = [&](uint64_t done, Bytes values) { buffer.write(done, values); };
    }
    bytes = content().read(read);
  }
  report::count_call(Family::file_read, bytes > 0);
  const EncodeTotals totals = content().take_read();
  if (totals.raw_bytes > 0) report::count_coded(Family::file_read, totals, totals.frame_bytes);
  return bytes;
}

void CompressedFile::report_written() {
  const EncodeTotals totals = content().take_written();
  if (totals.raw_bytes == 0) return;
  report::count_coded(Family::file_write, totals, totals.frame_bytes);
  if (content().kept_lossless()) {
    report::note(names_.file +
                 " was kept lossless: netCDF writes floats with their bytes swapped.");
  }
}

void CompressedFile::begin_split(const Access& access) {
  if (split_) throw Refusal(MPI_ERR_IO, "a split collective call is already active on the file");
  const uint64_t bytes = this->access(access);
  split_.emplace(access.direction, bytes);
}

uint64_t CompressedFile::end_split(Direction direction) {
  if (!split_ || split_->first != direction) {
    throw Refusal(MPI_ERR_IO, "no such split collective call is active on the file");
  }
  return std::exchange(split_, std::nullopt)->second;
}

void CompressedFile::set_view(MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype) {
  const MPI_Offset shared = shared_pointer_.settle();
  shared_pointer_.move_settled(-shared);
  position_ = 0;
  if (displacement == MPI_DISPLACEMENT_CURRENT) displacement = view_.byte_offset(shared);
  view_ = View(displacement, etype, filetype);
}

MPI_Offset CompressedFile::target_of(MPI_Offset offset, int whence, MPI_Offset current) {
  refuse_if_sequential();
  if (whence != MPI_SEEK_SET && whence != MPI_SEEK_CUR && whence != MPI_SEEK_END) {
    throw Refusal(MPI_ERR_ARG, "whence is none of MPI_SEEK_SET, MPI_SEEK_CUR and MPI_SEEK_END");
  }
  const MPI_Offset origin = whence == MPI_SEEK_CUR   ? current
                            : whence == MPI_SEEK_END ? view_.end_position(content().size())
                                                     : 0;
  if (__builtin_add_overflow(origin, offset, &offset) || offset < 0) {
    throw Refusal(MPI_ERR_ARG, "the seek leads outside the file");
  }
  return offset;
}

void CompressedFile::seek(MPI_Offset offset, int whence) {
  position_ = target_of(offset, whence, position_);
}

void CompressedFile::seek_shared(MPI_Offset offset, int whence) {
  meet();
  const MPI_Offset current = shared_pointer_.settle();
  std::exception_ptr refusal;
  uint64_t target = current;
  try {
    target = target_of(offset, whence, current);
  } catch (...) {
    refusal = std::current_exception();
  }
  group_.max({&target, 1});  // nobody moves the end before all have looked at it
  shared_pointer_.move_settled(static_cast<MPI_Offset>(target) - current);
  if (refusal) std::rethrow_exception(refusal);
}

MPI_Offset CompressedFile::position() const {
  refuse_if_sequential();
  return position_;
}

void CompressedFile::meet() {
  if (!is_guest()) content().meet();
}

void CompressedFile::set_atomic(bool atomic) {
  if (atomic || !is_guest()) own_content().set_atomic(atomic);
}

void CompressedFile::resize(MPI_Offset size, bool only_grow) {
  if (!writable()) throw Refusal(MPI_ERR_READ_ONLY, "the file is open for reading only");
  refuse_if_sequential();
  const uint64_t wanted = std::max<MPI_Offset>(size, 0);
  std::array<uint64_t, 3> most{wanted, io::kMaxOffset - wanted, size < 0 ? 1U : 0U};
  group_.max(most);
  if (most[2] != 0 || most[0] != io::kMaxOffset - most[1]) {
    throw Refusal(MPI_ERR_ARG, "the size is negative, or not the same on all ranks");
  }
  if (!only_grow || own_content().meet() < wanted) own_content().resize(wanted);
  report_written();
}

void CompressedFile::sync() {
  if (is_guest()) {
    content().size();  // throws an earlier failure
    if (content().signature() != io::Signature::other) return;
  }
  own_content().commit();
  report_written();
}

void CompressedFile::close() {
  shared_pointer_.remove();
  if (is_guest()) return;
  content().close();
  report_written();
}

}  // namespace sluice::pmpi::file
