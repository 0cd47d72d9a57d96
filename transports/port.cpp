#include "transports/port.h"

namespace sluice {

Port::Port(std::unique_ptr<Fabric> fabric, std::vector<std::vector<std::byte>> addresses)
    : fabric_(std::move(fabric)), addresses_(std::move(addresses)), connected_(addresses_.size()) {}

// A slab of the pool is registered once. Other memory is registered for as long as its post.
Fabric::Key Port::key_for(std::span<std::byte> memory) {
  if (memory.empty()) return nullptr;
  const std::span<std::byte> slab = Buffer::slab_of(memory.data());
  if (slab.empty()) return fabric_->register_memory(memory);
  auto known = slab_keys_.find(slab.data());
  if (known == slab_keys_.end()) {
    known = slab_keys_.emplace(slab.data(), fabric_->register_memory(slab)).first;
  }
  return known->second;
}

bool Port::offer_send(Post& post) {
  return fabric_->send(post.peer, post.tag, post.memory, post.key, post);
}

bool Port::offer_receive(Post& post) {
  return fabric_->receive(post.tag, post.ignored, post.memory, post.key, post);
}

void Port::send(Post& post) {
  if (!connected_.at(post.peer)) {
    fabric_->connect(post.peer, addresses_[post.peer]);
    connected_[post.peer] = true;
    addresses_[post.peer] = std::vector<std::byte>();
  }
  post.key = key_for(post.memory);
  if (waiting_sends_.contains(post.peer) || !offer_send(post)) {
    waiting_sends_[post.peer].push_back(&post);
  }
}

void Port::receive(Post& post) {
  post.key = key_for(post.memory);
  if (!waiting_receives_.empty() || !offer_receive(post)) waiting_receives_.push_back(&post);
}

void Port::receive_first(Post& post) {
  post.key = key_for(post.memory);
  if (!offer_receive(post)) waiting_receives_.push_front(&post);
}

void Port::offer_waiting_receives() {
  while (!waiting_receives_.empty() && offer_receive(*waiting_receives_.front())) {
    waiting_receives_.pop_front();
  }
}

void Port::offer_waiting_sends() {
  for (auto& [peer, posts] : waiting_sends_) {
    while (!posts.empty() && offer_send(*posts.front())) posts.pop_front();
  }
  std::erase_if(waiting_sends_, [](const auto& entry) { return entry.second.empty(); });
}

const std::vector<Fabric::Event>& Port::poll() {
  offer_waiting_receives();
  events_.clear();
  fabric_->poll(events_);
  for (const Fabric::Event& event : events_) {
    const auto* post = static_cast<const Post*>(event.work);
    if (post != nullptr && post->key != nullptr && Buffer::slab_of(post->memory.data()).empty()) {
      fabric_->release_memory(post->key);
    }
  }
  offer_waiting_sends();
  return events_;
}

}  // namespace sluice
