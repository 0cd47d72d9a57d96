// Device pointers in MPI calls, on the emulated GPU or a real one. Their memory faults if the host
// touches it, so a pointer that reaches MPI ends the test. Each suite runs under its own settings.
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "engine/buffers.h"
#include "engine/device.h"
#include "tests/gpu/emulated_gpu.h"
#include "tests/pmpi/support/job.h"

namespace sluice::test {
namespace {

// Starts CUDA before MPI_Init, as a program that is linked to it may. Null on a real GPU.
const EmulatedGpu* const emulated = [] {
  find_device(DeviceKind::cuda);
  return static_cast<EmulatedGpu*>(
      dlsym(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), kEmulatedGpuSymbol));
}();

constexpr int kCount = 10 * kChunkBytes / 8 + 1001;  // two runs of chunks, and an odd end
constexpr size_t kBytes = size_t{8} * kCount;

template <class Value>
class OnDevice {
 public:
  explicit OnDevice(const std::vector<Value>& values)
      : memory_(values.size() * sizeof(Value), CudaBuffer::Kind::device) {
    set(values);
  }

  [[nodiscard]] Value* data() const { return reinterpret_cast<Value*>(memory_.bytes().data()); }
  void set(const std::vector<Value>& values) const {
    copy_buffer(std::as_bytes(std::span(values)), memory_.bytes());
  }

  [[nodiscard]] std::vector<Value> get() const {
    std::vector<Value> values(memory_.bytes().size() / sizeof(Value));
    copy_buffer(memory_.bytes(), std::as_writable_bytes(std::span(values)));
    return values;
  }

 private:
  CudaBuffer memory_;
};

using Doubles = std::vector<double>;

Doubles wave(int seed, int count = kCount) {
  Doubles values(count);
  for (int i = 0; i < count; ++i) values[i] = seed + std::sin(i * 1e-3 + seed);
  return values;
}

testing::AssertionResult near(std::span<const double> got, const Doubles& wanted,
                              double bound = 1e-3) {
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (std::abs(got[i] - wanted[i]) <= bound) continue;
    return testing::AssertionFailure()
           << "value " << i << " is " << got[i] << ", not " << wanted[i];
  }
  return testing::AssertionSuccess();
}

int other() { return 1 - rank(); }

// Does `work`, and has `check` judge what the GPU did for it. Only the emulated one counts that.
template <class Work, class Check>
void check_use(const Work& work, const Check& check) {
  const EmulatedGpu before = emulated != nullptr ? *emulated : EmulatedGpu{};
  work();
  if (emulated == nullptr) return;
  check(EmulatedGpu{.allocations = emulated->allocations - before.allocations,
                    .launches = emulated->launches - before.launches,
                    .bus_bytes = emulated->bus_bytes - before.bus_bytes});
}

// The wave's frames are about a twentieth of its size; one chunk more would be a tenth.
void expect_only_frames_cross(const std::function<void()>& work) {
  check_use(work, [](const EmulatedGpu& use) {
    EXPECT_GT(use.bus_bytes, 0);
    EXPECT_LT(use.bus_bytes, kBytes / 10);
    EXPECT_GT(use.launches, 0);
    EXPECT_LE(use.launches, 8);
  });
}

// From rank 0 to rank 1.
void pass(double* values, int count = kCount, MPI_Datatype type = MPI_DOUBLE) {
  MPI_Status status{};
  if (rank() == 0) {
    MPI_Send(values, count, type, 1, 0, MPI_COMM_WORLD);
  } else {
    MPI_Recv(values, count, type, 0, 0, MPI_COMM_WORLD, &status);
    EXPECT_EQ(count_in(status, type), count);
  }
}

MPI_File open_file(const std::string& kind) {
  int job = getpid();
  MPI_Bcast(&job, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_WORLD, (kind + "-" + std::to_string(job) + ".dat").c_str(),
                MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
  return file;
}

TEST(Coded, MessagesCrossTheBusAsFrames) {
  const OnDevice values(wave(rank()));
  expect_only_frames_cross([&] { pass(values.data()); });
  EXPECT_TRUE(near(values.get(), wave(0)));
  check_use([&] { pass(values.data()); }, [](const auto& use) { EXPECT_EQ(use.allocations, 0); });
  expect_compressed("send", kBytes);
  expect_coded_on("cuda", kBytes);
}

TEST(Coded, MessagesGoBetweenHostAndDevice) {
  Doubles host = wave(7);
  const OnDevice device(wave(5));
  pass(rank() == 0 ? device.data() : host.data());
  pass(rank() == 0 ? host.data() : device.data());
  if (rank() == 0) return;
  EXPECT_TRUE(near(host, wave(5)));
  EXPECT_TRUE(near(device.get(), wave(7)));
}

TEST(Coded, GapsInADatatypeStayAsTheyWere) {
  constexpr int kRows = 40;
  MPI_Datatype rows = MPI_DATATYPE_NULL;
  MPI_Type_vector(kRows, 1000, 1500, MPI_DOUBLE, &rows);
  MPI_Type_commit(&rows);
  const OnDevice values(wave(rank(), kRows * 1500));
  pass(values.data(), 1, rows);
  MPI_Type_free(&rows);
  Doubles wanted = wave(rank(), kRows * 1500);
  const Doubles sent = wave(0, kRows * 1500);
  for (size_t i = 0; i < sent.size(); ++i) wanted[i] = i % 1500 < 1000 ? sent[i] : wanted[i];
  EXPECT_TRUE(near(values.get(), wanted));
}

TEST(Coded, CollectivesCrossTheBusAsFrames) {
  const OnDevice values(wave(rank()));
  expect_only_frames_cross(
      [&] { MPI_Bcast(values.data(), kCount, MPI_DOUBLE, 1, MPI_COMM_WORLD); });
  EXPECT_TRUE(near(values.get(), wave(1)));

  values.set(wave(rank()));
  const OnDevice all(Doubles(size_t{2} * kCount));
  expect_only_frames_cross([&] {
    MPI_Gather(values.data(), kCount, MPI_DOUBLE, all.data(), kCount, MPI_DOUBLE, 0,
               MPI_COMM_WORLD);
  });
  const std::array counts{kCount, kCount};
  const std::array swapped{kCount, 0};
  expect_only_frames_cross([&] {
    MPI_Scatterv(all.data(), counts.data(), swapped.data(), MPI_DOUBLE, values.data(), kCount,
                 MPI_DOUBLE, 0, MPI_COMM_WORLD);
  });
  EXPECT_TRUE(near(values.get(), wave(other())));
  expect_coded_on("cuda", rank() == 0 ? 3 * kBytes : 0);
}

TEST(Coded, SumsKeepTheirBound) {
  constexpr int kShort = 40001;
  const OnDevice values(wave(rank(), kShort));
  MPI_Allreduce(MPI_IN_PLACE, values.data(), kShort, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  Doubles sums = wave(0, kShort);
  std::ranges::transform(sums, wave(1, kShort), sums.begin(), std::plus());
  EXPECT_TRUE(near(values.get(), sums));
  expect_compressed("reduce", size_t{4} * kShort);
}

TEST(Coded, FilesCrossTheBusAsFrames) {
  const OnDevice values(wave(rank()));
  MPI_File file = open_file("coded");
  expect_only_frames_cross([&] {
    MPI_File_write_at_all(file, MPI_Offset{kBytes} * rank(), values.data(), kCount, MPI_DOUBLE,
                          MPI_STATUS_IGNORE);
  });
  MPI_File_sync(file);
  expect_only_frames_cross([&] {
    MPI_File_read_at_all(file, MPI_Offset{kBytes} * other(), values.data(), kCount, MPI_DOUBLE,
                         MPI_STATUS_IGNORE);
  });
  EXPECT_TRUE(near(values.get(), wave(other())));

  // From inside a frame, over a hole.
  MPI_File_set_size(file, 3 * kBytes);
  MPI_File_read_at(file, kBytes + 80, values.data(), kCount, MPI_DOUBLE, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  Doubles shifted = wave(1);
  shifted.erase(shifted.begin(), shifted.begin() + 10);
  shifted.resize(kCount);
  EXPECT_TRUE(near(values.get(), shifted));
  expect_compressed("file_write", kBytes);
  expect_coded_on("cuda", 2 * kBytes);
}

TEST(Offloaded, LongHostBuffersShareLaunches) {
  Doubles values = wave(rank());
  check_use([&] { pass(values.data()); },
            [](const EmulatedGpu& use) {
              EXPECT_GT(use.bus_bytes, kBytes);
              EXPECT_LE(use.launches, 8);
            });
  EXPECT_TRUE(near(values, wave(0)));
  expect_coded_on("cuda", rank() == 0 ? kBytes : 0);
}

TEST(Chosen, WithinAHostOnlyLongDeviceBuffersAreCoded) {
  constexpr int kLong = 1 << 20;
  Doubles host(kLong, rank());
  const auto no_launch = [](const EmulatedGpu& use) { EXPECT_EQ(use.launches, 0); };
  check_use([&] { pass(host.data(), kLong); }, no_launch);
  const OnDevice device(Doubles(kLong, rank()));
  check_use([&] { pass(device.data(), kLong / 16); }, no_launch);
  check_use([&] { pass(device.data(), kLong); },
            [](const EmulatedGpu& use) { EXPECT_LT(use.bus_bytes, size_t{kLong}); });
  EXPECT_EQ(device.get(), host);
  expect_coded_on("cuda", size_t{4} * kLong);
  expect_skipped("same host", size_t{4} * kLong);
}

using Ints = std::vector<int>;
constexpr int kFew = 6;

Ints ints_of(int owner, int count = kFew) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 100 * (owner + 1));
  return values;
}

// Runs `call(out, in)` on the host and on the device, which must end the same.
void expect_as_on_host(const char* what, const std::function<void(int*, int*)>& call,
                       int count = 4 * kFew) {
  Ints out = ints_of(rank(), count);
  Ints in = ints_of(rank() + 5, count);
  const OnDevice device_out(out);
  const OnDevice device_in(in);
  call(out.data(), in.data());
  call(device_out.data(), device_in.data());
  EXPECT_EQ(device_out.get(), out) << what;
  EXPECT_EQ(device_in.get(), in) << what;
}

#define AS_ON_HOST(...)           \
  expect_as_on_host(#__VA_ARGS__, \
                    [&]([[maybe_unused]] int* out, [[maybe_unused]] int* in) { __VA_ARGS__; })

TEST(Staged, SendsOfEveryMode) {
  std::vector<char> space(4096);
  MPI_Buffer_attach(space.data(), static_cast<int>(space.size()));
  for (const auto send : {MPI_Send, MPI_Ssend, MPI_Bsend}) {
    AS_ON_HOST(MPI_Request request = MPI_REQUEST_NULL; MPI_Status status{};
               MPI_Irecv(in, 2 * kFew, MPI_INT, other(), 0, MPI_COMM_WORLD, &request);
               send(out, kFew, MPI_INT, other(), 0, MPI_COMM_WORLD); MPI_Wait(&request, &status);
               EXPECT_EQ(count_in(status, MPI_INT), kFew));
  }
  for (const auto send : {MPI_Isend, MPI_Issend, MPI_Ibsend}) {
    AS_ON_HOST(MPI_Request request = MPI_REQUEST_NULL; MPI_Message message = MPI_MESSAGE_NULL;
               send(out, kFew, MPI_INT, other(), 0, MPI_COMM_WORLD, &request);
               MPI_Mprobe(other(), 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
               MPI_Mrecv(in, kFew, MPI_INT, &message, MPI_STATUS_IGNORE);
               MPI_Wait(&request, MPI_STATUS_IGNORE));
  }
  for (const auto init : {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init}) {
    const OnDevice out(ints_of(0));
    const OnDevice in(ints_of(0));
    std::array<MPI_Request, 2> requests{};
    MPI_Recv_init(in.data(), kFew, MPI_INT, other(), 0, MPI_COMM_WORLD, requests.data());
    init(out.data(), kFew, MPI_INT, other(), 0, MPI_COMM_WORLD, &requests[1]);
    for (const int round : {10, 20}) {
      out.set(ints_of(round + rank()));
      MPI_Startall(2, requests.data());
      MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
      EXPECT_EQ(in.get(), ints_of(round + other()));
    }
    for (MPI_Request& request : requests) MPI_Request_free(&request);
  }
  void* detached = nullptr;
  int size = 0;
  MPI_Buffer_detach(static_cast<void*>(&detached), &size);
}

TEST(Staged, Exchanges) {
  for (const int count : {kFew, 20000}) {
    expect_as_on_host(
        "exchanges",
        [&](int* out, int* in) {
          MPI_Sendrecv(out, count, MPI_INT, other(), 0, in, count, MPI_INT, other(), 0,
                       MPI_COMM_WORLD, MPI_STATUS_IGNORE);
          MPI_Sendrecv_replace(out, count, MPI_INT, other(), 0, other(), 0, MPI_COMM_WORLD,
                               MPI_STATUS_IGNORE);
        },
        count);
  }
}

TEST(Staged, ACancelledReceiveWritesNothing) {
  AS_ON_HOST(MPI_Request request = MPI_REQUEST_NULL;
             MPI_Irecv(in, kFew, MPI_INT, other(), 9, MPI_COMM_WORLD, &request);
             MPI_Cancel(&request); MPI_Wait(&request, MPI_STATUS_IGNORE));
}

TEST(Staged, Collectives) {
  MPI_Comm all = MPI_COMM_WORLD;
  const Ints sizes{2, 3};
  const Ints pairs{2, 2};
  const Ints gaps{9, 4};
  const Ints bytes{36, 16};
  const std::array<MPI_Datatype, 2> types{MPI_INT, MPI_INT};
  const int mine = sizes[rank()];
  AS_ON_HOST(MPI_Bcast(in, kFew, MPI_INT, 1, all));
  AS_ON_HOST(MPI_Gather(out, kFew, MPI_INT, in, kFew, MPI_INT, 1, all));
  AS_ON_HOST(MPI_Gather(rank() == 0 ? MPI_IN_PLACE : out, 2, MPI_INT, in, 2, MPI_INT, 0, all));
  AS_ON_HOST(MPI_Gatherv(out, mine, MPI_INT, in, sizes.data(), gaps.data(), MPI_INT, 0, all));
  AS_ON_HOST(MPI_Scatter(out, 2, MPI_INT, rank() == 0 ? MPI_IN_PLACE : in, 2, MPI_INT, 0, all));
  AS_ON_HOST(MPI_Scatterv(out, sizes.data(), gaps.data(), MPI_INT, in, mine, MPI_INT, 1, all));
  AS_ON_HOST(MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, kFew, MPI_INT, all));
  AS_ON_HOST(MPI_Allgatherv(out, mine, MPI_INT, in, sizes.data(), gaps.data(), MPI_INT, all));
  AS_ON_HOST(MPI_Alltoall(out, kFew, MPI_INT, in, kFew, MPI_INT, all));
  AS_ON_HOST(MPI_Alltoallv(out, pairs.data(), gaps.data(), MPI_INT, in, pairs.data(), gaps.data(),
                           MPI_INT, all));
  AS_ON_HOST(MPI_Alltoallw(out, pairs.data(), bytes.data(), types.data(), in, pairs.data(),
                           bytes.data(), types.data(), all));
  AS_ON_HOST(MPI_Reduce(out, in, kFew, MPI_INT, MPI_SUM, 1, all));
  AS_ON_HOST(MPI_Allreduce(MPI_IN_PLACE, in, kFew, MPI_INT, MPI_MAX, all));
  AS_ON_HOST(MPI_Reduce_scatter(out, in, sizes.data(), MPI_INT, MPI_SUM, all));
  AS_ON_HOST(MPI_Reduce_scatter_block(out, in, kFew, MPI_INT, MPI_SUM, all));
  AS_ON_HOST(MPI_Scan(out, in, kFew, MPI_INT, MPI_SUM, all));
  AS_ON_HOST(MPI_Exscan(out, in, kFew, MPI_INT, MPI_SUM, all));

  MPI_Request request = MPI_REQUEST_NULL;
  const auto wait = [&] { MPI_Wait(&request, MPI_STATUS_IGNORE); };
  AS_ON_HOST(MPI_Ibcast(in, kFew, MPI_INT, 0, all, &request); wait());
  AS_ON_HOST(MPI_Iallreduce(out, in, kFew, MPI_INT, MPI_SUM, all, &request); wait());
  AS_ON_HOST(MPI_Iallgather(out, kFew, MPI_INT, in, kFew, MPI_INT, all, &request); wait());
  AS_ON_HOST(
      MPI_Igatherv(out, mine, MPI_INT, in, sizes.data(), gaps.data(), MPI_INT, 0, all, &request);
      wait());

  MPI_Comm between = MPI_COMM_NULL;
  MPI_Intercomm_create(MPI_COMM_SELF, 0, all, other(), 0, &between);
  const int root = rank() == 0 ? MPI_ROOT : 0;
  AS_ON_HOST(MPI_Bcast(in, kFew, MPI_INT, root, between));
  AS_ON_HOST(MPI_Gather(out, kFew, MPI_INT, in, kFew, MPI_INT, root, between));
  AS_ON_HOST(MPI_Reduce(out, in, kFew, MPI_INT, MPI_SUM, root, between));
  MPI_Comm_free(&between);
}

TEST(Staged, PlainFiles) {
  MPI_File file = open_file("plain");
  const OnDevice values(ints_of(rank()));
  constexpr MPI_Offset kPart = kFew * sizeof(int);
  const MPI_Offset mine = kPart * rank();
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_File_write_at(file, mine, values.data(), 2, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_iwrite_at(file, mine + 8, values.data() + 2, 2, MPI_INT, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_write_at_all_begin(file, mine + 16, values.data() + 4, 2, MPI_INT);
  MPI_File_write_at_all_end(file, values.data() + 4, MPI_STATUS_IGNORE);
  MPI_File_sync(file);
  MPI_Barrier(MPI_COMM_WORLD);
  Ints written(kFew);
  MPI_File_read_at(file, kPart * other(), written.data(), kFew, MPI_INT, MPI_STATUS_IGNORE);
  EXPECT_EQ(written, ints_of(other()));

  AS_ON_HOST(MPI_File_read_at(file, mine, in, kFew, MPI_INT, MPI_STATUS_IGNORE));
  AS_ON_HOST(MPI_File_iread_at(file, mine, in, kFew, MPI_INT, &request);
             MPI_Wait(&request, MPI_STATUS_IGNORE));
  AS_ON_HOST(MPI_File_read_at_all_begin(file, mine, in, kFew, MPI_INT);
             MPI_File_read_at_all_end(file, in, MPI_STATUS_IGNORE));
  MPI_File_close(&file);
}

}  // namespace
}  // namespace sluice::test
