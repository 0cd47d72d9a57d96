// Host memory in place of device memory, for the native calls that must keep their datatypes:
// collectives and MPI-IO.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "engine/staging_buffer.h"
#include "pmpi/job.h"
#include "pmpi/p2p/part.h"

namespace sluice::pmpi {

// The parts of one buffer argument, laid out on the host as they are on the device. For parts that
// are on the host already it does nothing.
class Mirror {
 public:
  Mirror(const void* base, const std::vector<Part>& parts);

  [[nodiscard]] bool in_use() const { return !pairs_.empty(); }
  [[nodiscard]] void* base() const { return base_; }

  void fill() const;
  void write_back() const;

 private:
  struct Pair {
    UserBuffer device;
    UserBuffer host;
  };

  void* base_;
  StagingBuffer memory_;
  std::vector<Pair> pairs_;
};

// What a call reads of its buffer `out`, and writes of its buffer `in`.
struct Touched {
  std::vector<Part> out{};
  std::vector<Part> in{};
  bool keeps_in = false;  // it may leave some of `in` as it is
};

// Both buffers of a call, ready for MPI. Either may be MPI_IN_PLACE.
struct Mirrors {
  Mirrors(const void* out_base, void* in_base, const Touched& touched);

  [[nodiscard]] bool in_use() const { return out.in_use() || in.in_use(); }

  Mirror out;
  Mirror in;
};

// Gives the program a request that writes back when the native one, made by `begin`, completes.
int begin_mirrored(const std::shared_ptr<Mirrors>& mirrors,
                   const std::function<int(MPI_Request*)>& begin, MPI_Request* request);

// Makes the blocking call `native(out, in)`. `describe` gives the Touched, if that is needed.
template <class Describe, class Native>
int mirrored(const void* out, void* in, Describe describe, Native native) {
  if (!job.stages) return native(out, in);
  const Mirrors mirrors(out, in, describe());
  const int code = native(mirrors.out.base(), mirrors.in.base());
  if (code == MPI_SUCCESS) mirrors.in.write_back();
  return code;
}

// The same for the nonblocking call `native(out, in, request)`.
template <class Describe, class Native>
int mirrored(const void* out, void* in, Describe describe, Native native, MPI_Request* request) {
  if (!job.stages || request == nullptr) return native(out, in, request);
  const auto mirrors = std::make_shared<Mirrors>(out, in, describe());
  if (!mirrors->in_use()) return native(out, in, request);
  return begin_mirrored(
      mirrors,
      [&](MPI_Request* own) { return native(mirrors->out.base(), mirrors->in.base(), own); },
      request);
}

}  // namespace sluice::pmpi
