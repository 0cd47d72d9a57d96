// An FPGA card, or its simulation, as the whole process shares it. After its first fault or
// time-out it takes no more work, and the CPU does all.
#pragma once

#include "engine/device.h"
#include "engine/fpga/card.h"

namespace sluice {

struct Settings;

// Chunks in a run. Two runs take turns, so that the card works while the host fills or reads one.
inline constexpr size_t kFpgaRunChunks = kFpgaRunJobs / 2;

// What the card has done for this process, trials that were not kept included.
struct FpgaWork {
  uint64_t encoded_bytes;
  uint64_t encode_cycles;
  uint64_t decoded_bytes;
  uint64_t decode_cycles;
};

class FpgaDevice final : public Device {
 public:
  // Counts for cards that are opened later.
  static void configure(const Settings& settings);

  // Opens the card at the first call that succeeds. Throws an Error that says why it is absent.
  static const FpgaDevice& open(DeviceKind kind);

  static FpgaWork work();

  FpgaDevice(DeviceKind kind, FpgaCard& card) : kind_(kind), card_(card) {}

  [[nodiscard]] DeviceKind kind() const override { return kind_; }
  [[nodiscard]] std::string description() const override { return card_.description(); }
  [[nodiscard]] bool supports(Type type, Codec /*codec*/) const override { return !is_half(type); }
  [[nodiscard]] DeviceCost cost(bool lossy) const override;
  [[nodiscard]] pack::Packed encode(const pack::Plan& plan, Bytes chunk,
                                    MutableBytes payload) const override;
  // On the CPU: the card reads whole frames, which an FpgaDecoder gives it.
  [[nodiscard]] size_t decode(const pack::Parameters& parameters, Bytes payload,
                              MutableBytes chunk) const override;

  // Null once the card has failed.
  [[nodiscard]] std::unique_ptr<FpgaRun> start(std::span<const FpgaJob> jobs) const;

  // Warns, once for the process.
  void fail(const Error& fault) const;
  [[nodiscard]] bool failed() const { return failed_; }

 private:
  DeviceKind kind_;
  FpgaCard& card_;
  mutable std::atomic<bool> failed_ = false;
};

// Jobs that go to the card as one run.
class FpgaBatch {
 public:
  explicit FpgaBatch(const FpgaDevice& device) : device_(device) {}

  // Returns the job's number. Its bytes must last until start().
  size_t add(const FpgaJob& job);
  void start();

  // Waits for the run. Null if the card has failed.
  const FpgaResult* result(size_t job);

 private:
  void finish();

  const FpgaDevice& device_;
  std::vector<FpgaJob> jobs_;
  std::unique_ptr<FpgaRun> run_;
  std::span<const FpgaResult> results_;
};

}  // namespace sluice
