#include "engine/fpga/device.h"

#include <map>
#include <mutex>

#include "config/settings.h"
#include "engine/cuda.h"
#include "engine/fp_environment.h"
#include "engine/fpga/coder.h"
#include "engine/plugin.h"

namespace sluice {
namespace {

constexpr Plugin kCard{"libsluice-fpga.so", kFpgaEntry, "XRT"};
constexpr Plugin kSimulator{"libsluice-fpga-sim.so", kFpgaEntry, "Verilator 5"};

struct Shared {
  std::mutex mutex;
  FpgaOptions options;
  std::map<DeviceKind, FpgaDevice> devices;
  FpgaWork work{};
};

// Never destroyed: programs call MPI from their exit handlers.
Shared& shared() {
  static auto* const all = new Shared;
  return *all;
}

}  // namespace

void FpgaDevice::configure(const Settings& settings) {
  const std::chrono::duration<double> timeout(settings.fpga_timeout_seconds);
  const std::scoped_lock lock(shared().mutex);
  shared().options = in_default_fp_environment([&] {
    return FpgaOptions{settings.xclbin, std::chrono::ceil<std::chrono::milliseconds>(timeout)};
  });
}

const FpgaDevice& FpgaDevice::open(DeviceKind kind) {
  const std::scoped_lock lock(shared().mutex);
  auto& devices = shared().devices;
  if (const auto known = devices.find(kind); known != devices.end()) return known->second;
  try {
    void* entry = load_plugin(kind == DeviceKind::fpga ? kCard : kSimulator);
    FpgaCard* card = in_default_fp_environment(
        [&] { return reinterpret_cast<FpgaEntry*>(entry)(shared().options); });
    return devices.try_emplace(kind, kind, *card).first->second;
  } catch (const Error& error) {
    throw Error(Cause::device, std::string(name_of(kind)) + " cannot be used: " + error.what());
  }
}

FpgaWork FpgaDevice::work() {
  const std::scoped_lock lock(shared().mutex);
  return shared().work;
}

DeviceCost FpgaDevice::cost(bool lossy) const {
  static const auto costs = measure_costs(*this);
  return costs[lossy ? 1 : 0];
}

pack::Packed FpgaDevice::encode(const pack::Plan& plan, Bytes chunk, MutableBytes payload) const {
  const Type type = pack::is_grid(plan.mapping) ? pack::type_of(plan.mapping) : Type::bytes;
  const auto packed = in_default_fp_environment(
      [&] { return FpgaCoder(*this, type).encode(plan, nullptr, chunk, payload); });
  return packed ? *packed : cpu_device().encode(plan, chunk, payload);
}

size_t FpgaDevice::decode(const pack::Parameters& parameters, Bytes payload,
                          MutableBytes chunk) const {
  return cpu_device().decode(parameters, payload, chunk);
}

std::unique_ptr<FpgaRun> FpgaDevice::start(std::span<const FpgaJob> jobs) const {
  try {
    if (!failed_) return in_default_fp_environment([&] { return card_.start(jobs); });
  } catch (const Error& fault) {
    fail(fault);
  }
  return nullptr;
}

void FpgaDevice::fail(const Error& fault) const {
  if (!failed_.exchange(true)) warn_of_handover(fault);
}

size_t FpgaBatch::add(const FpgaJob& job) {
  jobs_.push_back(job);
  return jobs_.size() - 1;
}

void FpgaBatch::start() {
  if (!jobs_.empty()) run_ = device_.start(jobs_);
}

void FpgaBatch::finish() {
  const FpgaResults done = in_default_fp_environment([&] { return run_->finish(); });
  results_ = done.jobs;
  const bool encodes = !jobs_.front().plan.empty();
  const std::scoped_lock lock(shared().mutex);
  FpgaWork& work = shared().work;
  (encodes ? work.encode_cycles : work.decode_cycles) += done.cycles;
  if (encodes) {
    for (const FpgaJob& job : jobs_) work.encoded_bytes += job.input.size();
  } else {
    for (const FpgaResult& result : results_) work.decoded_bytes += result.output.size();
  }
}

const FpgaResult* FpgaBatch::result(size_t job) {
  if (!run_ || device_.failed()) return nullptr;
  try {
    if (results_.empty()) finish();
    return &results_[job];
  } catch (const Error& fault) {
    device_.fail(fault);
    return nullptr;
  }
}

}  // namespace sluice
