#include "fpga/sim/memory.h"

#include <Vsluice_kernel.h>

#include <cstring>
#include <utility>

#include "config/error.h"
#include "fpga/host/layout.h"

namespace sluice::fpga {
namespace {

constexpr uint64_t kPageBytes = 4096;
constexpr size_t kMostBursts = 16;
constexpr uint8_t kOkay = 0, kSlaveError = 2;

void expect(bool holds, const char* rule) {
  if (!holds) throw Error(Cause::device, std::string("the kernel broke a rule of AXI: ") + rule);
}

}  // namespace

// A region begins off a page's start and just below a multiple of 4 GiB, so that every run splits
// a burst and carries into the address's upper half.
uint64_t Memory::attach(MutableBytes bytes) {
  const uint64_t address = (++regions_ever_ << 33) - 3 * kBeatBytes;
  regions_[address] = bytes;
  return address;
}

void Memory::serve(Vsluice_kernel& kernel) {
  ++now_;
  serve_read(kernel);
  serve_response(kernel);
  serve_write(kernel);
  kernel.m_axi_source_arready = accept(reads_, kernel.m_axi_source_arvalid,
                                       kernel.m_axi_source_araddr, kernel.m_axi_source_arlen);
  kernel.m_axi_target_awready = accept(writes_, kernel.m_axi_target_awvalid,
                                       kernel.m_axi_target_awaddr, kernel.m_axi_target_awlen);
}

bool Memory::accept(Requests& requests, bool valid, uint64_t address, unsigned length) {
  const Burst burst{address, length + 1, now_ + kLatency};
  if (const auto before = std::exchange(requests.stalled, std::nullopt)) {
    expect(valid && address == before->address && burst.beats == before->beats,
           "a request changed while it waited");
  }
  if (!valid) return false;
  expect(address % kPageBytes + burst.beats * kBeatBytes <= kPageBytes, "a burst left its page");
  if (stalls() || requests.accepted.size() == kMostBursts) {
    requests.stalled = burst;
    return false;
  }
  requests.accepted.push_back(burst);
  return true;
}

void Memory::serve_read(Vsluice_kernel& kernel) {
  auto& bursts = reads_.accepted;
  kernel.m_axi_source_rvalid =
      !bursts.empty() && bursts.front().due <= now_ && !habits_.silent && !stalls();
  if (!kernel.m_axi_source_rvalid) return;
  expect(kernel.m_axi_source_rready, "it had no room for data that it asked for");
  Burst& burst = bursts.front();
  const std::byte* beat = ++beats_read_ == habits_.failing_read ? nullptr : beat_at(burst.address);
  if (beat != nullptr) std::memcpy(kernel.m_axi_source_rdata.data(), beat, kBeatBytes);
  kernel.m_axi_source_rresp = beat != nullptr ? kOkay : kSlaveError;
  kernel.m_axi_source_rlast = burst.beats == 1;
  burst.address += kBeatBytes;
  if (--burst.beats == 0) bursts.pop_front();
}

void Memory::serve_write(Vsluice_kernel& kernel) {
  auto& bursts = writes_.accepted;
  kernel.m_axi_target_wready = !bursts.empty() && !stalls();
  if (!kernel.m_axi_target_wready || !kernel.m_axi_target_wvalid) return;
  Burst& burst = bursts.front();
  expect((kernel.m_axi_target_wlast != 0) == (burst.beats == 1), "wlast is not on the last beat");
  std::byte* beat = ++beats_written_ == habits_.failing_write ? nullptr : beat_at(burst.address);
  if (beat != nullptr) std::memcpy(beat, kernel.m_axi_target_wdata.data(), kBeatBytes);
  burst.failed |= beat == nullptr;
  burst.address += kBeatBytes;
  if (--burst.beats > 0) return;
  responses_.push_back({.due = now_ + kLatency, .failed = burst.failed});
  bursts.pop_front();
}

void Memory::serve_response(Vsluice_kernel& kernel) {
  kernel.m_axi_target_bvalid = !responses_.empty() && responses_.front().due <= now_ && !stalls();
  if (!kernel.m_axi_target_bvalid) return;
  kernel.m_axi_target_bresp = responses_.front().failed ? kSlaveError : kOkay;
  if (kernel.m_axi_target_bready) responses_.pop_front();
}

std::byte* Memory::beat_at(uint64_t address) const {
  const auto after = regions_.upper_bound(address);
  if (after == regions_.begin()) return nullptr;
  const auto& [start, bytes] = *std::prev(after);
  return address - start + kBeatBytes <= bytes.size() ? &bytes[address - start] : nullptr;
}

bool Memory::stalls() { return random_() % 100 < habits_.stall_percent; }

}  // namespace sluice::fpga
