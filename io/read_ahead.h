#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/workers.h"
#include "io/format.h"

namespace sluice::io {

// Reads the frames of one read before they are needed, neighbours in one request, so that storage
// works while the caller decodes.
class ReadAhead {
 public:
  // `frames` are in the order of their use. One of no bytes is not wanted.
  ReadAhead(const Storage& storage, std::span<const Reference> frames);

  // The caller has come to the frame of this number.
  void reach(size_t number);

  // The frame's bytes, unchecked, until the next reach(); none if they were not read.
  [[nodiscard]] Bytes find(const Reference& frame) const;

 private:
  struct Request {
    size_t first_frame = 0;
    uint64_t position = 0;
    uint64_t bytes = 0;
    Buffer content{};
  };

  void start_next(Buffer room);

  const Storage& storage_;
  std::vector<Request> requests_;
  size_t started_ = 0;
  size_t finished_ = 0;
  std::optional<Workers> workers_;  // last, as its tasks fill requests_
};

}  // namespace sluice::io
