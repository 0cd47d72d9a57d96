#include "gpu/nearest.h"

#include <gtest/gtest.h>

namespace sluice::test {
namespace {

std::string sets(const std::string& cpus, const std::string& nodes) {
  return " cpuset='" + cpus + "' complete_cpuset='" + cpus + "' nodeset='" + nodes +
         "' complete_nodeset='" + nodes + "'";
}

// With one CPU, and GPUs on the buses a1 and a2 for socket 0, and b1 and b2 for socket 1.
std::string socket(int index) {
  const std::string bit = "0x" + std::to_string(1 << index);
  const std::string own = " os_index='" + std::to_string(index) + "'" + sets(bit, bit);
  std::string xml = "<object type='Package'" + own + "><object type='NUMANode'" + own +
                    "/><object type='PU'" + own + "/>";
  for (const char* bus : {"1", "2"}) {
    xml += std::string("<object type='PCIDev' pci_busid='0000:") + "ab"[index] + bus +
           ":00.0' pci_type='0302 [10de:2330] [10de:16c1] a1'/>";
  }
  return xml + "</object>";
}

size_t choose(unsigned long cpu_mask, const std::vector<std::string>& bus_ids, size_t turn) {
  std::string xml = "<topology version='2.0'><object type='Machine' os_index='0'" +
                    sets("0x3", "0x3") + ">" + socket(0) + socket(1) + "</object></topology>";
  std::replace(xml.begin(), xml.end(), '\'', '"');
  hwloc_topology_t topology = nullptr;
  hwloc_topology_init(&topology);
  hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  EXPECT_EQ(hwloc_topology_set_xmlbuffer(topology, xml.c_str(), static_cast<int>(xml.size() + 1)),
            0);
  EXPECT_EQ(hwloc_topology_load(topology), 0);
  hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
  hwloc_bitmap_from_ulong(cpus, cpu_mask);
  const size_t chosen = gpu::nearest_gpu(topology, cpus, bus_ids, turn);
  hwloc_bitmap_free(cpus);
  hwloc_topology_destroy(topology);
  return chosen;
}

TEST(NearestGpu, RanksShareTheGpusOfTheirOwnSocket) {
  // CUDA writes the addresses in capitals, and not always in their order.
  const std::vector<std::string> gpus{"0000:B1:00.0", "0000:A1:00.0", "0000:B2:00.0",
                                      "0000:A2:00.0"};
  EXPECT_EQ(choose(0b01, gpus, 0), 1);
  EXPECT_EQ(choose(0b01, gpus, 1), 3);
  EXPECT_EQ(choose(0b10, gpus, 2), 0);
  EXPECT_EQ(choose(0b10, gpus, 3), 2);
  for (size_t turn = 0; turn < 4; ++turn) EXPECT_EQ(choose(0b11, gpus, turn), turn);
}

TEST(NearestGpu, AFarOrUnknownGpuIsBetterThanNone) {
  EXPECT_EQ(choose(0b01, {"0000:77:00.0", "0000:B1:00.0"}, 0), 1);
  EXPECT_EQ(choose(0b01, {"0000:77:00.0", "0000:78:00.0"}, 3), 1);
}

}  // namespace
}  // namespace sluice::test
