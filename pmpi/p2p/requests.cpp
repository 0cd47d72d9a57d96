#include "pmpi/p2p/requests.h"

#include <atomic>
#include <unordered_map>
#include <vector>

#include "pmpi/job.h"

namespace sluice::pmpi::requests {
namespace {

auto& by_handle = *new std::unordered_map<MPI_Request, Request>;  // spares stay in it, empty
auto& spares = *new std::vector<MPI_Request>;
std::atomic<bool> any_held = false;

void update_flag() { any_held.store(by_handle.size() != spares.size(), std::memory_order_relaxed); }

}  // namespace

bool any() { return any_held.load(std::memory_order_relaxed); }

MPI_Request issue(Request request) {
  MPI_Request handle = MPI_REQUEST_NULL;
  if (!spares.empty()) {
    handle = spares.back();
    spares.pop_back();
  } else if (PMPI_Recv_init(nullptr, 0, MPI_BYTE, job.rank, 0, job.own_comm, &handle) !=
             MPI_SUCCESS) {
    throw Error(Cause::no_space, "MPI has no more requests to give");
  }
  by_handle[handle] = std::move(request);
  update_flag();
  return handle;
}

Request* find(MPI_Request handle) {
  if (!any() || handle == MPI_REQUEST_NULL) return nullptr;
  const auto found = by_handle.find(handle);
  return found == by_handle.end() ? nullptr : &found->second;
}

int complete(MPI_Request* handle, Request& request, MPI_Status* status) {
  const OperationPtr operation = std::exchange(request.operation, nullptr);
  if (!request.starter) free(handle, request);
  return operation->finish(status);
}

void free(MPI_Request* handle, Request& request) {
  request = {};
  spares.push_back(std::exchange(*handle, MPI_REQUEST_NULL));
  update_flag();
}

void free_spares() {
  for (MPI_Request handle : std::exchange(spares, {})) {
    by_handle.erase(handle);
    PMPI_Request_free(&handle);
  }
}

std::shared_ptr<MPI_Request> make_persistent() {
  return {new MPI_Request(MPI_REQUEST_NULL), [](MPI_Request* request) {
            if (*request != MPI_REQUEST_NULL) PMPI_Request_free(request);
            delete request;
          }};
}

}  // namespace sluice::pmpi::requests
