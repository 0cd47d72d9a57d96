// A compressed file that the ranks of a group have open together.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <vector>

#include "io/assembler.h"
#include "io/board.h"
#include "io/group.h"
#include "io/held_lock.h"
#include "io/index_blocks.h"
#include "io/outbox.h"
#include "io/write_clock.h"

namespace sluice::io {

// One read of the program. Its runs do not go backwards, though they may overlap.
struct Read {
  uint64_t bytes = 0;
  Placement placement{};
  std::byte* memory = nullptr;                             // host or device, if in one piece
  std::function<void(uint64_t done, Bytes)> deliver = {};  // otherwise
  DeviceKind device = DeviceKind::automatic;
};

// For one thread at a time. A collective call throws on all ranks or on none. Once a write has
// failed, the file stays as it was at its last commit, and every later call throws that failure.
class SharedFile {
 public:
  enum class Use : uint8_t { read, write, read_write };

  // Collective. Makes an empty file a compressed one. Throws InUse if another group writes it.
  // With a counter from share_counter(), independent writes are stored sooner and leave no gaps.
  SharedFile(Storage& storage, Group& group, Use use, unsigned read_threads = 1,
             SharedCounter appended = nullptr);
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile();

  void write(Write write);
  uint64_t read(const Read& read);  // returns how many bytes lay before the end of the file
  uint64_t size();

  // Collective, all of these.
  void write_all(Write write);
  uint64_t meet();  // returns the size; later writes win over earlier ones
  void commit();
  void resize(uint64_t size);
  void close();
  void dissolve();  // instead of close(): leaves a plain file of no bytes

  // Atomic mode needs locks that all ranks see, if several of them both read and write.
  void set_atomic(bool atomic);
  [[nodiscard]] bool locks_work() const { return locks_work_; }

  // As far as this rank has learnt, at the last size() for one.
  [[nodiscard]] Signature signature() const { return signature_; }

  // Whether a lossy mode was overruled, as netCDF passes swapped bytes off as floating point.
  [[nodiscard]] bool kept_lossless() const { return kept_lossless_; }

  // What was coded, and decoded, since the last call.
  EncodeTotals take_written();
  EncodeTotals take_read() { return assembler_.take_totals(); }

 private:
  static constexpr uint32_t kWriterLock = 0;
  static constexpr uint32_t kAtomicLock = 1;

  [[nodiscard]] bool reads() const { return use_ != Use::write; }
  [[nodiscard]] bool writes() const { return use_ != Use::read; }
  [[nodiscard]] bool logs() const { return use_ == Use::read_write && group_.size() > 1; }

  // Runs local work unless a failure came before it, and keeps its failure.
  template <class Work>
  void attempt(Work&& work) {
    try {
      if (!failure_) work();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }
  void throw_failure() const;
  void agree(std::span<uint64_t> values = {});

  void claim();
  void test_locks();
  void load();
  void begin_writing();
  void start_over();

  void commit(std::optional<uint64_t> new_size, bool closing);
  void place_last_batches(bool closing);
  void store_index(Header& header, std::vector<Extent>& extents, std::optional<uint64_t> new_size);
  void update_mirror(Header& header, std::span<const Extent> added);
  void switch_to(Header& header);

  void prepare(Write& write);
  void restrain(Write& write);
  void write_rounds(FrameMaker* maker);
  void place_batches(uint64_t end);
  std::vector<Extent> store_own_writes();
  std::vector<Extent> collect_extents();
  void publish(bool changed);
  void catch_up();
  bool follow_writer();
  uint64_t read_runs(const Read& read);

  Storage& storage_;
  Group& group_;
  Use use_;
  Header header_;      // as last committed; of a file that is written, only the leader's counts
  Contents contents_;  // kept by ranks that read, and by the leader
  Assembler assembler_;
  SharedCounter appended_;
  std::optional<Outbox> outbox_;
  std::optional<Board> board_;
  WriteClock clock_;
  std::vector<Extent> uncommitted_;
  std::optional<Mirror> own_start_;  // if this rank has written all of it since the last commit
  uint64_t size_ = 0;
  Signature signature_ = Signature::unknown;
  std::exception_ptr failure_;
  bool dirty_ = false;     // written to since the last commit
  bool modified_ = false;  // and since it was opened
  bool atomic_ = false;
  bool locks_work_ = true;
  bool kept_lossless_ = false;
};

}  // namespace sluice::io
