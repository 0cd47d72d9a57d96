// Storage in memory that can fill up and lose power, and a group of threads.
#pragma once

#include <algorithm>
#include <barrier>
#include <cmath>
#include <cstring>
#include <functional>
#include <mutex>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "io/group.h"
#include "io/reader.h"

namespace sluice::io::test {

class MemoryStorage : public Storage {
 public:
  // A write, a truncation (no bytes) or a sync (neither).
  struct Event {
    uint64_t position = 0;
    Buffer bytes{};
    bool sync = false;
  };

  explicit MemoryStorage(Buffer initial = {}) : content(std::move(initial)) {}

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] uint64_t size() const override {
    const std::lock_guard lock(mutex_);
    return content.size();
  }
  size_t read(uint64_t position, MutableBytes out) const override {
    const std::lock_guard lock(mutex_);
    if (position >= content.size()) return 0;
    const size_t bytes = std::min<size_t>(out.size(), content.size() - position);
    std::copy_n(&content[position], bytes, out.data());
    bytes_read += bytes;
    return bytes;
  }
  void write(uint64_t position, Bytes bytes) override {
    if (position + bytes.size() > capacity) throw Error(Cause::no_space, "the disk is full");
    if (!bytes.empty()) happen({position, {bytes.begin(), bytes.end()}});
  }
  void truncate(uint64_t size) override { happen({size}); }
  void sync() override { happen({.sync = true}); }

  void happen(const Event& event) {
    const std::lock_guard lock(mutex_);
    if (records) history.push_back(event);
    if (event.sync) return;
    const size_t end = event.position + event.bytes.size();
    content.resize(event.bytes.empty() ? end : std::max(end, content.size()));
    std::copy(event.bytes.begin(), event.bytes.end(), content.data() + event.position);
  }

  Buffer content;
  uint64_t capacity = UINT64_MAX;
  mutable uint64_t bytes_read = 0;
  bool records = false;
  std::vector<Event> history;

 private:
  std::string name_ = "memory";
  mutable std::mutex mutex_;
};

class ThreadGroup final : public Group {
 public:
  static void run(int ranks, const std::function<void(Group&)>& work) {
    Shared shared{std::barrier<>(ranks), std::vector<Bytes>(ranks)};
    std::vector<std::jthread> threads(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      threads[rank] = std::jthread([&, rank] {
        ThreadGroup group(shared, rank, ranks);
        work(group);
      });
    }
  }

  void max(std::span<uint64_t> values) override {
    const auto all = everyones<uint64_t>(values);
    for (size_t i = 0; i < all.size(); ++i) {
      values[i % values.size()] = std::max(values[i % values.size()], all[i]);
    }
  }
  uint64_t sum_before(uint64_t value) override {
    const auto all = everyones<uint64_t>({&value, 1});
    return std::accumulate(all.begin(), all.begin() + rank(), uint64_t{0});
  }
  void broadcast(MutableBytes bytes, int root) override {
    std::ranges::copy(everyones<std::byte>(rank() == root ? bytes : Bytes()), bytes.begin());
  }
  std::vector<Extent> gather(std::span<const Extent> mine, bool for_all) override {
    auto all = everyones(mine);
    if (!for_all && !leads()) all.clear();
    return all;
  }

 private:
  struct Shared {
    std::barrier<> barrier;
    std::vector<Bytes> offers;
  };

  ThreadGroup(Shared& shared, int rank, int ranks) : Group(rank, ranks), shared_(shared) {}

  template <class Value>
  std::vector<Value> everyones(std::span<const Value> mine) {
    shared_.offers[rank()] = std::as_bytes(mine);
    shared_.barrier.arrive_and_wait();
    std::vector<Value> all;
    for (const Bytes offer : shared_.offers) {
      const auto* first = reinterpret_cast<const Value*>(offer.data());
      all.insert(all.end(), first, first + offer.size() / sizeof(Value));
    }
    shared_.barrier.arrive_and_wait();
    return all;
  }

  Shared& shared_;
};

inline Buffer noise(size_t bytes, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<uint64_t> words(bytes / 8 + 1);
  std::ranges::generate(words, random);
  const Bytes all = std::as_bytes(std::span(words));
  return {all.begin(), all.begin() + bytes};
}

inline Buffer wave(size_t floats) {
  Buffer bytes(floats * sizeof(float));
  for (size_t i = 0; i < floats; ++i) {
    const auto value = static_cast<float>(1000 + 900 * std::sin(static_cast<double>(i) / 70));
    std::memcpy(&bytes[i * sizeof value], &value, sizeof value);
  }
  return bytes;
}

inline double largest_error(Bytes a, Bytes b) {
  double largest = 0;
  for (size_t at = 0; at < a.size(); at += sizeof(float)) {
    float x = 0;
    float y = 0;
    std::memcpy(&x, &a[at], sizeof x);
    std::memcpy(&y, &b[at], sizeof y);
    largest = std::isnan(y) ? INFINITY : std::max(largest, std::abs(double{x} - y));
  }
  return largest;
}

inline Buffer read_whole(const Storage& storage) {
  Reader reader(storage);
  Buffer bytes(reader.size());
  reader.read(0, bytes);
  return bytes;
}

// The message of the Error that `work` throws; empty if there is none.
inline std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace sluice::io::test
