#include <array>
#include <csignal>

#include "config/blocked_signals.h"
#include "engine/plugin.h"
#include "transports/environment.h"
#include "transports/fabric_transport.h"

namespace sluice {
namespace {

// Puts back the handlers that were changed while it lived.
class KeptSignals {
 public:
  KeptSignals() {
    for (int signal = 1; signal < NSIG; ++signal) sigaction(signal, nullptr, &before_[signal]);
  }
  ~KeptSignals() {
    for (int signal = 1; signal < NSIG; ++signal) {
      struct sigaction now {};
      if (sigaction(signal, nullptr, &now) == 0 && now.sa_handler != before_[signal].sa_handler) {
        sigaction(signal, &before_[signal], nullptr);
      }
    }
  }
  KeptSignals(const KeptSignals&) = delete;
  KeptSignals& operator=(const KeptSignals&) = delete;

 private:
  std::array<struct sigaction, NSIG> before_{};
};

// As they load, the libraries would take over signals, and UCX munmap() too. Where MPI has loaded
// them already, its settings stay in force.
void* load_fabric(TransportKind kind) {
  const DefaultEnvironment quiet{"UCX_ERROR_SIGNALS=", "UCX_DEBUG_SIGNO=0", "UCX_MEM_EVENTS=n",
                                 "IPATH_NO_BACKTRACE=1", "HFI_NO_BACKTRACE=1"};
  return load_plugin(kind == TransportKind::ucx
                         ? Plugin{"libsluice-ucx.so", kFabricEntry, "UCX"}
                         : Plugin{"libsluice-ofi.so", kFabricEntry, "libfabric"});
}

}  // namespace

std::unique_ptr<Fabric> open_fabric(TransportKind kind, const FabricRequest& request) {
  const BlockedSignals blocked;  // the libraries start threads
  const KeptSignals signals;
  return std::unique_ptr<Fabric>(reinterpret_cast<OpenFabric*>(load_fabric(kind))(request));
}

}  // namespace sluice
