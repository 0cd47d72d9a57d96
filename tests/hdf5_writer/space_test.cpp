#include "hdf5/writer/space.h"

#include <gtest/gtest.h>

namespace sluice::hdf5 {

TEST(Hdf5Space, OverflowFillsTheTightestHoleAndThenTheEnd) {
  std::vector<Region> regions = reserve_regions(std::vector<uint64_t>{100, 0, 100, 100});
  regions[0].used = 40;
  regions[2].used = 75;
  regions[3].used = 10;
  const Overflow overflow = place_overflow(regions, std::vector<uint64_t>{20, 70, 35, 25});
  constexpr uint64_t kAt = kFirstDataByte;
  EXPECT_EQ(overflow.addresses, (std::vector{kAt + 75, kAt + 210, kAt + 40, kAt + 175}));
  EXPECT_EQ(overflow.end, kAt + 280);
}

}  // namespace sluice::hdf5
