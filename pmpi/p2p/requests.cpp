#include "pmpi/p2p/requests.h"

#include <array>
#include <atomic>
#include <unordered_map>
#include <vector>

#include "pmpi/job.h"

namespace sluice::pmpi::requests {
namespace {

struct Entry {
  MPI_Request handle;
  Request* request;  // null for a native one
};

auto& by_handle = *new std::unordered_map<MPI_Request, Request>;  // spares stay in it, empty
auto& spares = *new std::vector<Entry>;
size_t held = 0;
size_t lights = 0;  // always 0 in a job with threads
std::atomic<bool> any_heavy = false;

void update_flag() { any_heavy.store(held != lights, std::memory_order_relaxed); }

// MPI reuses a few handles over and over, and looking one up takes as long as testing it.
Entry& recent(MPI_Request handle) {
  static std::array<Entry, 256> table{};
  return table[std::hash<MPI_Request>()(handle) * 0x9E3779B97F4A7C15 >> 56];
}

Entry take_spare() {
  ++held;
  if (!spares.empty()) {
    const Entry spare = spares.back();
    spares.pop_back();
    return spare;
  }
  MPI_Request handle = MPI_REQUEST_NULL;
  if (PMPI_Recv_init(nullptr, 0, MPI_BYTE, job.rank, 0, job.own_comm, &handle) != MPI_SUCCESS) {
    throw Error(Cause::no_space, "MPI has no more requests to give");
  }
  return recent(handle) = {handle, &by_handle[handle]};
}

Request* look_up(MPI_Request handle) {
  Entry& entry = recent(handle);
  if (entry.handle != handle) {
    const auto found = by_handle.find(handle);
    entry = {handle, found == by_handle.end() ? nullptr : &found->second};
  }
  return entry.request;
}

}  // namespace

bool any() { return any_heavy.load(std::memory_order_relaxed); }
bool any_light() { return lights > 0; }

MPI_Request issue(Request request) {
  const Entry spare = take_spare();
  *spare.request = std::move(request);
  update_flag();
  return spare.handle;
}

MPI_Request issue_light(Light light) {
  const Entry spare = take_spare();
  spare.request->light.emplace(std::move(light));
  ++lights;
  return spare.handle;
}

Request* find(MPI_Request handle) { return any() ? look_up(handle) : nullptr; }

Request* find_light(MPI_Request handle) {
  Request* request = look_up(handle);
  return request != nullptr && request->light ? request : nullptr;
}

Light take_light(Request& request) {
  --lights;
  update_flag();
  return std::exchange(request.light, std::nullopt).value();
}

int complete(MPI_Request* handle, Request& request, MPI_Status* status) {
  const OperationPtr operation = std::exchange(request.operation, nullptr);
  if (!request.starter) free(handle, request);
  return operation->finish(status);
}

void free(MPI_Request* handle, Request& request) {
  --held;
  if (request.light) {
    --lights;
    request.light.reset();
  } else {
    request = {};
  }
  spares.emplace_back() = {std::exchange(*handle, MPI_REQUEST_NULL), &request};
  update_flag();
}

void free_spares() {
  for (Entry spare : std::exchange(spares, {})) {
    by_handle.erase(spare.handle);
    recent(spare.handle) = {};
    PMPI_Request_free(&spare.handle);
  }
}

std::shared_ptr<MPI_Request> make_persistent() {
  return {new MPI_Request(MPI_REQUEST_NULL), [](MPI_Request* request) {
            if (*request != MPI_REQUEST_NULL) PMPI_Request_free(request);
            delete request;
          }};
}

}  // namespace sluice::pmpi::requests
