// Codes one message on several threads, and gives the frames of an Encoder, in order.
#pragma once

#include <memory>

#include "engine/pipeline.h"

namespace sluice {

// Belongs to one thread, on which it calls the source, in order and a few chunks ahead, and under
// ratio:N first for a survey. What the source returns must last while its scratch is untouched.
// Holds about 1 MiB for each thread.
class ThreadedEncoder {
 public:
  // Whether the coding allows threads, and they can share this message.
  static bool suits(const Coding& coding, uint64_t message_bytes);

  ThreadedEncoder(const Coding& coding, uint64_t message_bytes, ChunkSource source);
  ThreadedEncoder(ThreadedEncoder&& other) noexcept;
  ~ThreadedEncoder();

  // The next frame, which lasts until the next call. Throws what coding its chunk threw, which ends
  // the message.
  Bytes next();

  // Of the frames that were given.
  [[nodiscard]] const EncodeTotals& totals() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice
