#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "config/choices.h"
#include "pmpi/datatype/grid.h"

namespace sluice::pmpi {

// Through integers, since the base may be MPI_BOTTOM, a null pointer.
inline std::byte* displaced(const void* base, int64_t displacement) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>(reinterpret_cast<intptr_t>(base) + displacement);
}

// Where the bytes of a datatype lie, in the order in which they travel. It is as large as the
// calls that built the type, not as the data, and it outlives the type's handle.
class Layout {
 public:
  // `count` copies of `child`, `stride` bytes apart; without a child, one run of `count` bytes.
  struct Block {
    int64_t displacement = 0;
    uint64_t count = 0;
    int64_t stride = 0;
    std::shared_ptr<const Layout> child;
  };

  // What the basic elements are.
  struct Content {
    Type type = Type::bytes;  // floating point only if all of them are of that one type
    int fields = 1;           // 2 for complex numbers
    bool uniform = true;      // all of one size that divides 8
  };

  using RunVisitor = std::function<void(int64_t displacement, uint64_t bytes)>;

  Layout(std::vector<Block> blocks, int64_t extent, Content content, Grid grid = {});

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] int64_t extent() const { return extent_; }
  [[nodiscard]] const Content& content() const { return content_; }
  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }

  // Whether one element is one run, and whether so is any number of them. It begins at start().
  [[nodiscard]] bool is_run() const { return blocks_.size() == 1 && !blocks_[0].child; }
  [[nodiscard]] bool dense() const { return is_run() && extent_ == static_cast<int64_t>(size_); }
  [[nodiscard]] int64_t start() const { return blocks_[0].displacement; }

  // Visits the runs that hold bytes [offset, offset + bytes) of an endless array of this type.
  // Neighbouring runs may come separately.
  void for_each_run(uint64_t offset, uint64_t bytes, const RunVisitor& visit) const;

  // Copies those bytes out of, or into, the array at `base`.
  void pack(const void* base, uint64_t offset, uint64_t bytes, void* out) const;
  void unpack(void* base, uint64_t offset, uint64_t bytes, const void* in) const;

 private:
  template <class Visit>
  void walk(int64_t origin, int64_t stride, uint64_t offset, uint64_t bytes, Visit& visit) const;
  template <class Visit>
  void walk_array(uint64_t offset, uint64_t bytes, Visit visit) const;

  std::vector<Block> blocks_;
  std::vector<uint64_t> ends_;  // bytes up to the end of each block
  uint64_t size_ = 0;
  int64_t extent_;
  Content content_;
  Grid grid_;
};

// The layout of a valid datatype, worked out once and kept with it. Thread-safe.
std::shared_ptr<const Layout> layout_of(MPI_Datatype type);

// Drops the type's own hold on its layout. Thread-safe.
void forget_layout(MPI_Datatype type);

}  // namespace sluice::pmpi
