#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "io/extent.h"

namespace sluice::io {

// Which extents make up each range of the logical file. They may be added in any order, and more
// than once.
class Index {
 public:
  void add(const Extent& extent);

  // Quicker for many, since it goes through the file in order.
  void add_all(const std::vector<Extent>& extents);

  // Forgets every byte from `size` on.
  void cut(uint64_t size);

  // Appends the extents that may hold bytes of `range`.
  void find(const Run& range, std::vector<Extent>& found) const;

  // Whether single runs hold every byte of `range`.
  [[nodiscard]] bool covers(const Run& range) const;

  // The first byte from `offset` on that was written, or UINT64_MAX.
  [[nodiscard]] uint64_t next_data(uint64_t offset) const;

  // Oldest first.
  [[nodiscard]] std::vector<Extent> all() const;

 private:
  using Solids = std::map<uint64_t, Extent>;

  void add_solid(const Extent& extent);
  void add_strided(const Extent& extent);
  void split_solid_at(uint64_t offset);
  [[nodiscard]] Solids::const_iterator first_solid_past(uint64_t offset) const;

  // Single runs never overlap: what a newer one hides is dropped.
  Solids solids_;
  // Strided extents stay whole, or a fine-grained view would cost memory for every run. Grouping
  // them by the bit width of their span bounds how far back a search has to look.
  std::map<int, std::multimap<uint64_t, Extent>> strided_;
};

}  // namespace sluice::io
