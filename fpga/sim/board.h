// sluice_kernel in Verilator, with its memory, and driven through its registers as XRT drives it.
#pragma once

#include <memory>

#include "fpga/host/layout.h"
#include "fpga/sim/memory.h"

class VerilatedContext;

namespace sluice::fpga {

// For one thread at a time.
class Board {
 public:
  explicit Board(const MemoryHabits& habits = {});
  ~Board();

  [[nodiscard]] Memory& memory() { return memory_; }

  // Writes the registers from 0x10 on, and starts the kernel.
  void start(std::span<const uint32_t> arguments);
  void start(uint64_t source, uint64_t target, const Arguments& with);

  // Simulates until the kernel interrupts, and says whether it did within so many cycles.
  [[nodiscard]] bool advance(uint64_t cycles);

 private:
  void edge();
  void tick();
  void await(const uint8_t& signal);
  void write(uint32_t address, uint32_t value);
  [[nodiscard]] uint32_t read(uint32_t address);

  std::unique_ptr<VerilatedContext> context_;
  std::unique_ptr<Vsluice_kernel> kernel_;
  Memory memory_;
};

}  // namespace sluice::fpga
