// A probe must report a message's original size, which only the message itself can tell. So a
// probe takes a suspected first batch out of MPI and keeps it here, together with all that its
// sender sent before. Every receive looks here first.
#pragma once

#include <atomic>
#include <list>
#include <optional>

#include "pmpi/communicator.h"
#include "pmpi/p2p/message.h"
#include "transports/buffer.h"

namespace sluice::pmpi {

struct Stashed {
  // Reads a suspect, without waiting. Returns whether `status` is now what the program must see.
  bool inspect();

  [[nodiscard]] bool was_read() const { return data.data() != nullptr; }

  MPI_Status status{};
  uint64_t wire_bytes = 0;
  MPI_Message message = MPI_MESSAGE_NULL;  // until it is read
  MPI_Request reading = MPI_REQUEST_NULL;
  Buffer data;
  bool coded = false;
  bool inspected = false;
};

class Stash {
 public:
  Stash() = default;
  Stash(const Stash&) = delete;
  Stash& operator=(const Stash&) = delete;
  ~Stash() { total_ -= static_cast<int64_t>(messages_.size()); }

  // On any communicator. Needs no Turn, but another thread can change it at once.
  static bool any() { return total_.load(std::memory_order_relaxed) != 0; }

  // The first message that a receive with this source and tag would match.
  static Stashed* find(Communicator& comm, int source, int tag);
  static std::optional<Stashed> take(Communicator& comm, int source, int tag);

  // Takes from MPI the message that a probe has just seen, and those before it.
  static void fetch(Communicator& comm, const MPI_Status& probed);

 private:
  std::list<Stashed>::iterator match(int source, int tag);

  std::list<Stashed> messages_;
  static inline std::atomic<int64_t> total_ = 0;
};

// MPI_Mprobe has to give a handle for a message that we have already read.
struct Matched {
  Stashed message;
  std::shared_ptr<Communicator> comm;
};
MPI_Message handle_for(Matched matched);
std::optional<Matched> redeem(MPI_Message* handle);

}  // namespace sluice::pmpi
