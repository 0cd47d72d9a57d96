// Drives the simulated stream top, and makes its packets along with the frames that the CPU gives.
#pragma once

#include <memory>

#include "engine/fpga/plan.h"
#include "engine/pipeline.h"
#include "tests/engine/fields.h"

class VerilatedContext;
class Vsluice_stream;

namespace sluice::test {

struct Frame {
  Buffer bytes;
  size_t listed = 0;
  bool spoilt = false;
};

struct ChunkJob {
  fpga::Plan plan;
  Buffer chunk;
  Frame expected;
};

// With the CPU's own plans; chunks that the RTL cannot code are left out.
std::vector<ChunkJob> jobs_for(Coding coding, Bytes message);
ChunkJob pack_job(Type type, const pack::Plan& plan, Bytes chunk);

// The share of cycles, in percent, in which each side holds back.
struct Stalls {
  unsigned sender = 0;
  unsigned receiver = 0;
};

class StreamBench {
 public:
  // Registers and memories start with random bits.
  StreamBench();
  ~StreamBench();

  // Runs until all packets have gone and `frames` have come. Throws if the block stands still, or
  // changes an output that waits.
  std::vector<Frame> run(const std::vector<ChunkJob>& jobs, size_t frames, Stalls stalls = {});

  // Starts on the jobs, and resets the block after so many cycles.
  void interrupt(const std::vector<ChunkJob>& jobs, uint64_t cycles, Stalls stalls = {});

  // Of the last run.
  [[nodiscard]] uint64_t cycles() const { return cycles_; }
  [[nodiscard]] uint64_t input_cycles() const {
    return input_cycles_;
  }  // until the last beat went in
  [[nodiscard]] uint64_t refused_plans() const { return refused_; }

 private:
  std::vector<Frame> drive(const std::vector<ChunkJob>& jobs, size_t frames, Stalls stalls,
                           uint64_t most_cycles);
  void reset();
  void tick();

  std::unique_ptr<VerilatedContext> context_;
  std::unique_ptr<Vsluice_stream> top_;
  Random random_{1};
  uint64_t cycles_ = 0;
  uint64_t input_cycles_ = 0;
  uint64_t refused_ = 0;
};

}  // namespace sluice::test
