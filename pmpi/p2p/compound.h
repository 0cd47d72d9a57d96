#pragma once

#include <vector>

#include "pmpi/p2p/operation.h"

namespace sluice::pmpi {

// Complete when all its parts are. Each part that needs progress is enlisted by itself.
class Compound final : public Operation {
 public:
  // The result is that of the first part, or of the first that failed. With `raise_on`, the parts
  // use a communicator of ours, so the status is empty and errors are raised there instead.
  explicit Compound(std::vector<OperationPtr> parts,
                    std::shared_ptr<Communicator> raise_on = nullptr)
      : parts_(std::move(parts)), raise_on_(std::move(raise_on)) {}

  void attend() override {
    for (const OperationPtr& part : parts_) part->attend();
  }

  [[nodiscard]] bool delivers() const override { return true; }

  int cancel() override {
    for (const OperationPtr& part : parts_) part->cancel();
    return MPI_SUCCESS;
  }

 private:
  void advance() override {
    while (next_ < parts_.size() && parts_[next_]->poll()) ++next_;
    if (next_ < parts_.size()) return;
    if (!raise_on_) take_result(*parts_.front());
    for (const OperationPtr& part : parts_) {
      if (part->error() == MPI_SUCCESS || error() != MPI_SUCCESS) continue;
      raise_on_ ? fail(part->error(), raise_on_) : take_result(*part);
    }
    set_state(State::retired);
  }

  std::vector<OperationPtr> parts_;
  std::shared_ptr<Communicator> raise_on_;
  size_t next_ = 0;
};

}  // namespace sluice::pmpi
