// What the engine asks of an FPGA plugin: libsluice-fpga.so drives a card through XRT, and
// libsluice-fpga-sim.so simulates one. docs/fpga-card.md describes the card.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "engine/frame.h"

namespace sluice {

inline constexpr size_t kFpgaPlanBytes = 128;
inline constexpr size_t kFpgaRunJobs = 16;  // at most, in one run

// With a plan, a chunk to encode. Without one, a whole frame to decode.
struct FpgaJob {
  Bytes plan;
  Bytes input;
};

struct FpgaResult {
  Bytes output;          // the frame, without a checksum, or the chunk
  uint32_t listed = 0;   // as pack::Packed::listed
  bool refused = false;  // the decoder does not read this frame, and there is no output
};

struct FpgaResults {
  std::span<const FpgaResult> jobs;
  uint64_t cycles = 0;  // of the whole run
};

// Jobs that the card works through back to back. A run belongs to one thread at a time, may be
// dropped unfinished, and must go before its card.
class FpgaRun {
 public:
  virtual ~FpgaRun() = default;

  // Waits for the card. The results live as long as the run.
  [[nodiscard]] virtual FpgaResults finish() = 0;
};

// Threads may share a card, and each may have several runs under way. A fault or a time-out throws
// an Error with Cause::device, and so does every later call: the work can be repeated on the CPU.
class FpgaCard {
 public:
  virtual ~FpgaCard() = default;

  [[nodiscard]] virtual std::string description() const = 0;

  // Copies the jobs, which all encode or all decode, and does not wait for the card.
  [[nodiscard]] virtual std::unique_ptr<FpgaRun> start(std::span<const FpgaJob> jobs) = 0;
};

// The simulator needs neither: it gives up after a number of cycles.
struct FpgaOptions {
  std::string xclbin;
  std::chrono::milliseconds timeout{2000};  // for one run
};

// The plugin's one export. Its number changes whenever this file does. The caller owns the card;
// if none can be opened, an Error with Cause::device says why.
inline constexpr const char* kFpgaEntry = "sluice_fpga_1";
using FpgaEntry = FpgaCard*(const FpgaOptions& options);

}  // namespace sluice
