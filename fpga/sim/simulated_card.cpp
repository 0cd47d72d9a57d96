// libsluice-fpga-sim.so: the kernel in Verilator, without XRT.
#include "config/error.h"
#include "fpga/host/job_card.h"
#include "fpga/sim/board.h"

namespace sluice::fpga {
namespace {

struct SharedBoard {
  std::mutex mutex;
  Board board;
};

// Far more than any job needs. A frame of a few beats can decode to a whole chunk.
constexpr uint64_t kMostCyclesForJob = 64 * kChunkBytes / kBeatBytes;

class SimulatedChannel final : public Channel {
 public:
  explicit SimulatedChannel(SharedBoard& shared) : shared_(shared) {}

  MutableBytes source() override { return {buffers_.get(), kBufferBytes}; }

  // The caller's thread is the card's clock.
  void launch(const Arguments& with) override {
    const std::lock_guard lock(shared_.mutex);
    Board& board = shared_.board;
    const uint64_t from = board.memory().attach(source());
    const uint64_t to = board.memory().attach(target());
    board.start(from, to, with);
    const uint64_t limit = with.jobs * kMostCyclesForJob;
    const bool done = board.advance(limit);
    board.memory().detach(from);
    board.memory().detach(to);
    if (done) return;
    throw Error(Cause::device, "it gave no answer in " + std::to_string(limit) + " cycles");
  }

  void wait() override {}
  Bytes fetch(size_t /*offset*/, size_t /*bytes*/) override { return target(); }

 private:
  MutableBytes target() { return {&buffers_[kBufferBytes], kBufferBytes}; }

  SharedBoard& shared_;
  std::unique_ptr<std::byte[]> buffers_ =
      std::make_unique_for_overwrite<std::byte[]>(2 * kBufferBytes);
};

class SimulatedCard final : public JobCard {
 public:
  [[nodiscard]] std::string description() const override {
    return "sluice_kernel, simulated by Verilator";
  }

 private:
  std::unique_ptr<Channel> open_channel() override {
    return std::make_unique<SimulatedChannel>(board_);
  }

  SharedBoard board_;
};

}  // namespace
}  // namespace sluice::fpga

extern "C" [[gnu::visibility("default")]] sluice::FpgaCard* sluice_fpga_1(
    const sluice::FpgaOptions& /*options*/) {
  return new sluice::fpga::SimulatedCard;
}
