#include "pmpi/coll/shapes.h"

#include <algorithm>

namespace sluice::pmpi {
namespace {

using Branch = Tree::Branch;

// How many ranks at the start of `ranks` share a host.
size_t first_host_in(const Team& team, Branch ranks) {
  const int host = team.member(ranks.front()).host;
  return std::ranges::find_if(ranks, [&](int rank) { return team.member(rank).host != host; }) -
         ranks.begin();
}

// The end of the host that holds the middle rank.
size_t middle_between_hosts(const Team& team, Branch ranks) {
  const size_t middle = (ranks.size() - 1) / 2;
  return middle + first_host_in(team, ranks.subspan(middle));
}

// The branches of the first of `ranks`, which heads them all.
std::vector<Branch> branches_of(const Team& team, Branch ranks, Algorithm shape) {
  const Branch rest = ranks.subspan(1);
  std::vector<Branch> branches;
  const auto split = [&](Branch whole, size_t at) {
    if (at > 0) branches.push_back(whole.first(at));
    if (at < whole.size()) branches.push_back(whole.subspan(at));
  };
  const size_t local = shape == Algorithm::leaders ? first_host_in(team, ranks) : ranks.size();
  if (local < ranks.size()) {
    const Branch remote = ranks.subspan(local);
    split(remote, middle_between_hosts(team, remote));
    split(rest.first(local - 1), 0);
  } else {
    split(rest, shape == Algorithm::chain ? 0 : rest.size() / 2);
  }
  return branches;
}

}  // namespace

Tree::Tree(const Team& team, int root, Algorithm shape) : order_(team.by_host()) {
  const int root_host = team.member(root).host;
  const auto host_of = [&](int rank) { return team.member(rank).host; };
  std::rotate(order_.begin(), std::ranges::find(order_, root_host, host_of), order_.end());
  std::iter_swap(order_.begin(), std::ranges::find(order_, root));

  const int* const me = &*std::ranges::find(order_, team.rank());
  Branch ranks = order_;
  if (shape == Algorithm::chain && me != ranks.data()) ranks = ranks.subspan(me - ranks.data() - 1);
  for (branches_ = branches_of(team, ranks, shape); ranks.data() != me;
       branches_ = branches_of(team, ranks, shape)) {
    parent_ = ranks.front();
    ranks = *std::ranges::find_if(
        branches_, [&](Branch branch) { return branch.data() <= me && me <= &branch.back(); });
  }
}

Ring::Ring(const Team& team)
    : order_(team.by_host()),
      place_(static_cast<int>(std::ranges::find(order_, team.rank()) - order_.begin())) {}

}  // namespace sluice::pmpi
