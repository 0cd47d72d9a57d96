// Tells which receive a message will match before MPI does. Messages of one communicator, sender
// and tag do not overtake each other, so the k-th of those sends is the k-th of those receives.
// Both ends count, and give no number wherever that is in doubt.
#pragma once

#include <compare>
#include <memory>
#include <optional>
#include <unordered_map>

#include "pmpi/communicator.h"
#include "pmpi/job.h"
#include "pmpi/p2p/message.h"

namespace sluice::pmpi {

// A communicator, by the name that one sender has for it.
struct Channel {
  uint64_t sender = 0;  // rank in the job
  uint64_t serial = 0;
  auto operator<=>(const Channel&) const = default;
};

// The same for a send and for the receive that it matches.
struct Slot {
  Channel channel;
  int64_t tag = 0;
  uint64_t position = 0;  // from 1; 0 if unknown
  auto operator<=>(const Slot&) const = default;
};

// The counts of one communicator. Only the program's thread uses them, so they need no Turn.
class Order {
 public:
  // Calls from several threads have no order.
  static bool kept() { return job.announces && !job.threaded; }

  static const std::shared_ptr<Order>& of(Communicator& comm);
  explicit Order(MPI_Comm comm);

  // Counts a send of any kind, which `post` begins. Returns its error code.
  template <class Post>
  static int count_send(Communicator& comm, int peer, int tag, Post post) {
    if (!kept()) return post();
    const std::shared_ptr<Order> order = of(comm);
    if (Line* line = find(order->sends_, peer, tag)) ++line->count;
    const int code = post();
    if (code != MPI_SUCCESS) order->lost_ = true;
    return code;
  }
  template <class Post>
  static int count_send(const Message& send, Post post) {
    if (!applies_to(send)) return post();
    return count_send(*Communicator::of(send.comm), send.peer, send.tag, post);
  }

  // Of the send that was counted last.
  static Slot slot_of_send(Communicator& comm, int peer, int tag);

  // For messages that will pass uncounted.
  static void skip_sends(const Message& send);
  static void skip_receive(const Message& receive);

  // A cancelled send moves all later ones up. So this refuses while a receiver may rely on a
  // position, and otherwise gives out no more of them.
  static bool allow_cancel_of_send();
  static inline int unmatched_positions = 0;

  // While a communicator is freed, its callbacks may still use it, after its counts have gone.
  struct Closing {
    Closing() { ++closing_; }
    ~Closing() { --closing_; }
    Closing(const Closing&) = delete;
    Closing& operator=(const Closing&) = delete;
  };

  static bool applies_to(const Message& message) {
    return kept() && is_valid(message.comm) && message.peer != MPI_PROC_NULL;
  }

 private:
  friend class Place;

  struct Line {
    uint64_t count = 0;
    uint64_t claimed = 0;  // the last position that is being relied on
    bool lost = false;
  };
  using Lines = std::unordered_map<uint64_t, Line>;

  // Null once the table is full. Nothing ever leaves it, so a line has counted from the start.
  static Line* find(Lines& lines, int peer, int tag);

  static inline bool sends_lost_ = false;
  static inline thread_local int closing_ = 0;

  uint64_t serial_;
  Lines sends_;
  Lines receives_;
  std::unordered_map<int, Channel> channels_;  // by source
  int open_wildcards_ = 0;
  bool lost_ = closing_ > 0;
};

// Where a receive, or a matched probe, stands among those of its communicator. Needs the Turn
// once a progress thread knows of the receive.
class Place {
 public:
  Place() = default;

  // Just before the receive is posted.
  Place(Communicator& comm, int source, int tag);
  explicit Place(const Message& receive);

  // Once: when it has matched, was cancelled or has failed.
  void settle(const MPI_Status& status, int code);

  // A matched message tells what its sender calls this communicator.
  void learn(int source, const Slot& slot) const;

  // Finds the slot, if it is certain. Calls MPI.
  void locate(MPI_Comm comm);
  [[nodiscard]] const Slot* slot() const { return slot_ && !line_->lost ? &*slot_ : nullptr; }

  // From now on, neither this receive nor an earlier one of its line can be cancelled. Their
  // messages have all been sent.
  void claim() const { line_->claimed = std::max(line_->claimed, position_); }
  [[nodiscard]] bool allow_cancel() const;

 private:
  std::shared_ptr<Order> order_;
  Order::Line* line_ = nullptr;
  uint64_t position_ = 0;
  int source_ = 0;
  int tag_ = 0;
  bool certain_ = false;
  std::optional<Slot> slot_;
};

}  // namespace sluice::pmpi
