#include "io/frame_cache.h"

#include <algorithm>
#include <utility>

namespace sluice::io {
namespace {

constexpr size_t kMostRemembered = 16384;
constexpr uint64_t kEntryBytes = 160;  // so that tiny frames count too

uint64_t cost_of(const Buffer& bytes) { return bytes.capacity() + kEntryBytes; }

}  // namespace

const Buffer* FrameCache::find(const Reference& frame) {
  const auto place = places_.find(frame);
  if (place == places_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, place->second);
  return &entries_.front().bytes;
}

const Buffer& FrameCache::add(const Reference& frame, Buffer bytes) {
  if (bytes.capacity() > 2 * bytes.size()) bytes.shrink_to_fit();
  const uint64_t cost = cost_of(bytes);
  if (dropped_.erase(frame) > 0) allowed_bytes_ = std::min(most_bytes_, allowed_bytes_ + cost);
  while (!entries_.empty() && held_bytes_ + cost > allowed_bytes_) drop_oldest();
  held_bytes_ += cost;
  entries_.push_front({frame, std::move(bytes)});
  places_[frame] = entries_.begin();
  return entries_.front().bytes;
}

void FrameCache::drop_oldest() {
  Entry& oldest = entries_.back();
  if (dropped_.size() == kMostRemembered) dropped_.clear();
  dropped_.insert(oldest.frame);
  places_.erase(oldest.frame);
  held_bytes_ -= cost_of(oldest.bytes);
  spare_ = std::move(oldest.bytes);
  entries_.pop_back();
}

}  // namespace sluice::io
