// Owners for libfabric's objects, and its error codes as exceptions.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <memory>
#include <string>

#include "config/error.h"

namespace sluice::ofi {

inline void check(ssize_t code, const char* call) {
  if (code >= 0) return;
  throw Error(Cause::io, std::string(call) + " failed: " + fi_strerror(static_cast<int>(-code)));
}

struct Close {
  void operator()(fi_info* info) const { fi_freeinfo(info); }
  void operator()(auto* object) const { fi_close(&object->fid); }
};

template <class Object>
using Owned = std::unique_ptr<Object, Close>;

// Owns what `open` writes through its argument.
template <class Object>
Owned<Object> own(const char* call, auto open) {
  Object* object = nullptr;
  check(open(&object), call);
  return Owned<Object>(object);
}

}  // namespace sluice::ofi
