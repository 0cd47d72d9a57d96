// Device pointers in MPI calls, on the emulated GPU, whose memory faults if the host touches it.
// MPI itself cannot take them here, so these are the calls in which only Sluice sees the buffer.
#include <cstring>

#include "engine/buffers.h"
#include "tests/pmpi/support/job.h"

namespace sluice::test {
namespace {

constexpr int kCount = 90001;

class OnDevice {
 public:
  explicit OnDevice(const Array& values) : memory_(values.bytes.size(), CudaBuffer::Kind::device) {
    copy_buffer(values.bytes, memory_.bytes());
  }

  [[nodiscard]] void* data() const { return memory_.bytes().data(); }

  [[nodiscard]] Array fetched() const {
    Array values = Array::room(Kind::f64, kCount);
    copy_buffer(memory_.bytes(), values.bytes);
    return values;
  }

 private:
  CudaBuffer memory_;
};

TEST(DevicePointers, AreSent) {
  if (rank() == 0) {
    MPI_Send(OnDevice(Array::of(Kind::f64, 1, kCount)).data(), kCount, MPI_DOUBLE, 1, 0,
             MPI_COMM_WORLD);
    expect_compressed("send", 8 * kCount);
  } else {
    Array got = Array::room(Kind::f64, kCount);
    MPI_Recv(got.data(), kCount, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    EXPECT_TRUE(got.holds(1));
  }
}

TEST(DevicePointers, AreBroadcastAndSummed) {
  const OnDevice values(Array::of(Kind::f64, rank(), kCount));
  MPI_Bcast(values.data(), kCount, MPI_DOUBLE, 1, MPI_COMM_WORLD);
  Array both = values.fetched();
  EXPECT_TRUE(both.holds(1));

  MPI_Allreduce(MPI_IN_PLACE, values.data(), kCount, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  for (size_t at = 0; at < both.bytes.size(); at += 8) {
    double value = 0;
    std::memcpy(&value, &both.bytes[at], 8);
    value *= 2;
    std::memcpy(&both.bytes[at], &value, 8);
  }
  EXPECT_EQ(difference(Kind::f64, both.bytes, values.fetched().bytes), "");
  expect_compressed("reduce", 4 * kCount);
}

TEST(DevicePointers, AreWrittenAndRead) {
  const OnDevice written(Array::of(Kind::f64, rank(), kCount));
  const OnDevice read(Array::room(Kind::f64, kCount));
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_WORLD, "device.dat",
                MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, MPI_Offset{8} * kCount * rank(), written.data(), kCount, MPI_DOUBLE,
                        MPI_STATUS_IGNORE);
  MPI_File_sync(file);
  MPI_File_read_at_all(file, MPI_Offset{8} * kCount * (1 - rank()), read.data(), kCount, MPI_DOUBLE,
                       MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  EXPECT_TRUE(read.fetched().holds(1 - rank()));
  expect_compressed("file_write", 8 * kCount);
}

}  // namespace
}  // namespace sluice::test
