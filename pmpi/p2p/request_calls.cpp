// The calls that start, complete, cancel and free requests.
#include "pmpi/p2p/light.h"
#include "pmpi/p2p/message.h"
#include "pmpi/p2p/order.h"
#include "pmpi/p2p/progress.h"
#include "pmpi/p2p/request_set.h"
#include "pmpi/wrappers.h"

namespace sluice::pmpi {
namespace {

using enum RequestSet::Complete;

bool all_native() { return !requests::any() && !progress::busy(); }

template <class... Arguments>
int wait_natively(int (*wait)(Arguments...), Arguments... arguments) {
  progress::before_blocking();
  return wait(arguments...);
}

// These two make a light receive heavy.
requests::Request* find_ours(const MPI_Request* handle) {
  make_heavy(1, handle);
  return handle == nullptr ? nullptr : requests::find(*handle);
}

requests::Request* find_active(const MPI_Request* handle) {
  requests::Request* request = find_ours(handle);
  return request != nullptr && request->operation ? request : nullptr;
}

// Repeats `test` until it sets its flag, but leaves the waiting to MPI once nothing is ours.
template <class Test, class NativeWait>
int wait_by(const RequestSet& set, Test test, NativeWait native_wait) {
  while (set.has_ours() || progress::busy()) {
    int done = 0;
    const int code = test(&done);
    if (done != 0 || code != MPI_SUCCESS) return code;
    progress::step();
    Turn::pass();
  }
  return progress::block_in(native_wait);
}

template <class Test>
int test_set(int count, const MPI_Request* handles, RequestSet::Complete complete, Test test) {
  const progress::CompletionTurn turn;
  progress::step();
  if (complete == keep) make_heavy(count, handles);
  RequestSet set(count, handles, complete);
  return test(set);
}

int wait_one(MPI_Request* handle, MPI_Status* status) {
  if (all_native()) return wait_natively(PMPI_Wait, handle, status);
  const progress::CompletionTurn turn;
  if (requests::Request* request = find_active(handle)) {
    progress::wait(*request->operation);
    return requests::complete(handle, *request, status);
  }
  return wait_by(
      RequestSet(0, nullptr, take), [&](int* done) { return PMPI_Test(handle, done, status); },
      [&] { return PMPI_Wait(handle, status); });
}

int wait_all(int count, MPI_Request* handles, MPI_Status* statuses) {
  if (all_native()) return wait_natively(PMPI_Waitall, count, handles, statuses);
  const progress::CompletionTurn turn;
  RequestSet set(count, handles, take);
  set.attend();
  return wait_by(
      set, [&](int* done) { return set.test_all(done, statuses); },
      [&] { return PMPI_Waitall(count, handles, statuses); });
}

int wait_any(int count, MPI_Request* handles, int* index, MPI_Status* status) {
  if (all_native()) return wait_natively(PMPI_Waitany, count, handles, index, status);
  const progress::CompletionTurn turn;
  RequestSet set(count, handles, take);
  return wait_by(
      set, [&](int* done) { return set.test_any(index, done, status); },
      [&] { return PMPI_Waitany(count, handles, index, status); });
}

int wait_some(int count, MPI_Request* handles, int* finished, int* indices, MPI_Status* statuses) {
  if (all_native()) {
    return wait_natively(PMPI_Waitsome, count, handles, finished, indices, statuses);
  }
  const progress::CompletionTurn turn;
  RequestSet set(count, handles, take);
  const auto test = [&](int* done) {
    const int code = set.test_some(finished, indices, statuses);
    *done = *finished != 0 ? 1 : 0;
    return code;
  };
  return wait_by(set, test,
                 [&] { return PMPI_Waitsome(count, handles, finished, indices, statuses); });
}

int test_one(MPI_Request* handle, int* flag, MPI_Status* status) {
  if (all_native()) return PMPI_Test(handle, flag, status);
  const progress::CompletionTurn turn;
  progress::step();
  requests::Request* request = find_active(handle);
  if (request == nullptr) return PMPI_Test(handle, flag, status);
  *flag = request->operation->poll() ? 1 : 0;
  return *flag != 0 ? requests::complete(handle, *request, status) : MPI_SUCCESS;
}

}  // namespace

int wrap::Wait(MPI_Request* handle, MPI_Status* status) {
  return complete_one(1, handle, status, [&](MPI_Status* out) { return wait_one(handle, out); });
}

int wrap::Waitall(int count, MPI_Request* handles, MPI_Status* statuses) {
  return complete_many(count, handles, nullptr, nullptr, statuses,
                       [&](MPI_Status* out) { return wait_all(count, handles, out); });
}

int wrap::Waitany(int count, MPI_Request* handles, int* index, MPI_Status* status) {
  return complete_one(count, handles, status,
                      [&](MPI_Status* out) { return wait_any(count, handles, index, out); });
}

int wrap::Waitsome(int count, MPI_Request* handles, int* finished, int* indices,
                   MPI_Status* statuses) {
  return complete_many(count, handles, finished, indices, statuses, [&](MPI_Status* out) {
    return wait_some(count, handles, finished, indices, out);
  });
}

int wrap::Test(MPI_Request* handle, int* flag, MPI_Status* status) {
  return complete_one(1, handle, status,
                      [&](MPI_Status* out) { return test_one(handle, flag, out); });
}

int wrap::Testall(int count, MPI_Request* handles, int* flag, MPI_Status* statuses) {
  return complete_many(count, handles, nullptr, nullptr, statuses, [&](MPI_Status* out) {
    if (all_native()) return PMPI_Testall(count, handles, flag, out);
    return test_set(count, handles, take, [&](auto& set) { return set.test_all(flag, out); });
  });
}

int wrap::Testany(int count, MPI_Request* handles, int* index, int* flag, MPI_Status* status) {
  return complete_one(count, handles, status, [&](MPI_Status* out) {
    if (all_native()) return PMPI_Testany(count, handles, index, flag, out);
    return test_set(count, handles, take,
                    [&](auto& set) { return set.test_any(index, flag, out); });
  });
}

int wrap::Testsome(int count, MPI_Request* handles, int* finished, int* indices,
                   MPI_Status* statuses) {
  return complete_many(count, handles, finished, indices, statuses, [&](MPI_Status* out) {
    if (all_native()) return PMPI_Testsome(count, handles, finished, indices, out);
    return test_set(count, handles, take,
                    [&](auto& set) { return set.test_some(finished, indices, out); });
  });
}

int wrap::Request_get_status(MPI_Request handle, int* flag, MPI_Status* status) {
  const progress::CompletionTurn turn;
  progress::step();
  const requests::Request* request = find_active(&handle);
  if (request == nullptr) return PMPI_Request_get_status(handle, flag, status);
  *flag = request->operation->poll() ? 1 : 0;
  if (*flag != 0) copy_status(request->operation->status(), status);
  return MPI_SUCCESS;
}

int wrap::Request_get_status_all(int count, const MPI_Request* handles, int* flag,
                                 MPI_Status* statuses) {
  return test_set(count, handles, keep, [&](auto& set) { return set.test_all(flag, statuses); });
}

int wrap::Request_get_status_any(int count, const MPI_Request* handles, int* index, int* flag,
                                 MPI_Status* status) {
  return test_set(count, handles, keep,
                  [&](auto& set) { return set.test_any(index, flag, status); });
}

int wrap::Request_get_status_some(int count, const MPI_Request* handles, int* finished,
                                  int* indices, MPI_Status* statuses) {
  return test_set(count, handles, keep,
                  [&](auto& set) { return set.test_some(finished, indices, statuses); });
}

int wrap::Start(MPI_Request* handle) {
  const Turn turn;
  requests::Request* request = find_ours(handle);
  if (request == nullptr) return PMPI_Start(handle);
  if (!request->starter || request->operation) {
    return Communicator::of(MPI_COMM_WORLD)->raise(MPI_ERR_REQUEST);
  }
  const int code = request->starter(request->operation);
  if (code != MPI_SUCCESS) request->operation = nullptr;
  return code;
}

int wrap::Startall(int count, MPI_Request* handles) {
  make_heavy(count, handles);
  if (!requests::any() || count <= 0 || handles == nullptr) return PMPI_Startall(count, handles);
  int code = MPI_SUCCESS;
  for (int i = 0; i < count && code == MPI_SUCCESS; ++i) code = Start(&handles[i]);
  return code;
}

int wrap::Cancel(MPI_Request* handle) {
  const Turn turn;
  const requests::Request* request = find_active(handle);
  if (request != nullptr) return request->operation->cancel();
  return Order::allow_cancel_of_send() ? PMPI_Cancel(handle) : MPI_SUCCESS;
}

int wrap::Request_free(MPI_Request* handle) {
  const Turn turn;
  requests::Request* request = find_ours(handle);
  if (request == nullptr) return PMPI_Request_free(handle);
  if (request->operation) progress::enlist_freed(request->operation);
  requests::free(handle, *request);
  return MPI_SUCCESS;
}

// Programs that free a receive's request often take a barrier as the sign that it is complete.
int wrap::Barrier(MPI_Comm comm) {
  progress::before_blocking();
  const int code = PMPI_Barrier(comm);
  if (progress::busy()) {
    const Turn turn;
    progress::settle_freed();
  }
  return code;
}

}  // namespace sluice::pmpi
