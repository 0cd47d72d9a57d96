// A plugin whose card is the simulator for one run, and then fails as its `xclbin` says: "late"
// times out, and "garbled" gives zeros for each output.
#include <array>
#include <vector>

#include "config/error.h"
#include "engine/fpga/card.h"
#include "engine/plugin.h"

namespace sluice::test {
namespace {

class FailingRun final : public FpgaRun {
 public:
  FailingRun(std::string fault, size_t jobs) : fault_(std::move(fault)), results_(jobs, {kZeros}) {}

  FpgaResults finish() override {
    if (fault_ == "late") throw Error(Cause::device, "the card timed out");
    return {results_};
  }

 private:
  static constexpr std::array<std::byte, 64> kZeros{};
  std::string fault_;
  std::vector<FpgaResult> results_;
};

class FailingCard final : public FpgaCard {
 public:
  explicit FailingCard(const FpgaOptions& options)
      : fault_(options.xclbin),
        simulator_(reinterpret_cast<FpgaEntry*>(
            load_plugin({"libsluice-fpga-sim.so", kFpgaEntry, "Verilator 5"}))(options)) {}

  [[nodiscard]] std::string description() const override { return "a failing card"; }

  std::unique_ptr<FpgaRun> start(std::span<const FpgaJob> jobs) override {
    if (runs_++ == 0) return simulator_->start(jobs);
    return std::make_unique<FailingRun>(fault_, jobs.size());
  }

 private:
  std::string fault_;
  std::unique_ptr<FpgaCard> simulator_;
  size_t runs_ = 0;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] FpgaCard* sluice_fpga_1(const FpgaOptions& options) {
  if (options.xclbin.empty()) throw Error(Cause::device, "there is no card");
  return new FailingCard(options);
}

}  // namespace sluice::test
