#include "pmpi/p2p/request_set.h"

#include <algorithm>
#include <optional>

#include "pmpi/p2p/message.h"
#include "pmpi/p2p/progress.h"

namespace sluice::pmpi {

RequestSet::RequestSet(int count, const MPI_Request* handles, Complete complete)
    : count_(count),
      handles_(const_cast<MPI_Request*>(handles)),
      take_(complete == Complete::take),
      ours_(std::move(spare_)) {
  ours_.clear();
  for (int i = 0; handles != nullptr && i < count; ++i) {
    if (handles[i] == MPI_REQUEST_NULL) continue;
    requests::Request* request = requests::find(handles[i]);
    if (request == nullptr) has_native_ = true;
    if (request != nullptr && request->operation) ours_.push_back({i, request});
  }
}

RequestSet::~RequestSet() { spare_ = std::move(ours_); }

void RequestSet::attend() const {
  for (const Ours& ours : ours_) ours.request->operation->attend();
}

// Each native test of an incomplete request polls the network, so those are tested in one call.
void RequestSet::poll_each() {
  if (ours_.size() == 1) {
    ours_[0].request->operation->poll();
    return;
  }
  struct Scratch {
    std::vector<Operation*> operations;
    std::vector<MPI_Request> requests;
    std::vector<int> indices;
    std::vector<MPI_Status> statuses;
  };
  static Scratch& spare = *new Scratch;
  std::optional<Scratch> nested;
  Scratch& waiting = progress::Pause::now() ? nested.emplace() : spare;
  // Nested calls must not test these through the operations' own copies of the handles.
  const progress::Pause pause;
  waiting.operations.clear();
  waiting.requests.clear();
  for (const Ours& ours : ours_) {
    Operation& operation = *ours.request->operation;
    if (operation.awaited() == nullptr) operation.poll();
    if (const MPI_Request* request = operation.awaited()) {
      waiting.operations.push_back(&operation);
      waiting.requests.push_back(*request);
    }
  }
  if (const size_t count = waiting.requests.size(); count > 0) {
    waiting.indices.resize(count);
    waiting.statuses.resize(count);
    int done = 0;
    const int code = PMPI_Testsome(static_cast<int>(count), waiting.requests.data(), &done,
                                   waiting.indices.data(), waiting.statuses.data());
    for (int i = 0; i < done; ++i) {
      Operation& operation = *waiting.operations[waiting.indices[i]];
      const MPI_Status& status = waiting.statuses[i];
      *operation.awaited() = waiting.requests[waiting.indices[i]];
      operation.native_done(status, code == MPI_SUCCESS ? code : status.MPI_ERROR);
    }
  }
}

int RequestSet::finish(const Ours& ours, MPI_Status* status) {
  if (take_) return requests::complete(&handles_[ours.index], *ours.request, status);
  copy_status(ours.request->operation->status(), status);
  return MPI_SUCCESS;
}

void RequestSet::finish_among(const Ours& ours, MPI_Status* statuses, int place, int filled,
                              int& code) {
  const bool ignored = statuses == MPI_STATUSES_IGNORE;
  const int error = finish(ours, ignored ? MPI_STATUS_IGNORE : &statuses[place]);
  if (error != MPI_SUCCESS && code == MPI_SUCCESS) {
    code = MPI_ERR_IN_STATUS;
    for (int i = 0; !ignored && i < filled; ++i) statuses[i].MPI_ERROR = MPI_SUCCESS;
  }
  if (!ignored && code != MPI_SUCCESS) statuses[place].MPI_ERROR = error;
}

int RequestSet::test_all(int* flag, MPI_Status* statuses) {
  *flag = 0;
  for (; known_complete_ < ours_.size(); ++known_complete_) {
    if (!ours_[known_complete_].request->operation->poll()) return MPI_SUCCESS;
  }
  int code = take_ ? PMPI_Testall(count_, handles_, flag, statuses)
                   : PMPI_Request_get_status_all(count_, handles_, flag, statuses);
  if (*flag == 0 && code == MPI_SUCCESS) return code;
  for (const Ours& ours : ours_) finish_among(ours, statuses, ours.index, count_, code);
  return code;
}

int RequestSet::test_any(int* index, int* flag, MPI_Status* status) {
  const auto is_complete = [](const Ours& ours) { return ours.request->operation->complete(); };
  if (std::ranges::none_of(ours_, is_complete)) poll_each();
  if (const auto ours = std::ranges::find_if(ours_, is_complete); ours != ours_.end()) {
    *index = ours->index;
    *flag = 1;
    return finish(*ours, status);
  }
  int code = MPI_SUCCESS;
  *index = MPI_UNDEFINED;
  if (has_native_ || !has_ours()) {
    code = take_ ? PMPI_Testany(count_, handles_, index, flag, status)
                 : PMPI_Request_get_status_any(count_, handles_, index, flag, status);
  }
  if (has_ours() && *index == MPI_UNDEFINED) *flag = 0;
  return code;
}

int RequestSet::test_some(int* count, int* indices, MPI_Status* statuses) {
  poll_each();
  int code = MPI_SUCCESS;
  *count = 0;
  if (has_native_ || !has_ours()) {
    code = take_ ? PMPI_Testsome(count_, handles_, count, indices, statuses)
                 : PMPI_Request_get_status_some(count_, handles_, count, indices, statuses);
  }
  if (has_ours() && *count == MPI_UNDEFINED) *count = 0;
  for (const Ours& ours : ours_) {
    if (!ours.request->operation->complete()) continue;
    indices[*count] = ours.index;
    finish_among(ours, statuses, *count, *count, code);
    ++*count;
  }
  return code;
}

}  // namespace sluice::pmpi
