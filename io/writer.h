// Writes a compressed file without MPI. docs/file-format.md specifies the layout.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "engine/pipeline.h"
#include "io/storage.h"

namespace sluice::io {

inline constexpr size_t kMaxDescriptionBytes = 4096;

// Gives the bytes of a write from `done` on, as many as `scratch` holds: in `scratch`, or where
// they already lie. It may be asked for some of them again; under ratio:N, for all.
using Source = std::function<Bytes(uint64_t done, MutableBytes scratch)>;

// Streams in the memory of a few chunks, and stores frames while it codes the next ones. Later
// writes win over earlier ones. Under ratio:N a write also pays for the header, the description and
// what the writes before it took beyond their share, so the ratio holds for a file that ends with
// it.
class Writer {
 public:
  // Empties `storage`, which must outlive the writer.
  explicit Writer(Storage& storage, std::string_view description = {});
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  // Each write is one message: under `rel`, the caller sets Coding::range.
  EncodeTotals write(uint64_t offset, Bytes values, const Coding& coding);
  EncodeTotals write(uint64_t offset, uint64_t bytes, const Coding& coding, const Source& source);

  // Makes the writes so far durable and part of the file, and returns the file's stored length.
  uint64_t commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::io
