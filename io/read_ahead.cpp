#include "io/read_ahead.h"

#include <algorithm>
#include <utility>

namespace sluice::io {
namespace {

// Nothing overlaps the first request or the decoding of the last, so a read has several.
constexpr uint64_t kRequestsOfARead = 8;
constexpr uint64_t kLeastRequestBytes = uint64_t{128} << 10;
constexpr uint64_t kMostRequestBytes = uint64_t{2} << 20;

}  // namespace

ReadAhead::ReadAhead(const Storage& storage, std::span<const Reference> frames)
    : storage_(storage) {
  uint64_t total = 0;
  for (const Reference& frame : frames) total += frame.bytes;
  const uint64_t most = std::clamp(total / kRequestsOfARead, kLeastRequestBytes, kMostRequestBytes);
  for (size_t number = 0; number < frames.size(); ++number) {
    const Reference& frame = frames[number];
    if (frame.bytes == 0 || frame.bytes > kMostRequestBytes) continue;
    Request* last = requests_.empty() ? nullptr : &requests_.back();
    if (last != nullptr && last->position + last->bytes == frame.position && last->bytes < most) {
      last->bytes += frame.bytes;
    } else {
      requests_.push_back({number, frame.position, frame.bytes});
    }
  }
  if (requests_.empty()) return;
  // Stored bytes that are read in less time than a thread takes to start are read in turn.
  workers_.emplace(requests_.size() > 1 && total >= 2 * kLeastRequestBytes ? 2 : 1);
  while (started_ < std::min(requests_.size(), workers_->window())) start_next({});
}

void ReadAhead::start_next(Buffer room) {
  Request& request = requests_[started_++];
  request.content = std::move(room);
  workers_->add([this, &request] {
    request.content.resize(request.bytes);
    request.content.resize(storage_.read(request.position, request.content));
  });
}

void ReadAhead::reach(size_t number) {
  if (!workers_) return;
  while (finished_ < requests_.size() && requests_[finished_].first_frame <= number) {
    Buffer used = finished_ > 0 ? std::exchange(requests_[finished_ - 1].content, {}) : Buffer();
    workers_->finish_oldest();
    ++finished_;
    if (started_ < requests_.size()) start_next(std::move(used));
  }
}

Bytes ReadAhead::find(const Reference& frame) const {
  if (finished_ == 0) return {};
  const Request& request = requests_[finished_ - 1];
  const bool held = frame.position >= request.position &&
                    frame.end() <= request.position + request.content.size();
  return held ? Bytes(request.content).subspan(frame.position - request.position, frame.bytes)
              : Bytes();
}

}  // namespace sluice::io
