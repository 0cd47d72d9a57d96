#include "pmpi/p2p/operation.h"

#include "pmpi/p2p/message.h"
#include "pmpi/p2p/order.h"

namespace sluice::pmpi {

Operation::Operation() : status_{} {
  status_.MPI_SOURCE = MPI_ANY_SOURCE;
  status_.MPI_TAG = MPI_ANY_TAG;
}

bool Operation::poll() {
  // An error handler, or MPI's own I/O layer, can call back into us from inside advance().
  if (retired() || polling_) return complete();
  const struct Guard {
    bool& polling;
    ~Guard() { polling = false; }
  } guard{polling_ = true};
  advance();
  return complete();
}

int Operation::finish(MPI_Status* status) {
  copy_status(status_, status);
  return raise_on_ ? std::exchange(raise_on_, nullptr)->raise(error_) : error_;
}

void Operation::test_awaited() {
  MPI_Request* request = awaited();
  if (request == nullptr) return;
  MPI_Status status = status_;
  int done = 0;
  const int code = PMPI_Test(request, &done, &status);
  if (done != 0 || code != MPI_SUCCESS) native_done(status, code);
}

void Operation::set_result(const MPI_Status& status, int raised_error) {
  status_ = status;
  error_ = raised_error;
}

void Operation::fail(int error, std::shared_ptr<Communicator> raise_on) {
  error_ = error;
  raise_on_ = std::move(raise_on);
}

void Operation::take_result(const Operation& other) {
  set_result(other.status_, other.error_);
  raise_on_ = other.raise_on_;
}

int NativeOperation::cancel() {
  return complete() || !Order::allow_cancel_of_send() ? MPI_SUCCESS : PMPI_Cancel(request_.get());
}

void NativeOperation::native_done(const MPI_Status& status, int code) {
  if (on_success && code == MPI_SUCCESS) on_success();
  on_success = nullptr;
  set_result(status, code);
  set_state(State::retired);
}

}  // namespace sluice::pmpi
