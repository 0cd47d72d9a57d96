#include "pmpi/p2p/light.h"

#include <algorithm>

namespace sluice::pmpi {

int post_light(const Message& receive, MPI_Request* handle) {
  MPI_Request native = MPI_REQUEST_NULL;
  const int code = landing(receive).irecv(&native);
  if (code != MPI_SUCCESS) return code;
  *handle = requests::issue_light(
      {native, {receive.buffer, receive.count, receive.type}, Communicator::of(receive.comm)});
  return code;
}

void make_heavy(int count, const MPI_Request* handles) {
  for (int i = 0; requests::any_light() && handles != nullptr && i < count; ++i) {
    requests::Request* request = requests::find_light(handles[i]);
    if (request == nullptr) continue;
    requests::Light light = requests::take_light(*request);
    const auto receive = std::make_shared<Receive>(std::move(light.room), std::move(light.comm));
    *receive->awaited() = light.native;
    request->operation = receive;
  }
}

LentRequests::LentRequests(int count, MPI_Request* handles) : handles_(handles) {
  for (int i = 0; handles != nullptr && i < count; ++i) {
    if (requests::Request* request = requests::find_light(handles[i])) {
      loans_.emplace_back() = {i, std::exchange(handles[i], request->light->native), request};
    }
  }
}

LentRequests::~LentRequests() {
  for (Loan& loan : std::span(loans_).subspan(first_)) {
    if (loan.handle == MPI_REQUEST_NULL) continue;
    if (handles_[loan.index] != MPI_REQUEST_NULL) {
      handles_[loan.index] = loan.handle;
    } else {  // it failed, and the call was left by an exception or without statuses
      requests::free(&loan.handle, *loan.request);
    }
  }
  loans_.resize(first_);
}

int LentRequests::conclude(size_t loan, MPI_Status& status, int code) {
  requests::Request& request = *loans_[loan].request;
  if (code != MPI_SUCCESS || !could_be_first_batch(bytes_in(status))) {
    requests::free(&loans_[loan].handle, request);
    return code;
  }
  requests::Light light = requests::take_light(request);
  requests::free(&loans_[loan].handle, request);
  Receive receive(std::move(light.room), std::move(light.comm));
  return finish_suspect(receive, status, &status);
}

int LentRequests::look_at_one(MPI_Status& status, int code) {
  for (size_t loan = first_; loan < loans_.size(); ++loan) {
    if (handles_[loans_[loan].index] == MPI_REQUEST_NULL) return conclude(loan, status, code);
  }
  return code;
}

int LentRequests::look_at_many(std::span<MPI_Status> statuses, const int* indices, int code) {
  const auto look_at = [&](size_t loan, MPI_Status& status) {
    if (handles_[loans_[loan].index] != MPI_REQUEST_NULL) return;
    const int error = conclude(loan, status, code == MPI_SUCCESS ? code : status.MPI_ERROR);
    if (error != MPI_SUCCESS && code == MPI_SUCCESS) {
      code = MPI_ERR_IN_STATUS;
      for (MPI_Status& each : statuses) each.MPI_ERROR = MPI_SUCCESS;
    }
    if (code != MPI_SUCCESS) status.MPI_ERROR = error;
  };
  for (size_t loan = first_; indices == nullptr && loan < loans_.size(); ++loan) {
    look_at(loan, statuses[loans_[loan].index]);
  }
  for (size_t i = 0; indices != nullptr && i < statuses.size(); ++i) {
    const auto own = std::span(loans_).subspan(first_);
    const auto loan = std::ranges::lower_bound(own, indices[i], {}, &Loan::index);
    if (loan != own.end() && loan->index == indices[i]) {
      look_at(first_ + (loan - own.begin()), statuses[i]);
    }
  }
  return code;
}

}  // namespace sluice::pmpi
