// Opening, committing and closing. Reads and writes are in shared_file_access.cpp.
#include "io/shared_file.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "io/compaction.h"

namespace sluice::io {

SharedFile::SharedFile(Storage& storage, Group& group, Use use, unsigned read_threads,
                       SharedCounter appended)
    : storage_(storage),
      group_(group),
      use_(use),
      assembler_(storage, read_threads),
      appended_(std::move(appended)) {
  group_.together([&] {
    if (group_.leads() && writes()) claim();
  });
  load();
  test_locks();
  if (!writes()) return;
  clock_.align(group_);
  group_.together([&] {
    // What a crash left past the last commit must not be taken for a post on the board.
    if (group_.leads() && storage_.size() > header_.stored_bytes) {
      storage_.truncate(header_.stored_bytes);
    }
    begin_writing();
  });
}

SharedFile::~SharedFile() {
  outbox_.reset();
  storage_.unlock(kWriterLock);
}

void SharedFile::claim() {
  if (storage_.lock(kWriterLock, false) == Storage::Lock::busy) {
    throw InUse(
        fmt::format("{} is a compressed file, and is already open for writing", storage_.name()));
  }
  if (storage_.size() > 0) return;
  try {
    commit_header(storage_, header_);
  } catch (const Error&) {
    storage_.truncate(0);
    throw;
  }
}

// Some file systems grant locks that other hosts never see.
void SharedFile::test_locks() {
  if (group_.size() == 1) return;
  uint32_t number = kAtomicLock + 1 + static_cast<uint32_t>(::getpid());
  if (group_.leads()) storage_.lock(number, false);
  group_.broadcast(writable_bytes_of(number), 0);
  uint64_t unseen = group_.leads() || storage_.locked_elsewhere(number) ? 0 : 1;
  group_.max({&unseen, 1});
  if (group_.leads()) storage_.unlock(number);
  locks_work_ = unseen == 0;
}

void SharedFile::load() {
  Buffer chain;
  group_.together([&] {
    if (!group_.leads()) return;
    header_ = read_header(storage_);
    chain = read_chain(storage_, header_);
  });
  group_.broadcast(writable_bytes_of(header_), 0);
  if (reads()) group_.broadcast_vector(chain);
  group_.together([&] {
    if (reads() || group_.leads()) contents_ = parse_chain(storage_, header_, chain);
  });
  size_ = header_.size;
  clock_.observe(header_.stored_bytes);  // there are fewer records than bytes
  signature_ = signature_of(header_.mirror);
}

void SharedFile::begin_writing() {
  uint64_t end = header_.stored_bytes;
  if (group_.size() > 1) end += board_.emplace(storage_, end, group_.rank(), group_.size()).bytes();
  outbox_.emplace(storage_, Space(group_.rank(), group_.size(), end, appended_));
}

void SharedFile::throw_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

void SharedFile::agree(std::span<uint64_t> values) {
  try {
    group_.agree(failure_, values);
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

uint64_t SharedFile::meet() {
  if (!writes()) return size_;
  std::array<uint64_t, 4> known{size_, clock_.last(), static_cast<uint64_t>(signature_),
                                dirty_ ? 1U : 0U};
  agree(known);
  size_ = known[0];
  clock_.observe(known[1]);
  signature_ = static_cast<Signature>(known[2]);
  dirty_ = known[3] != 0;
  return size_;
}

void SharedFile::set_atomic(bool atomic) {
  if (atomic && logs() && !locks_work_) {
    throw Error(Cause::unsupported,
                fmt::format("atomic mode on {} needs file locks, which its file system lacks",
                            storage_.name()));
  }
  meet();
  atomic_ = atomic && logs();
}

void SharedFile::commit() {
  if (!writes()) return;
  commit({}, false);
  clock_.align(group_);
}

void SharedFile::resize(uint64_t size) {
  if (size == 0) {
    start_over();
  } else {
    commit(size, false);
  }
}

void SharedFile::commit(std::optional<uint64_t> new_size, bool closing) {
  meet();
  if (!dirty_ && new_size.value_or(size_) == size_) return;
  place_last_batches(closing);
  std::vector<Extent> extents = group_.gather(uncommitted_, logs());
  uncommitted_ = {};
  Header header = header_;
  attempt([&] {
    contents_.index.add_all(extents);
    if (new_size && *new_size < size_) contents_.index.cut(*new_size);
    if (group_.leads()) store_index(header, extents, new_size);
    outbox_->drain();
    storage_.sync();
  });
  agree();
  size_ = header.size = new_size.value_or(size_);
  attempt([&] {
    if (!group_.leads()) return;
    update_mirror(header, extents);
    switch_to(header);
  });
  own_start_.reset();
  uint64_t end = group_.leads() ? header_.stored_bytes : 0;
  agree({&end, 1});
  outbox_->space().rebase(end);
  if (board_) board_->clear();
  dirty_ = false;
  modified_ = true;
}

// A rank whose next segment lies inside the file anyway fills it; the others append exactly.
void SharedFile::place_last_batches(bool closing) {
  Space& space = outbox_->space();
  attempt([&] { outbox_->code_small_writes(); });
  uint64_t end = closing ? space.used_end() : space.claimed_end();
  agree({&end, 1});
  attempt([&] {
    if (space.fits_before(end, outbox_->waiting_bytes())) outbox_->send_to_own_space();
  });
  place_batches(end);
  attempt([&] { collect_extents(); });
}

void SharedFile::store_index(Header& header, std::vector<Extent>& extents,
                             std::optional<uint64_t> new_size) {
  std::stable_sort(extents.begin(), extents.end(), older);
  BlockWriter blocks(outbox_->space().used_end(), header.index);
  blocks.add(extents);
  // Even when the file grows: the record also makes the file as long as its header says.
  if (new_size) blocks.cut(*new_size);
  blocks.store(storage_, header);
  contents_.blocks.insert(contents_.blocks.end(), blocks.blocks().begin(), blocks.blocks().end());
}

// Decoding is the last resort, since the start may lie in a block of many MiB.
void SharedFile::update_mirror(Header& header, std::span<const Extent> added) {
  const Run start{0, header.mirror.size()};
  const auto changes = std::ranges::count_if(
      added, [&](const Extent& extent) { return extent.offset < start.end(); });
  if (changes == 1 && own_start_) {
    header.mirror = *own_start_;
  } else if (changes > 0) {
    Assembler(storage_).read(contents_.index, {&start, 1}, header.mirror);
  }
  std::ranges::fill(std::span(header.mirror).subspan(std::min(header.size, start.bytes)),
                    std::byte{0});
}

void SharedFile::switch_to(Header& header) {
  Header found;
  storage_.read(0, writable_bytes_of(found));
  if (found != header_) {
    throw InUse(fmt::format("{} was changed by another writer while it was open", storage_.name()));
  }
  commit_header(storage_, header);
  header_ = header;
}

// Drops the content, and gives its space back at once.
void SharedFile::start_over() {
  attempt([&] { outbox_->drain(); });
  meet();
  Header header{.commits = header_.commits};
  contents_ = {};
  attempt([&] {
    if (!group_.leads()) return;
    if (header_.index.bytes > 0 || header_.size > 0) switch_to(header);
    storage_.truncate(sizeof header);
    if (appended_) *appended_ = 0;
  });
  agree();
  header_.stored_bytes = sizeof header;
  uncommitted_ = {};
  own_start_.reset();
  size_ = 0;
  signature_ = Signature::unknown;
  dirty_ = false;
  begin_writing();
}

void SharedFile::close() {
  if (!writes()) return;
  commit({}, true);
  try {
    if (modified_) compact(storage_, group_, header_, contents_);
  } catch (const Error& error) {
    // Filling gaps takes room on the disk. The file is whole without it.
    if (error.cause() != Cause::no_space) throw;
  }
  storage_.unlock(kWriterLock);
  group_.barrier();
}

void SharedFile::dissolve() {
  outbox_.reset();
  group_.barrier();
  group_.together([&] {
    if (group_.leads()) storage_.truncate(0);
  });
}

EncodeTotals SharedFile::take_written() {
  return outbox_ ? outbox_->take_totals() : EncodeTotals{};
}

}  // namespace sluice::io
