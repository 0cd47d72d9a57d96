#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace sluice {

// Moves pieces of bytes between the ranks of a job. Pieces from one rank with one tag arrive in
// order. A failure throws an Error. Callers take turns: it has no lock of its own.
class Transport {
 public:
  // A piece under way. Its memory belongs to the transport until done() has said yes.
  using Transfer = uintptr_t;

  // A confirmed send is done only when the receiver has asked for the piece.
  enum class Delivery : uint8_t { any, confirmed };

  virtual ~Transport() = default;

  [[nodiscard]] virtual int tags() const = 0;

  virtual Transfer send(int rank, int tag, std::span<const std::byte> piece, Delivery delivery) = 0;
  virtual Transfer receive(int rank, int tag, std::span<std::byte> room) = 0;

  // Never waits. After it has said yes, the transfer must not be asked about again.
  virtual bool done(Transfer transfer) = 0;

  // Takes a small piece with this tag from any rank, if one has come.
  virtual bool try_receive(int tag, std::span<std::byte> room) = 0;

  // Discards pieces that nobody asked for, until all that were sent have arrived. Collective.
  virtual void drain() = 0;
};

}  // namespace sluice
