// What a transport plugin implements: tagged, reliable sends between the workers of a network
// library. It knows no MPI, so one build serves both families. Ordering past a full queue, flow
// control, pooling and the watch for dead peers are in fabric_transport.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace sluice {

struct FabricRequest {
  int ranks = 1;  // peers are numbered from 0, this process among them
};

struct FabricDescription {
  std::string library;   // with its version
  std::string provider;  // such as "tcp"
  std::string card;      // the system's name, such as "eth0" or "mlx5_0"; empty if none is used
};

// Calls come from several threads, but never at once. None of them waits. A failure that concerns
// no single peer throws an Error. The destructor abandons what is under way, without waiting for
// peers, and frees the keys that are left.
class Fabric {
 public:
  // Stands for registered memory. May be null where the provider needs no registration.
  using Key = void*;

  // One send or receive. It stays in place until poll() has reported it.
  struct Work {
    std::array<void*, 8> scratch{};  // the plugin's, with room for an fi_context2
  };

  struct Event {
    Work* work = nullptr;  // null if a connection has failed by itself
    int peer = -1;         // needed only where `work` is null
    uint64_t tag = 0;      // of a receive: as the sender gave it
    size_t bytes = 0;      // of a receive
    std::string error;     // empty on success
  };

  // The bits from here up are clear in every tag and mask, since cxi has no more.
  static constexpr int kTagBits = 48;

  virtual ~Fabric() = default;

  [[nodiscard]] virtual FabricDescription describe() const = 0;

  // Its length may differ between ranks.
  [[nodiscard]] virtual std::vector<std::byte> address() const = 0;

  // Called once for a peer, before the first send to it. The peer need not do the same to receive.
  virtual void connect(int peer, std::span<const std::byte> address) = 0;

  // For sending and receiving. A key serves any part of its memory.
  virtual Key register_memory(std::span<std::byte> memory) = 0;
  virtual void release_memory(Key key) = 0;

  // Both return false if the provider has no room now, and are then tried again after a poll().
  // Otherwise poll() reports the work exactly once, even if it ended or failed at once.
  // A send is complete when its memory is free again, and is at most 1 MiB long. Sends to one peer
  // match receives in the order of both, and one that comes early is kept until its receive is
  // posted. A receive takes a send from any peer whose tag equals its own outside `ignored`.
  virtual bool send(int peer, uint64_t tag, std::span<const std::byte> piece, Key key,
                    Work& work) = 0;
  virtual bool receive(uint64_t tag, uint64_t ignored, std::span<std::byte> room, Key key,
                       Work& work) = 0;

  // Moves data, and appends what has ended.
  virtual void poll(std::vector<Event>& events) = 0;

  // Returns false if poll() has more to do. Otherwise descriptor() becomes readable when it has.
  virtual bool arm() = 0;

  // For poll(2), which other threads call at any time. -1 if the provider has none; it is then
  // polled on a timer.
  [[nodiscard]] virtual int descriptor() const = 0;
};

// A plugin's one export. The caller owns the result; an Error says why there is none. It leaves
// signal handlers and the environment as they were. open_fabric() also undoes what the libraries
// do to signal handlers as they load.
using OpenFabric = Fabric*(const FabricRequest& request);
inline constexpr const char* kFabricEntry = "sluice_open_fabric";

}  // namespace sluice
