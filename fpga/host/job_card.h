// What a real and a simulated card share: laying out jobs, reusing buffers and reading results.
#pragma once

#include <mutex>
#include <vector>

#include "fpga/host/layout.h"

namespace sluice::fpga {

// A source and a target buffer of kBufferBytes each, which serve one run at a time.
class Channel {
 public:
  virtual ~Channel() = default;

  [[nodiscard]] virtual MutableBytes source() = 0;
  // Moves the source to the card and queues the run.
  virtual void launch(const Arguments& arguments) = 0;
  virtual void wait() = 0;
  // Moves this part of the target to the host, and returns the whole target.
  virtual Bytes fetch(size_t offset, size_t bytes) = 0;
};

// Any exception from a channel or from open_channel() puts the card out of use.
class JobCard : public FpgaCard {
 public:
  [[nodiscard]] std::unique_ptr<FpgaRun> start(std::span<const FpgaJob> jobs) final;

 protected:
  [[nodiscard]] virtual std::unique_ptr<Channel> open_channel() = 0;
  // For a destructor, if its channels need its members.
  void close_channels() { idle_.clear(); }

 private:
  class Run;

  template <class Work>
  auto guarded(const Work& work);
  std::unique_ptr<Channel> borrow();
  void give_back(std::unique_ptr<Channel> channel);

  std::mutex mutex_;
  std::vector<std::unique_ptr<Channel>> idle_;
  std::string failure_;
};

}  // namespace sluice::fpga
