// The requests that the program holds for our operations. Needs the Turn.
//
// Each handle is a native persistent request that is never started. So it converts to Fortran, and
// native calls that complete several requests pass over it.
#pragma once

#include <functional>
#include <optional>

#include "pmpi/datatype/user_buffer.h"
#include "pmpi/p2p/operation.h"

namespace sluice::pmpi::requests {

// Begins one round of a persistent request, and returns MPI's error code.
using Starter = std::function<int(OperationPtr&)>;

// See light.h.
struct Light {
  MPI_Request native;
  UserBuffer room;
  std::shared_ptr<Communicator> comm;
};

struct Request {
  OperationPtr operation;  // null while inactive or light
  Starter starter;         // only in persistent requests
  std::optional<Light> light{};
};

// Whether the program holds any that are not light, and any that are. These need no Turn.
bool any();
bool any_light();

MPI_Request issue(Request request);
MPI_Request issue_light(Light light);

// Null for any other request.
Request* find_light(MPI_Request handle);

// Leaves the request inactive.
Light take_light(Request& request);

// Null for a native request.
Request* find(MPI_Request handle);

// Ends a complete operation as MPI_Wait does, and returns its error code.
int complete(MPI_Request* handle, Request& request, MPI_Status* status);

void free(MPI_Request* handle, Request& request);

// Frees the handles that were kept for reuse.
void free_spares();

// A native persistent request that is freed with its last user.
std::shared_ptr<MPI_Request> make_persistent();

}  // namespace sluice::pmpi::requests
