// A model of the card's memory behind the kernel's two AXI masters.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <random>

#include "engine/frame.h"

class Vsluice_kernel;

namespace sluice::fpga {

// Tests make the memory misbehave.
struct MemoryHabits {
  unsigned stall_percent = 0;  // of the cycles, on each AXI channel
  bool silent = false;         // never answers a read
  uint64_t failing_read = 0;   // this beat, counted from 1, is answered with an error
  uint64_t failing_write = 0;  // likewise
};

// Moves a beat a cycle each way. It throws an Error if the kernel breaks a rule of AXI, and answers
// with an error where nothing is attached.
class Memory {
 public:
  static constexpr uint64_t kLatency = 64;  // cycles until a read's data, or a write's response

  explicit Memory(const MemoryHabits& habits) : habits_(habits) {}

  // Returns the address that the kernel finds them at.
  [[nodiscard]] uint64_t attach(MutableBytes bytes);
  void detach(uint64_t address) { regions_.erase(address); }

  // Before each rising edge: sets the kernel's inputs, and takes what that edge will transfer.
  void serve(Vsluice_kernel& kernel);

 private:
  struct Burst {
    uint64_t address = 0;
    unsigned beats = 0;
    uint64_t due = 0;
    bool failed = false;
  };

  // One of the two address channels.
  struct Requests {
    std::deque<Burst> accepted;
    std::optional<Burst> stalled;
  };

  bool accept(Requests& requests, bool valid, uint64_t address, unsigned length);
  void serve_read(Vsluice_kernel& kernel);
  void serve_write(Vsluice_kernel& kernel);
  void serve_response(Vsluice_kernel& kernel);
  [[nodiscard]] std::byte* beat_at(uint64_t address) const;
  [[nodiscard]] bool stalls();

  MemoryHabits habits_;
  std::minstd_rand random_;
  std::map<uint64_t, MutableBytes> regions_;
  uint64_t regions_ever_ = 0;
  Requests reads_;
  Requests writes_;
  std::deque<Burst> responses_;
  uint64_t now_ = 0;
  uint64_t beats_read_ = 0;
  uint64_t beats_written_ = 0;
};

}  // namespace sluice::fpga
