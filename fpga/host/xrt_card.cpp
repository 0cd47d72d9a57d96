// libsluice-fpga.so: the kernel on an Alveo card, through XRT's native interface.
#include <xrt/xrt_bo.h>
#include <xrt/xrt_device.h>
#include <xrt/xrt_kernel.h>

#include <fstream>

#include "config/error.h"
#include "fpga/host/job_card.h"

namespace sluice::fpga {
namespace {

using std::chrono::milliseconds;

constexpr int kSourceArgument = 0;
constexpr int kTargetArgument = 1;

class XrtChannel final : public Channel {
 public:
  XrtChannel(const xrt::device& device, const xrt::kernel& kernel, milliseconds timeout)
      : source_(device, kBufferBytes, kernel.group_id(kSourceArgument)),
        target_(device, kBufferBytes, kernel.group_id(kTargetArgument)),
        run_(kernel),
        timeout_(timeout) {}

  MutableBytes source() override { return {source_.map<std::byte*>(), kBufferBytes}; }

  void launch(const Arguments& with) override {
    source_.sync(XCL_BO_SYNC_BO_TO_DEVICE, with.source_beats * kBeatBytes, 0);
    run_(source_, target_, with.source_beats, with.target_beats, with.jobs, with.decode, with.tag);
  }

  // XRT's own time-out starts again whenever any run ends, and it lets one thread wait at a time.
  // Short waits keep the deadline ours.
  void wait() override {
    constexpr milliseconds kSlice{10};
    const auto deadline = std::chrono::steady_clock::now() + timeout_;
    for (bool late = false; !late;) {
      late = std::chrono::steady_clock::now() >= deadline;
      const ert_cmd_state state = run_.wait(kSlice);
      if (state == ERT_CMD_STATE_COMPLETED) return;
      if (state != ERT_CMD_STATE_TIMEOUT) {
        throw Error(Cause::device, "XRT ended a run in state " + std::to_string(state));
      }
    }
    throw Error(Cause::device, "it gave no answer in " + std::to_string(timeout_.count()) + " ms");
  }

  Bytes fetch(size_t offset, size_t bytes) override {
    target_.sync(XCL_BO_SYNC_BO_FROM_DEVICE, bytes, offset);
    return {target_.map<const std::byte*>(), kBufferBytes};
  }

 private:
  xrt::bo source_;
  xrt::bo target_;
  xrt::run run_;
  milliseconds timeout_;
};

class XrtCard final : public JobCard {
 public:
  // XRT keeps an xclbin that is already loaded, and lets the ranks of a node share the kernel.
  XrtCard(xrt::device device, unsigned index, const xrt::xclbin& xclbin, milliseconds timeout)
      : device_(std::move(device)),
        kernel_(device_, device_.load_xclbin(xclbin), "sluice_kernel"),
        description_("card " + std::to_string(index) + ", " + xclbin.get_xsa_name()),
        timeout_(timeout) {}
  ~XrtCard() override { close_channels(); }

  [[nodiscard]] std::string description() const override { return description_; }

 private:
  std::unique_ptr<Channel> open_channel() override {
    return std::make_unique<XrtChannel>(device_, kernel_, timeout_);
  }

  xrt::device device_;
  xrt::kernel kernel_;
  std::string description_;
  milliseconds timeout_;
};

// XRT trusts the lengths in an xclbin, and would read past the end of one that was cut.
xrt::xclbin read_xclbin(const std::string& path) {
  if (path.empty()) throw Error(Cause::device, "SLUICE_XCLBIN is not set");
  std::ifstream file(path, std::ios::binary);
  if (!file) throw Error(Cause::device, path + " cannot be read");
  axlf head{};
  file.read(reinterpret_cast<char*>(&head), sizeof head);
  if (!file || std::string_view(head.m_magic, 7) != "xclbin2") {
    throw Error(Cause::device, path + " is not an xclbin");
  }
  if (static_cast<uint64_t>(file.seekg(0, std::ios::end).tellg()) < head.m_header.m_length) {
    throw Error(Cause::device, path + " is cut short");
  }
  return xrt::xclbin(path);
}

// The first card that takes the xclbin; others may be busy or of another model.
FpgaCard* open_card(const FpgaOptions& options) {
  const xrt::xclbin xclbin = read_xclbin(options.xclbin);
  std::string refusals;
  for (unsigned index = 0;; ++index) {
    xrt::device device;
    try {
      device = xrt::device(index);
    } catch (const std::exception& failure) {
      throw Error(Cause::device,
                  index == 0 ? std::string("XRT finds no card: ") + failure.what()
                             : "no card runs sluice_kernel of " + options.xclbin + refusals);
    }
    try {
      return new XrtCard(device, index, xclbin, options.timeout);
    } catch (const std::exception& failure) {
      refusals += "; card " + std::to_string(index) + ": " + failure.what();
    }
  }
}

}  // namespace
}  // namespace sluice::fpga

extern "C" [[gnu::visibility("default")]] sluice::FpgaCard* sluice_fpga_1(
    const sluice::FpgaOptions& options) {
  try {
    return sluice::fpga::open_card(options);
  } catch (const std::exception& failure) {
    throw sluice::Error(sluice::Cause::device, failure.what());
  }
}
