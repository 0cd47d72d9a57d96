#pragma once

#include <mpi.h>

#include <functional>
#include <memory>
#include <utility>

#include "pmpi/communicator.h"

namespace sluice::pmpi {

// A send, a receive or a collective that is under way. Everything here needs the Turn.
class Operation {
 public:
  Operation();
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() = default;

  // Does a bounded amount of what can be done without waiting. Returns complete().
  bool poll();

  // Whether the program may go on. A send can be complete while our copy is still leaving.
  [[nodiscard]] bool complete() const { return state_ != State::running; }
  [[nodiscard]] bool retired() const { return state_ == State::retired; }
  [[nodiscard]] const MPI_Status& status() const { return status_; }
  [[nodiscard]] int error() const { return error_; }

  // Gives the program its status and error code, and calls the error handler if MPI has not.
  int finish(MPI_Status* status);

  // The native request, if it is all that this waits for, so that many can be tested in one call.
  // Whoever completes it calls native_done().
  virtual MPI_Request* awaited() { return nullptr; }
  virtual void native_done(const MPI_Status& /*status*/, int /*code*/) {}

  // The caller will poll, directly or through progress::step(), until this is complete.
  virtual void attend() {}

  // Whether it has data that MPI does not know of yet; release() hands all of that over.
  [[nodiscard]] virtual bool holds_data() const { return false; }
  virtual void release() {}

  // Whether it writes the program's memory.
  [[nodiscard]] virtual bool delivers() const { return false; }

  // Whether it has the first part of a message, and the rest is on its way.
  [[nodiscard]] virtual bool receiving() const { return false; }

  virtual int cancel() { return MPI_SUCCESS; }

  // Whether a progress thread could do anything for it. That thread then calls work_alone(), which
  // does at most a batch's worth and never calls MPI, until it says `finished`.
  enum class Alone : uint8_t { worked, waiting, finished };
  virtual bool prepare_to_work_alone() { return false; }
  virtual Alone work_alone() { return Alone::finished; }

 protected:
  static constexpr int kBatchesPerPoll = 4;

  enum class State : uint8_t { running, complete, retired };

  virtual void advance() = 0;
  void test_awaited();

  void set_state(State state) { state_ = state; }
  void set_result(const MPI_Status& status, int raised_error);
  void fail(int error, std::shared_ptr<Communicator> raise_on);
  void take_result(const Operation& other);

 private:
  State state_ = State::running;
  bool polling_ = false;
  MPI_Status status_;
  int error_ = MPI_SUCCESS;
  std::shared_ptr<Communicator> raise_on_;
};

using OperationPtr = std::shared_ptr<Operation>;

// A native request, kept across starts if it is persistent.
class NativeRequest {
 public:
  NativeRequest() = default;
  explicit NativeRequest(std::shared_ptr<MPI_Request> persistent)
      : persistent_(std::move(persistent)) {}

  MPI_Request* get() { return persistent_ ? persistent_.get() : &own_; }

 private:
  MPI_Request own_ = MPI_REQUEST_NULL;
  std::shared_ptr<MPI_Request> persistent_;
};

// Work that is wholly MPI's.
class NativeOperation final : public Operation {
 public:
  explicit NativeOperation(NativeRequest request = {}) : request_(std::move(request)) {}

  MPI_Request* awaited() override { return complete() ? nullptr : request_.get(); }
  void native_done(const MPI_Status& status, int code) override;
  [[nodiscard]] bool delivers() const override { return on_success != nullptr; }
  int cancel() override;

  // A copy of the data, which must outlive the request.
  std::shared_ptr<const void> payload;

  // Hands the result to the program, if MPI wrote it elsewhere.
  std::function<void()> on_success;

 private:
  void advance() override { test_awaited(); }

  NativeRequest request_;
};

}  // namespace sluice::pmpi
