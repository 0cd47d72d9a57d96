#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <thread>

namespace sluice {

// MPIs send this much over TCP without asking the receiver, so a piece needs no further call from
// its sender once it has left.
inline constexpr size_t kPieceBytes = (64 << 10) - 128;

// A piece with a tag below kNoteTags is a note: it is short, and only try_receive() takes it.
inline constexpr int kNoteTags = 4;
inline constexpr size_t kLargestNote = 192;

// Moves pieces of bytes between the ranks of a job. Pieces from one rank with one tag arrive in
// order. A failure throws an Error. Callers take turns, but for sleep() and wake().
class Transport {
 public:
  // A piece under way. Its memory belongs to the transport until done() has said yes.
  using Transfer = uintptr_t;

  // A confirmed send is done only when the receiver has asked for the piece.
  enum class Delivery : uint8_t { any, confirmed };

  virtual ~Transport() = default;

  [[nodiscard]] virtual int tags() const = 0;

  // The length into which a batch is best cut.
  [[nodiscard]] virtual size_t piece_bytes() const { return kPieceBytes; }

  // Whether only drain() calls MPI, so that any thread may drive it. Such a transport also moves
  // the pieces that it has been given while nobody calls it, and copies a note, whose transfer
  // need not be asked about.
  [[nodiscard]] virtual bool independent() const { return false; }

  virtual Transfer send(int rank, int tag, std::span<const std::byte> piece, Delivery delivery) = 0;
  virtual Transfer receive(int rank, int tag, std::span<std::byte> room) = 0;

  // Never waits. After it has said yes, the transfer must not be asked about again.
  virtual bool done(Transfer transfer) = 0;

  // Takes a note with this tag from any rank, if one has come.
  virtual bool try_receive(int tag, std::span<std::byte> room) = 0;

  // Returns once a transfer has completed or failed, a note has come or wake() has been called,
  // counting from the last return; at the latest after `at_most`, and now and then for no reason.
  // One thread at a time may sleep, while others make any call. Unless independent(), it just naps.
  virtual void sleep(std::chrono::microseconds at_most) {
    std::this_thread::sleep_for(std::min(at_most, std::chrono::microseconds(100)));
  }

  // From any thread, at any time.
  virtual void wake() {}

  // Discards pieces that nobody asked for, until all that were sent have arrived. Collective.
  virtual void drain() = 0;
};

}  // namespace sluice
