#include "engine/huffman/word_buffer.h"

#include <algorithm>
#include <new>

#include "engine/frame.h"
#include "engine/spares.h"

namespace sluice::huffman {
namespace {

constexpr size_t kUsualWords = kChunkBytes;  // a chunk of 16-bit values, and as many before them
constexpr size_t kMostKept = 64;
constexpr std::align_val_t kLine{64};

}  // namespace

struct WordBuffer::Memory {
  size_t count;
  void* start = ::operator new(count * sizeof(uint32_t), kLine);

  explicit Memory(size_t words) : count(words) {}
  ~Memory() { ::operator delete(start, kLine); }
};

WordBuffer::WordBuffer(size_t count) {
  if (count <= kUsualWords) memory_ = Spares<Memory, kMostKept>::take();
  if (!memory_) memory_ = std::make_unique<Memory>(std::max(count, kUsualWords));
  words_ = static_cast<uint32_t*>(memory_->start);
}

WordBuffer::~WordBuffer() {
  if (memory_->count == kUsualWords) Spares<Memory, kMostKept>::keep(std::move(memory_));
}

}  // namespace sluice::huffman
