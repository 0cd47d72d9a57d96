// A rank's place in a tree or a ring over its team. The ranks of a host lie next to each other, so
// that few edges cross the network.
#pragma once

#include <span>
#include <vector>

#include "pmpi/coll/team.h"

namespace sluice::pmpi {

class Tree {
 public:
  // A child, and all that hang below it: the child first, then its own branches in order.
  using Branch = std::span<const int>;

  // `shape` is chain, tree or leaders.
  Tree(const Team& team, int root, Algorithm shape);
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;

  [[nodiscard]] bool is_root() const { return parent_ < 0; }
  [[nodiscard]] int parent() const { return parent_; }
  [[nodiscard]] const std::vector<Branch>& branches() const { return branches_; }

 private:
  std::vector<int> order_;
  int parent_ = -1;
  std::vector<Branch> branches_;
};

class Ring {
 public:
  explicit Ring(const Team& team);

  [[nodiscard]] int size() const { return static_cast<int>(order_.size()); }
  [[nodiscard]] int behind(int steps) const {
    return order_[(place_ + size() - steps % size()) % size()];
  }
  [[nodiscard]] int previous() const { return behind(1); }
  [[nodiscard]] int next() const { return behind(size() - 1); }

 private:
  const std::vector<int>& order_;
  int place_;
};

}  // namespace sluice::pmpi
