// Has an FPGA write the payloads that the host has planned. Needs the default FP environment.
#pragma once

#include "engine/fpga/device.h"
#include "engine/fpga/plan.h"
#include "engine/huffman/encoder.h"

namespace sluice {

// Without a huffman encoder, its calls code pack.
class FpgaCoder {
 public:
  FpgaCoder(const FpgaDevice& device, Type type) : device_(device), type_(type) {}

  // Adds the job of the next encode() to a batch, which the caller starts before that.
  void send_ahead(const pack::Plan& plan, huffman::Encoder* huffman, Bytes chunk,
                  const std::shared_ptr<FpgaBatch>& batch);

  // Gives what the CPU would. Nothing if the RTL lacks the mapping, or the card has failed.
  std::optional<pack::Packed> encode(const pack::Plan& plan, huffman::Encoder* huffman, Bytes chunk,
                                     MutableBytes payload);

  // The device that was left with the last encode().
  [[nodiscard]] DeviceKind last_device() const { return last_device_; }

 private:
  const FpgaDevice& device_;
  Type type_;
  fpga::Plan sent_;
  std::shared_ptr<FpgaBatch> batch_;
  size_t job_ = 0;
  DeviceKind last_device_ = DeviceKind::cpu;
};

}  // namespace sluice
