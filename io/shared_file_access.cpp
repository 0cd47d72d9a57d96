// The reads and writes of a SharedFile.
#include <algorithm>
#include <array>

#include "engine/bits.h"
#include "io/shared_file.h"

namespace sluice::io {
namespace {

constexpr size_t kRoundBytes = size_t{1} << 20;  // that a rank codes before all take positions
constexpr uint64_t kFileOverhead = 160;          // a header, a slot and the start of an index block
constexpr size_t kLeastStoredBytes = kRoundBytes / 16;
constexpr size_t kLeastLoneBytes = kRoundBytes / 4;  // of a write that is stored at once
constexpr uint64_t kDirectWindowBytes = uint64_t{64} << 20;
constexpr uint64_t kScratchWindowBytes = uint64_t{4} << 20;
constexpr size_t kWindowRuns = 65536;

// Rounds of equal raw size take all ranks equally long. They are short at both ends, since the
// storage idles during the first and the cores after the last.
uint64_t raw_bytes_of_round(const FrameMaker& maker) {
  return std::max<uint64_t>(std::min(maker.done(), maker.left()) / 4, 8 * kChunkBytes);
}

// Reading a file in order needs, at one time, all the frames that reach across one place. So that
// they fit the cache, the blocks of a scattered write are as much shorter as it is sparse.
size_t largest_chunk_of(const Write& write) {
  constexpr uint64_t kWidestSpan = 2 * kBlockChunkBytes;
  if (!codes_blocks(write.coding)) return kChunkBytes;
  Run first;
  Run last;
  write.placement(0, 1, [&](const Run& run) { first = run; });
  write.placement(write.bytes - 1, 1, [&](const Run& run) { last = run; });
  const uint64_t span = last.end() - first.offset;
  if (span <= kWidestSpan) return kBlockChunkBytes;
  return std::clamp<uint64_t>(kWidestSpan / divide_up(span, write.bytes), kChunkBytes,
                              kBlockChunkBytes);
}

// Hands the runs of a read to the assembler, a bounded number at a time.
class ReadWindow {
 public:
  ReadWindow(const Read& read, const Index& index, Assembler& assembler)
      : read_(read), index_(index), assembler_(assembler) {}

  void add(const Run& run) {
    if (runs_.size() == kWindowRuns || (!runs_.empty() && run.offset < runs_.back().end())) flush();
    runs_.push_back(run);
    bytes_ += run.bytes;
  }

  void flush() {
    if (runs_.empty()) return;
    if (read_.deliver) {
      scratch_.resize(bytes_);
      assembler_.read(index_, runs_, scratch_);
      read_.deliver(done_, scratch_);
    } else {
      assembler_.read(index_, runs_, {read_.memory + done_, bytes_}, read_.device);
    }
    done_ += bytes_;
    bytes_ = 0;
    runs_.clear();
  }

  [[nodiscard]] uint64_t done() const { return done_; }

 private:
  const Read& read_;
  const Index& index_;
  Assembler& assembler_;
  std::vector<Run> runs_;
  Buffer scratch_;
  uint64_t bytes_ = 0;
  uint64_t done_ = 0;
};

}  // namespace

void SharedFile::write(Write write) {
  attempt([&] {
    if (write.bytes == 0) return;
    std::optional<HeldLock> alone;
    if (atomic_) alone.emplace(storage_, kAtomicLock);
    const std::pair known(size_, signature_);
    prepare(write);
    // No frame may be longer than a segment, nor depend on where the ranks run.
    if (group_.size() > 1) {
      write.coding.largest_chunk =
          std::min<size_t>(write.coding.largest_chunk, Space::kSegmentBytes - kFrameHeaderBytes);
    }
    if (atomic_ || (write.coding.mode.lossy() && signature_ == Signature::unknown)) catch_up();
    restrain(write);
    outbox_->write(write, clock_.next());
    publish(known != std::pair(size_, signature_));
  });
  throw_failure();
}

void SharedFile::write_all(Write write) {
  if (atomic_) {
    attempt([&] { this->write(write); });
    meet();
    return;
  }
  attempt([&] {
    if (write.bytes > 0) prepare(write);
  });
  meet();
  std::optional<FrameMaker> maker;
  attempt([&] {
    restrain(write);
    if (write.bytes > SmallWrites::kLimit) {
      maker.emplace(outbox_->start(write, clock_.next()));
    } else if (write.bytes > 0) {
      outbox_->write(write, clock_.next());
    }
    if (logs()) outbox_->code_small_writes();
  });
  write_rounds(maker ? &*maker : nullptr);
}

// Notes how a write changes the file's start, and lets it raise the size as it is coded.
void SharedFile::prepare(Write& write) {
  write.coding.largest_chunk = largest_chunk_of(write);
  write.placement(0, std::min<uint64_t>(write.bytes, sizeof(Mirror)), [&](const Run& run) {
    if (run.offset > 0 || run.bytes < kSignatureBytes) return;
    Mirror room{};
    const Bytes start = write.source(0, std::span(room).first(run.bytes));
    signature_ = std::max({signature_, Signature::other, signature_of(start)});
    if (start.size() == room.size()) std::ranges::copy(start, own_start_.emplace().begin());
  });
  write.placement = [this, placement = std::move(write.placement)](uint64_t done, uint64_t bytes,
                                                                   const RunVisitor& visit) {
    placement(done, bytes, [&](const Run& run) {
      size_ = std::max(size_, run.end());
      visit(run);
    });
  };
  write.coding.frame_overhead += kFollowingRecordBytes;
  write.coding.message_overhead += kFileOverhead;
  dirty_ = true;
}

void SharedFile::restrain(Write& write) {
  if (signature_ != Signature::netcdf || !write.coding.mode.lossy()) return;
  kept_lossless_ = kept_lossless_ || write.coding.type != Type::bytes;
  write.coding.mode = {};
}

// Each round's batches are stored while those of the next are coded.
void SharedFile::write_rounds(FrameMaker* maker) {
  for (bool more = true, first = true; more; first = false) {
    attempt([&] {
      if (maker != nullptr) outbox_->code(*maker, raw_bytes_of_round(*maker), kRoundBytes);
    });
    std::array<uint64_t, 5> round{maker != nullptr && !maker->finished() ? 1U : 0U,
                                  outbox_->space().claimed_end(), outbox_->waiting_bytes(),
                                  clock_.last(), size_};
    agree(round);
    size_ = round[4];
    more = round[0] != 0;
    clock_.observe(round[3]);
    if (first && !more && !logs() && round[2] < kLeastLoneBytes) return;
    if (!more || round[2] >= kLeastStoredBytes) place_batches(round[1]);
  }
  std::vector<Extent> extents;
  attempt([&] {
    outbox_->drain();
    extents = collect_extents();
  });
  agree();
  if (!logs()) return;
  contents_.index.add_all(group_.gather(extents, true));
}

// Lays all ranks' batches back to back from `end`.
void SharedFile::place_batches(uint64_t end) {
  const uint64_t position = end + group_.sum_before(outbox_->waiting_bytes());
  end = position + outbox_->waiting_bytes();
  attempt([&] { outbox_->send_to(position); });
  agree({&end, 1});
  outbox_->space().rebase(end);
}

std::vector<Extent> SharedFile::collect_extents() {
  std::vector<Extent> extents = outbox_->take_extents();
  uncommitted_.insert(uncommitted_.end(), extents.begin(), extents.end());
  if (reads()) contents_.index.add_all(extents);
  return extents;
}

std::vector<Extent> SharedFile::store_own_writes() {
  outbox_->code_small_writes();
  outbox_->send_to_own_space();
  outbox_->drain();
  return collect_extents();
}

// Lets other ranks see a write after no more than a barrier.
void SharedFile::publish(bool changed) {
  if (logs()) {
    board_->post(size_, signature_, store_own_writes(), outbox_->space());
  } else if (board_ && changed) {
    board_->post(size_, signature_, {}, outbox_->space());
  }
}

void SharedFile::catch_up() {
  if (!board_) return;
  const Board::News news = board_->look();
  size_ = std::max(size_, news.size);
  signature_ = std::max(signature_, news.signature);
  for (const Extent& extent : news.extents) {
    contents_.index.add(extent);
    clock_.observe(extent.order);
  }
}

// Takes in what a separate writer has committed, and returns whether there was anything.
bool SharedFile::follow_writer() {
  Header found;
  if (storage_.read(0, writable_bytes_of(found)) == sizeof found && found == header_) return false;
  const Header header = read_header(storage_);
  contents_ = parse_chain(storage_, header, read_chain(storage_, header));
  header_ = header;
  size_ = header.size;
  return true;
}

uint64_t SharedFile::size() {
  throw_failure();
  std::optional<HeldLock> alone;
  if (atomic_) alone.emplace(storage_, kAtomicLock);
  if (writes()) {
    catch_up();
  } else {
    follow_writer();
  }
  return size_;
}

uint64_t SharedFile::read(const Read& read) {
  if (writes()) attempt([&] { store_own_writes(); });
  size();
  while (true) {
    try {
      return read_runs(read);
    } catch (const Error&) {
      // A separate writer may have moved the frames meanwhile.
      if (writes() || !follow_writer()) throw;
    }
  }
}

uint64_t SharedFile::read_runs(const Read& read) {
  const uint64_t most = read.deliver ? kScratchWindowBytes : kDirectWindowBytes;
  ReadWindow window(read, contents_.index, assembler_);
  bool at_end = false;
  while (!at_end && window.done() < read.bytes) {
    read.placement(window.done(), std::min(most, read.bytes - window.done()), [&](const Run& run) {
      if (!at_end && run.offset < size_) {
        window.add({run.offset, std::min(run.bytes, size_ - run.offset)});
      }
      at_end = at_end || run.end() > size_;
    });
    window.flush();
  }
  return window.done();
}

}  // namespace sluice::io
