#pragma once

#include <cstdint>
#include <exception>
#include <span>
#include <vector>

#include "config/error.h"
#include "io/format.h"

namespace sluice::io {

// Another group is writing the file.
class InUse : public Error {
 public:
  explicit InUse(const std::string& message) : Error(Cause::io, message) {}
};

// The processes that have a file open together. All of them make each call. Rank 0 leads.
class Group {
 public:
  Group(int rank, int size) : rank_(rank), size_(size) {}
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  virtual ~Group() = default;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool leads() const { return rank_ == 0; }

  // Replaces each value, which is below 2^63, by the largest that any rank has in its place.
  virtual void max(std::span<uint64_t> values) = 0;
  virtual uint64_t sum_before(uint64_t value) = 0;
  virtual void broadcast(MutableBytes bytes, int root) = 0;

  // Everyone's extents, for the leader or for all.
  virtual std::vector<Extent> gather(std::span<const Extent> mine, bool for_all) = 0;

  void barrier();

  template <class Vector>
  void broadcast_vector(Vector& values, int root = 0) {
    uint64_t count = values.size();
    broadcast(writable_bytes_of(count), root);
    values.resize(count);
    broadcast(std::as_writable_bytes(std::span(values)), root);
  }

  // Like max(), but if any rank has a failure, all throw that of the lowest such rank.
  void agree(const std::exception_ptr& failure, std::span<uint64_t> values = {});

  // Runs local work, and lets its failure on any rank be a failure on all.
  template <class Work>
  void together(Work&& work) {
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    agree(failure);
  }

 private:
  int rank_;
  int size_;
};

}  // namespace sluice::io
