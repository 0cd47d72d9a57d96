// Two ranks whose messages and file an FPGA codes, in simulation.
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "tests/pmpi/support/job.h"

namespace sluice::test {
namespace {

constexpr int kCount = 4500;
constexpr uint64_t kBytes = 4 * kCount;

void expect_on_fpga(std::string_view family) {
  expect_compressed(family, kBytes);
  expect_coded_on(std::getenv("SLUICE_DEVICE"), kBytes);
}

TEST(OnFpga, Send) {
  Array array = rank() == 0 ? Array::of(Kind::f32, 1, kCount) : Array::room(Kind::f32, kCount);
  if (rank() == 0) {
    MPI_Send(array.data(), kCount, MPI_FLOAT, 1, 0, MPI_COMM_WORLD);
    expect_on_fpga("send");
  } else {
    MPI_Recv(array.data(), kCount, MPI_FLOAT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  EXPECT_TRUE(array.holds(1));
}

TEST(OnFpga, GatherAndScatterv) {
  Array mine = Array::of(Kind::f32, rank(), kCount);
  Array all = Array::room(Kind::f32, 2 * kCount);
  MPI_Gather(mine.data(), kCount, MPI_FLOAT, all.data(), kCount, MPI_FLOAT, 1, MPI_COMM_WORLD);
  const std::array counts{kCount, kCount};
  const std::array swapped{kCount, 0};
  MPI_Scatterv(all.data(), counts.data(), swapped.data(), MPI_FLOAT, mine.data(), kCount, MPI_FLOAT,
               1, MPI_COMM_WORLD);
  EXPECT_TRUE(mine.holds(1 - rank()));
  expect_on_fpga(rank() == 0 ? "gather" : "scatter");
}

TEST(OnFpga, WriteAndRead) {
  int job = getpid();
  MPI_Bcast(&job, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_WORLD, ("fpga-" + std::to_string(job) + ".dat").c_str(),
                MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
  Array array = rank() == 0 ? Array::of(Kind::f32, 2, kCount) : Array::room(Kind::f32, kCount);
  if (rank() == 0) MPI_File_write(file, array.data(), kCount, MPI_FLOAT, MPI_STATUS_IGNORE);
  MPI_File_sync(file);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_sync(file);
  if (rank() == 1) MPI_File_read(file, array.data(), kCount, MPI_FLOAT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  EXPECT_TRUE(array.holds(2));
  if (rank() == 0 || option("decodes", 0) != 0) {
    expect_on_fpga(rank() == 0 ? "file_write" : "file_read");
  }
}

}  // namespace
}  // namespace sluice::test
