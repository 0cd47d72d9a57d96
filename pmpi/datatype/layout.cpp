#include "pmpi/datatype/layout.h"

#include <algorithm>
#include <cstring>

namespace sluice::pmpi {
namespace {

uint64_t bytes_in(const Layout::Block& block) {
  return block.child ? block.count * block.child->size() : block.count;
}

// Copies that touch each other become one run, so that most types end up as a few long runs.
void simplify(Layout::Block& block) {
  const std::shared_ptr<const Layout> child = block.child;
  if (!child || child->blocks().size() != 1) return;
  const Layout::Block& only = child->blocks()[0];
  if (block.count == 1) {
    block = {block.displacement + only.displacement, only.count, only.stride, only.child};
  } else if (child->is_run() && block.stride == static_cast<int64_t>(child->size())) {
    block = {block.displacement + child->start(), bytes_in(block), 0, nullptr};
  }
}

bool continues(const Layout::Block& run, const Layout::Block& next) {
  return !run.child && !next.child &&
         run.displacement + static_cast<int64_t>(run.count) == next.displacement;
}

// Lets the compiler inline the copies of single values, which strided types are full of.
inline void copy_run(void* to, const void* from, uint64_t bytes) {
  if (bytes == 8) {
    std::memcpy(to, from, 8);
  } else if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else {
    std::memcpy(to, from, bytes);
  }
}

}  // namespace

Layout::Layout(std::vector<Block> blocks, int64_t extent, Content content, Grid grid)
    : extent_(extent), content_(content), grid_(std::move(grid)) {
  for (Block& block : blocks) {
    const uint64_t bytes = bytes_in(block);
    if (bytes == 0) continue;
    simplify(block);
    size_ += bytes;
    if (!blocks_.empty() && continues(blocks_.back(), block)) {
      blocks_.back().count += bytes;
      ends_.back() = size_;
    } else {
      blocks_.push_back(std::move(block));
      ends_.push_back(size_);
    }
  }
}

// Visits `bytes` bytes from `offset` of the copies of this layout at origin, origin + stride, ...
template <class Visit>
void Layout::walk(int64_t origin, int64_t stride, uint64_t offset, uint64_t bytes,
                  Visit& visit) const {
  origin += static_cast<int64_t>(offset / size_) * stride;
  offset %= size_;
  size_t index = std::ranges::upper_bound(ends_, offset) - ends_.begin();
  offset -= index == 0 ? 0 : ends_[index - 1];
  while (bytes > 0) {
    if (is_run() && offset == 0) {
      for (const int64_t first = start(); bytes > size_; bytes -= size_, origin += stride) {
        visit(origin + first, size_);
      }
    }
    const Block& block = blocks_[index];
    const uint64_t taken = std::min(bytes, bytes_in(block) - offset);
    if (block.child) {
      block.child->walk(origin + block.displacement, block.stride, offset, taken, visit);
    } else {
      visit(origin + block.displacement + static_cast<int64_t>(offset), taken);
    }
    bytes -= taken;
    offset = 0;
    if (++index == blocks_.size()) {
      index = 0;
      origin += stride;
    }
  }
}

template <class Visit>
void Layout::walk_array(uint64_t offset, uint64_t bytes, Visit visit) const {
  if (bytes == 0) return;
  if (dense()) {
    visit(start() + static_cast<int64_t>(offset), bytes);
  } else {
    walk(0, extent_, offset, bytes, visit);
  }
}

void Layout::for_each_run(uint64_t offset, uint64_t bytes, const RunVisitor& visit) const {
  walk_array(offset, bytes, std::cref(visit));
}

void Layout::pack(const void* base, uint64_t offset, uint64_t bytes, void* out) const {
  walk_array(offset, bytes,
             [base, to = static_cast<std::byte*>(out)](int64_t at, uint64_t n) mutable {
               copy_run(to, displaced(base, at), n);
               to += n;
             });
}

void Layout::unpack(void* base, uint64_t offset, uint64_t bytes, const void* in) const {
  walk_array(offset, bytes,
             [base, from = static_cast<const std::byte*>(in)](int64_t at, uint64_t n) mutable {
               copy_run(displaced(base, at), from, n);
               from += n;
             });
}

}  // namespace sluice::pmpi
