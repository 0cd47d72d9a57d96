// Decodes frames into host memory: on an FPGA, several at a time, and on the CPU those that the RTL
// does not read or that the card fails at.
#pragma once

#include <deque>

#include "engine/fpga/device.h"

namespace sluice {

// Values are written in the order of their frames, and are all in place only after flush().
class FpgaDecoder {
 public:
  explicit FpgaDecoder(const FpgaDevice& device) : device_(device) {}

  // As decode_frame(), but damage in a payload may be thrown by a later call.
  FrameInfo decode(Bytes frame, MutableBytes out);
  void flush();

  // The raw bytes that the card has decoded.
  [[nodiscard]] const DeviceBytes& offloaded() const { return offloaded_; }

 private:
  struct Held {
    std::vector<std::byte> frame;
    MutableBytes out;
    std::shared_ptr<FpgaBatch> batch{};  // none if it is left to the CPU
    size_t job = 0;
  };

  void start_run();
  void finish_oldest();

  const FpgaDevice& device_;
  std::deque<Held> held_;
  std::shared_ptr<FpgaBatch> filling_;
  size_t unstarted_ = 0;  // of the held frames
  DeviceBytes offloaded_{};
};

}  // namespace sluice
