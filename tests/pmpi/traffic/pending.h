#pragma once

#include <functional>
#include <thread>

#include "tests/pmpi/traffic/plan.h"

namespace sluice::test {

// Requests under way, which it completes with calls chosen at random.
class Pending {
 public:
  using Check = std::function<void(const MPI_Status&)>;

  void add(MPI_Request request, bool persistent, Check check) {
    requests_.push_back(request);
    entries_.push_back({std::move(check), persistent, true});
  }

  // Waits for none, so it is safe at any time.
  void test(Dice& dice) {
    if (!requests_.empty()) call(dice.below(kTests), dice.below(requests_.size()));
  }

  void finish(Dice& dice) {
    const int favourite = dice.below(kCalls);
    while (std::ranges::any_of(entries_, &Entry::active)) {
      call(dice.one_in(4) ? dice.below(kCalls) : favourite, dice.below(requests_.size()));
      std::this_thread::yield();
    }
    expect_all_inactive();
    for (MPI_Request& request : requests_) {
      if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    }
    requests_.clear();
    entries_.clear();
  }

 private:
  struct Entry {
    Check check;
    bool persistent;
    bool active;
  };

  static constexpr int kTests = 5;
  static constexpr int kCalls = 9;

  void call(int which, int one) {
    const int count = static_cast<int>(requests_.size());
    MPI_Request* all = requests_.data();
    std::vector<MPI_Status> statuses(count);
    std::vector<int> indices(count);
    int flag = 1;
    int some = 0;
    switch (which) {
      case 0:
        MPI_Request_get_status(all[one], &flag, statuses.data());
        if (flag != 0 && entries_[one].active) entries_[one].check(statuses[0]);
        return;
      case 1:
      case kTests:
        which == 1 ? MPI_Test(&all[one], &flag, statuses.data())
                   : MPI_Wait(&all[one], statuses.data());
        if (flag != 0 && entries_[one].active) ended(one, statuses[0]);
        return;
      case 2:
      case kTests + 1:
        which == 2 ? MPI_Testany(count, all, &one, &flag, statuses.data())
                   : MPI_Waitany(count, all, &one, statuses.data());
        if (flag != 0 && one != MPI_UNDEFINED) ended(one, statuses[0]);
        if (flag != 0 && one == MPI_UNDEFINED) {
          EXPECT_TRUE(std::ranges::none_of(entries_, &Entry::active));
        }
        return;
      case 3:
      case kTests + 2:
        (which == 3 ? MPI_Testsome : MPI_Waitsome)(count, all, &some, indices.data(),
                                                   statuses.data());
        for (int i = 0; i < some; ++i) ended(indices[i], statuses[i]);
        return;
      default:
        which == 4 ? MPI_Testall(count, all, &flag, statuses.data())
                   : MPI_Waitall(count, all, statuses.data());
        for (int i = 0; flag != 0 && i < count; ++i) {
          if (entries_[i].active) ended(i, statuses[i]);
        }
    }
  }

  void ended(int index, const MPI_Status& status) {
    Entry& entry = entries_[index];
    EXPECT_TRUE(std::exchange(entry.active, false)) << "a request completed twice";
    EXPECT_EQ(requests_[index] != MPI_REQUEST_NULL, entry.persistent);
    entry.check(status);
  }

  void expect_all_inactive() {
    int index = 0;
    MPI_Waitany(static_cast<int>(requests_.size()), requests_.data(), &index, MPI_STATUS_IGNORE);
    EXPECT_EQ(index, MPI_UNDEFINED);
  }

  std::vector<MPI_Request> requests_;
  std::vector<Entry> entries_;
};

}  // namespace sluice::test
