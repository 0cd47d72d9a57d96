// On the machine of two-packages.xml: core N has the CPUs 2N and 2N + 1. Package 0 has cores 0 to 2
// and the card eth0, and package 1 has cores 3 to 5 and the RDMA card mlx5_0. Core 6, beside
// them, is outside the cgroup.
#include "transports/spare_cores.h"

#include <gtest/gtest.h>

#include <thread>

namespace sluice::test {
namespace {

RankPlace on(int first_cpu, int last_cpu, std::string_view card = "", int threads = 0) {
  RankPlace place{.binding = {}, .threads = threads};
  for (int cpu = first_cpu; cpu <= last_cpu; ++cpu) place.binding.set(cpu);
  card.copy(place.card.data(), card.size());
  return place;
}

std::string listed(const std::vector<Cpus>& chosen) {
  std::string text;
  for (const Cpus& cpus : chosen) text += "[" + cpu_list(cpus) + "]";
  return text;
}

std::string choose(const std::vector<RankPlace>& ranks) {
  setenv("HWLOC_XMLFILE", MACHINE_XML, 1);
  std::string text = listed(choose_spare_cores(ranks));
  unsetenv("HWLOC_XMLFILE");
  return text;
}

TEST(SpareCores, LieOutsideTheBindingsAndNearTheCard) {
  EXPECT_EQ(choose({on(0, 1), on(2, 3)}), "[6-7][8-9]");
  EXPECT_EQ(choose({on(0, 1, "eth0"), on(2, 3, "eth0")}), "[4-5][6-7]");
  EXPECT_EQ(choose({on(6, 7, "lo,eth0:1")}), "[0-1]");
  EXPECT_EQ(choose({on(6, 7, "eth")}), "[8-9]");
}

TEST(SpareCores, AreSharedOnlyWhenTooFew) {
  EXPECT_EQ(choose({on(0, 1), on(2, 3), on(4, 5), on(6, 7)}), "[8-9][10-11][8-9][10-11]");
}

TEST(SpareCores, AreNeverAHardwareThreadOfARanksCore) {
  EXPECT_EQ(choose({on(0, 0), on(2, 2), on(4, 4), on(6, 6), on(8, 8), on(10, 10)}), "[][][][][][]");
}

TEST(SpareCores, LeaveARankTheCoresOfItsThreads) {
  EXPECT_EQ(choose({on(0, 5), on(6, 11)}), "[][]");
  EXPECT_EQ(choose({on(0, 5, "eth0", 2), on(6, 11, "ib0", 2)}), "[0-5][6-11]");
  EXPECT_EQ(choose({on(0, 11, "", 3), on(0, 11, "", 3)}), "[][]");
}

TEST(SpareCores, AreCountedAmongRanksThatMove) {
  EXPECT_EQ(choose({on(0, 11)}), "[6-11]");
  EXPECT_EQ(choose(std::vector(5, on(0, 11, "eth0"))), "[0-5][0-5][0-5][0-5][0-5]");
  EXPECT_EQ(choose(std::vector(6, on(0, 11))), "[][][][][][]");
}

TEST(SpareCores, StayWithinTheJobsLimits) {
  EXPECT_EQ(choose({on(0, 3), on(0, 3)}), "[][]");
  EXPECT_EQ(choose({on(0, 5), on(0, 5)}), "[0-5][0-5]");
}

TEST(SpareCores, NeedNoCardAndNoCores) {
  setenv("HWLOC_SYNTHETIC", "pack:2 pu:2", 1);
  EXPECT_EQ(listed(choose_spare_cores(std::vector{on(2, 2), on(0, 0)})), "[3][1]");
  unsetenv("HWLOC_SYNTHETIC");
}

TEST(SpareCores, AThreadCanBeBoundToOne) {
  const Cpus before = cpus_of_this_thread();
  const Cpus core = Topology(/*with_cards=*/false).cores.back().cpus;
  std::thread([&] {
    EXPECT_FALSE(bind_this_thread({}));
    EXPECT_TRUE(bind_this_thread(core));
    EXPECT_EQ(cpu_list(cpus_of_this_thread()), cpu_list(core));
  }).join();
  EXPECT_EQ(cpu_list(cpus_of_this_thread()), cpu_list(before));
}

}  // namespace
}  // namespace sluice::test
