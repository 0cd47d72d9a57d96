// Scratch memory for a chunk's words.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace sluice::huffman {

// Starts a cache line, and is not zeroed. Buffers of the usual size are kept for the next chunk,
// since the allocator would give their pages back to the system.
class WordBuffer {
 public:
  explicit WordBuffer(size_t count);
  WordBuffer(const WordBuffer&) = delete;
  WordBuffer& operator=(const WordBuffer&) = delete;
  ~WordBuffer();

  [[nodiscard]] uint32_t* data() const { return words_; }

 private:
  struct Memory;

  std::unique_ptr<Memory> memory_;
  uint32_t* words_ = nullptr;
};

}  // namespace sluice::huffman
