#include "engine/huffman/word_buffer.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <new>

#include "engine/frame.h"

namespace sluice::huffman {
namespace {

constexpr size_t kUsualWords = kChunkBytes;  // a chunk of 16-bit values, and as many before them
constexpr std::align_val_t kLine{64};

// Threads start at different slots, so that each tends to find the buffer that its cache holds.
std::atomic<uint32_t*>& spare() {
  static std::array<std::atomic<uint32_t*>, 64> slots;
  static std::atomic<size_t> threads;
  thread_local const size_t slot = threads++ % slots.size();
  return slots[slot];
}

}  // namespace

WordBuffer::WordBuffer(size_t count) : usual_(count <= kUsualWords) {
  if (usual_) words_ = spare().exchange(nullptr);
  if (words_ != nullptr) return;
  const size_t bytes = std::max(count, kUsualWords) * sizeof(uint32_t);
  words_ = static_cast<uint32_t*>(::operator new(bytes, kLine));
}

WordBuffer::~WordBuffer() { ::operator delete(usual_ ? spare().exchange(words_) : words_, kLine); }

}  // namespace sluice::huffman
