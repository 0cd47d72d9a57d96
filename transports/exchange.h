// The protocol between the ranks of a fabric: pieces, notes, flow control and the watch for dead
// peers. docs/protocol.md describes it. It has neither lock nor thread.
#pragma once

#include <array>
#include <chrono>
#include <deque>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "transports/fabric_transport.h"
#include "transports/port.h"

namespace sluice {

class Exchange {
 public:
  using Transfer = Transport::Transfer;

  // Of a fabric's tag. That leaves 22 for the rank.
  static constexpr int kChannelBits = 24;

  Exchange(std::unique_ptr<Fabric> fabric, FabricJob job);

  Transfer send(int rank, int tag, std::span<const std::byte> piece, Transport::Delivery delivery);
  Transfer receive(int rank, int tag, std::span<std::byte> room);

  // These two do not poll.
  bool collect(Transfer transfer);
  bool take_note(int tag, std::span<std::byte> room);

  // These two never throw: a failure is kept for check().
  void poll();
  bool arm();
  void check() const;

  // Whether a transfer has ended, a note has come or a peer has failed since the last call.
  bool take_news() { return std::exchange(news_, false); }
  [[nodiscard]] bool has_news() const { return news_; }

  // Whether anything is under way.
  [[nodiscard]] bool busy() const { return under_way_ > 0; }
  Port& port() { return port_; }

  // The steps of a drain, once no rank asks for pieces any more.
  void announce_leftovers();
  [[nodiscard]] int64_t unreceived() const { return unreceived_; }
  [[nodiscard]] bool sending() const { return unfinished_sends_ > 0; }
  void let_peers_leave();

 private:
  enum class Role : uint8_t { piece_out, piece_in, leftover_in, signal_out, signal_in };

  struct Task : Port::Post {
    Role role = Role::piece_out;
    int channel = 0;  // the caller's tag
    int steps = 1;    // until it is done: the provider's completion, and perhaps a confirmation
    Buffer own;
  };

  struct Signal {
    enum class Kind : uint32_t { note, credit, knock, grant, confirm, leftovers, ping, pong };
    Kind kind = Kind::note;
    int32_t channel = 0;
    uint64_t count = 0;
  };

  struct Peer {
    // As a sender. A channel is in `held` for as long as its knock is unanswered.
    uint64_t pieces_sent = 0;
    uint64_t uncredited = 0;
    std::map<int, std::deque<Task*>> held;
    std::deque<Task*> unconfirmed;

    // As a receiver.
    uint64_t pieces_asked = 0;
    uint64_t leftovers_end = 0;
    uint64_t owed = 0;
    std::unordered_map<int, uint64_t> open_receives;
    std::unordered_set<int> knocks;

    uint64_t awaited = 0;  // unfinished pieces, in both directions
    int silent_rounds = 0;
  };

  Task& new_task(Role role, int rank, int channel);
  void recycle(Task& task);
  void advance(Task& task);
  void signal(int rank, const Signal& signal, std::span<const std::byte> note = {});
  void listen(Task& task);

  void admit(Peer& peer, Task& task);
  void on_credit(Peer& peer, uint64_t bytes);
  void on_knock(int rank, int channel);
  void on_grant(int rank, int channel, uint64_t pieces);
  void on_confirm(Peer& peer, int channel);
  void on_signal(int rank, std::span<const std::byte> bytes);
  void on_piece(Task& task, const Fabric::Event& event);
  void on_event(const Fabric::Event& event);
  void discard_next(int rank);

  void watch_peers();
  void lose(int rank, const std::string& why);

  int rank_;
  std::chrono::duration<double> round_;
  int patience_rounds_;
  std::chrono::steady_clock::time_point last_round_ = std::chrono::steady_clock::now();
  std::deque<Task> tasks_;
  std::vector<Task*> spare_tasks_;
  std::unordered_map<int, Peer> peers_;
  std::array<std::deque<std::vector<std::byte>>, kNoteTags> notes_;
  int64_t unreceived_ = 0;  // sent less received: zero over the whole job when nothing is left
  uint64_t unfinished_sends_ = 0;
  uint64_t under_way_ = 0;
  bool news_ = false;
  bool peers_may_leave_ = false;
  std::string failure_;
  Port port_;  // last, so that the provider lets go of the tasks before they are freed
};

}  // namespace sluice
