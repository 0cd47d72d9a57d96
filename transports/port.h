#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "transports/buffer.h"
#include "transports/fabric.h"

namespace sluice {

// Makes a fabric take any number of posts, in order: it connects on first use, registers memory,
// and queues what the provider has no room for.
class Port {
 public:
  struct Post : Fabric::Work {
    int peer = -1;
    uint64_t tag = 0;
    uint64_t ignored = 0;
    std::span<std::byte> memory;
    Fabric::Key key = nullptr;
  };

  Port(std::unique_ptr<Fabric> fabric, std::vector<std::vector<std::byte>> addresses);

  [[nodiscard]] size_t ranks() const { return addresses_.size(); }

  void send(Post& post);
  void receive(Post& post);

  // A receive that passes those that wait. Posted again before the next poll() after its end, it
  // gets its own room back.
  void receive_first(Post& post);

  // What has ended; valid until the next call.
  const std::vector<Fabric::Event>& poll();

  // Whether the descriptor will tell when to poll again. If not, a timer must.
  [[nodiscard]] bool signals() const {
    return descriptor() >= 0 && waiting_sends_.empty() && waiting_receives_.empty();
  }
  [[nodiscard]] int descriptor() const { return fabric_->descriptor(); }
  bool arm() { return fabric_->arm(); }

 private:
  Fabric::Key key_for(std::span<std::byte> memory);
  bool offer_send(Post& post);
  bool offer_receive(Post& post);
  void offer_waiting_receives();
  void offer_waiting_sends();

  std::unique_ptr<Fabric> fabric_;
  std::vector<std::vector<std::byte>> addresses_;
  std::vector<bool> connected_;
  std::unordered_map<const std::byte*, Fabric::Key> slab_keys_;
  std::unordered_map<int, std::deque<Post*>> waiting_sends_;  // by peer
  std::deque<Post*> waiting_receives_;
  std::vector<Fabric::Event> events_;
};

}  // namespace sluice
