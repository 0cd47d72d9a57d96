// The plugins, loaded as the engine loads them: the simulator, and XRT on the simulated card.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <thread>

#include "config/error.h"
#include "engine/fpga/card.h"
#include "engine/fpga/plan.h"
#include "engine/header.h"
#include "engine/pack/codec.h"
#include "engine/pipeline.h"
#include "fpga/host/layout.h"
#include "fpga/sim/board.h"
#include "tests/engine/fields.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

#ifdef SLUICE_TEST_XRT
constexpr std::string_view kXrt = SLUICE_TEST_XRT;
#else
constexpr std::string_view kXrt;
#endif

std::unique_ptr<FpgaCard> open(const std::string& plugin, const FpgaOptions& options) {
  void* library = dlopen((SLUICE_PLUGINS "/" + plugin).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  const auto entry = reinterpret_cast<FpgaEntry*>(dlsym(library, kFpgaEntry));
  return std::unique_ptr<FpgaCard>(entry(options));
}

std::unique_ptr<FpgaCard> open_xrt(const std::string& xclbin,
                                   std::chrono::milliseconds timeout = 120s) {
  setenv("XILINX_XRT", std::string(kXrt).c_str(), 1);
  return open("libsluice-fpga.so", {xclbin, timeout});
}

std::string xclbin_for(const std::string& platform) {
  return std::string(kXrt) + "/" + platform + ".xclbin";
}

template <class Work>
void expect_error(Cause cause, std::string_view words, const Work& work) {
  try {
    (void)work();
    ADD_FAILURE() << "no error about " << words;
  } catch (const Error& error) {
    EXPECT_EQ(error.cause(), cause);
    EXPECT_NE(std::string_view(error.what()).find(words), std::string_view::npos) << error.what();
  }
}

// A chunk with one escape, and what the CPU makes of it.
struct Sample {
  explicit Sample(size_t count) : values(terrain<float>(count, count)) {
    values[count / 2] = 1e30F;
    const pack::Plan choices{{pack::Mapping::grid32, {1, 0}, -3}};
    plan = fpga::plan_for_pack(Type::f32, choices, chunk().size());
    frame.resize(frame_capacity(chunk().size()));
    const pack::Packed packed =
        pack::encode(choices, chunk(), MutableBytes(frame).subspan(kFrameHeaderBytes));
    Header header{{Type::f32, Codec::pack, false, chunk().size(), 0, plan.bound}, false, choices};
    seal_frame(header, packed.bytes, frame);
    frame.resize(header.frame_bytes);
    listed = packed.listed;
    decoded.resize(chunk().size());
    decode_frame(frame, decoded);
  }

  [[nodiscard]] Bytes chunk() const { return std::as_bytes(std::span(values)); }
  [[nodiscard]] FpgaJob encoding() const { return {std::as_bytes(std::span(&plan, 1)), chunk()}; }
  [[nodiscard]] FpgaJob decoding() const { return {{}, frame}; }

  std::vector<float> values;
  fpga::Plan plan;
  Buffer frame;
  Buffer decoded;
  size_t listed = 0;
};

bool gives(const FpgaResult& result, Bytes output) {
  return !result.refused && std::ranges::equal(result.output, output);
}

// Both runs are under way at once, and are finished in the other order.
void code_both_ways(FpgaCard& card, const std::vector<size_t>& counts) {
  const std::vector<Sample> samples(counts.begin(), counts.end());
  std::vector<FpgaJob> chunks;
  std::vector<FpgaJob> frames;
  for (const Sample& sample : samples) {
    chunks.push_back(sample.encoding());
    frames.push_back(sample.decoding());
  }
  const auto encoding = card.start(chunks);
  const auto decoding = card.start(frames);
  const FpgaResults decoded = decoding->finish();
  const FpgaResults encoded = encoding->finish();
  ASSERT_EQ(encoded.jobs.size(), samples.size());
  ASSERT_EQ(decoded.jobs.size(), samples.size());
  for (size_t i = 0; i < samples.size(); ++i) {
    EXPECT_LT(encoded.jobs[i].output.size(), samples[i].chunk().size()) << counts[i];
    EXPECT_TRUE(gives(encoded.jobs[i], samples[i].frame)) << counts[i];
    EXPECT_EQ(encoded.jobs[i].listed, samples[i].listed) << counts[i];
    EXPECT_TRUE(gives(decoded.jobs[i], samples[i].decoded)) << counts[i];
  }
}

TEST(FpgaSimulator, CodesRunsAsTheCpuDoes) {
  const auto card = open("libsluice-fpga-sim.so", {});
  code_both_ways(*card, {3000, 257, 1024});
  code_both_ways(*card, std::vector<size_t>(kFpgaRunJobs, 100));
}

TEST(FpgaSimulator, CountsTheCyclesOfEachRun) {
  const auto card = open("libsluice-fpga-sim.so", {});
  const Sample sample(1024);
  const uint64_t cycles = card->start({{sample.encoding()}})->finish().cycles;
  EXPECT_GT(cycles, sample.chunk().size() / 64);
  EXPECT_LT(cycles, 1300U);
  EXPECT_EQ(card->start({{sample.encoding()}})->finish().cycles, cycles);
}

TEST(FpgaSimulator, RefusesAFrameAndReadsTheNext) {
  const auto card = open("libsluice-fpga-sim.so", {});
  const Sample sample(2000);
  const FpgaJob cut{{}, Bytes(sample.frame).first(sample.frame.size() / 2)};
  const auto run = card->start({{cut, sample.decoding()}});
  const FpgaResults results = run->finish();
  EXPECT_TRUE(results.jobs[0].refused);
  EXPECT_TRUE(results.jobs[0].output.empty());
  EXPECT_TRUE(gives(results.jobs[1], sample.decoded));
}

TEST(FpgaSimulator, RefusesUnsoundJobsAndGoesOn) {
  const auto card = open("libsluice-fpga-sim.so", {});
  const Sample sample(100);
  const Buffer too_long(2 * kChunkBytes);
  for (const std::vector<FpgaJob>& jobs : {std::vector<FpgaJob>{},
                                           std::vector(kFpgaRunJobs + 1, sample.encoding()),
                                           {sample.encoding(), sample.decoding()},
                                           {{sample.encoding().plan, sample.chunk().first(64)}},
                                           {{{}, too_long}}}) {
    expect_error(Cause::bad_input, "a run of the FPGA", [&] { return card->start(jobs); });
  }
  code_both_ways(*card, {100});
}

TEST(FpgaKernel, WritesNothingPastItsRoomAndRunsAgain) {
  using fpga::kBeatBytes;
  const Sample sample(3000);
  const auto beats = static_cast<uint32_t>((sample.frame.size() + kBeatBytes - 1) / kBeatBytes);
  Buffer source((1 + beats) * kBeatBytes);
  std::memcpy(source.data(), &beats, sizeof beats);
  std::ranges::copy(sample.frame, &source[kBeatBytes]);
  Buffer target(256 * kBeatBytes, std::byte{0x55});
  fpga::Board board;
  const uint64_t from = board.memory().attach(source);
  const uint64_t to = board.memory().attach(target);
  const auto faults_with = [&](uint32_t room) {
    board.start(from, to,
                {.source_beats = 1 + beats, .target_beats = room, .jobs = 1, .decode = 1});
    EXPECT_TRUE(board.advance(10000));
    fpga::Status status;
    std::memcpy(static_cast<void*>(&status), target.data(), sizeof status);
    return status.faults;
  };
  EXPECT_EQ(faults_with(10), fpga::Status::kOverflow);
  const Bytes beyond = Bytes(target).subspan(11 * kBeatBytes);
  EXPECT_EQ(std::ranges::count(beyond, std::byte{0x55}), std::ssize(beyond));
  EXPECT_EQ(faults_with(255), 0U);
  EXPECT_TRUE(
      std::ranges::equal(Bytes(target).subspan(kBeatBytes, sample.decoded.size()), sample.decoded));
}

class FpgaXrt : public testing::Test {
  void SetUp() override {
    if (kXrt.empty()) GTEST_SKIP() << "the simulated card needs XRT 2.13 with libxrt_swemu.a";
  }
};

TEST_F(FpgaXrt, CodesAsTheCpuDoesWhileMemoryStalls) {
  const auto card = open_xrt(xclbin_for("stalling"));
  EXPECT_EQ(card->description(), "card 0, stalling");
  code_both_ways(*card, {40000, 257, 1024});  // more than the kernel's queues hold
}

TEST_F(FpgaXrt, ServesThreadsAndDroppedRuns) {
  const auto card = open_xrt(xclbin_for("simulated"));
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (size_t count : {300, 500, 1100}) {
    threads.emplace_back([&card, count] {
      (void)card->start({{Sample(count + 1).encoding()}});
      code_both_ways(*card, {count});
    });
  }
}

TEST_F(FpgaXrt, GivesUpOnACardThatHangs) {
  const auto card = open_xrt(xclbin_for("hanging"), 50ms);
  const Sample sample(100);
  const auto first = card->start({{sample.encoding()}});
  const auto second = card->start({{sample.encoding()}});
  expect_error(Cause::device, "no answer in 50 ms", [&] { return first->finish(); });
  expect_error(Cause::device, "no answer in 50 ms", [&] { return second->finish(); });
  expect_error(Cause::device, "no answer", [&] { return card->start({{sample.encoding()}}); });
}

TEST_F(FpgaXrt, ReportsErrorsOfMemory) {
  const Sample sample(10000);  // more than the kernel's queue holds
  const auto code_on = [&](const std::string& platform) {
    return open_xrt(xclbin_for(platform))->start({{sample.encoding()}})->finish().cycles;
  };
  expect_error(Cause::device, "a read with an error", [&] { return code_on("misreading"); });
  expect_error(Cause::device, "a write with an error", [&] { return code_on("miswriting"); });
}

TEST_F(FpgaXrt, SaysWhatIsWrongWithAnXclbin) {
  namespace fs = std::filesystem;
  const std::string cut = xclbin_for("cut");
  fs::copy_file(xclbin_for("simulated"), cut, fs::copy_options::overwrite_existing);
  fs::resize_file(cut, fs::file_size(cut) - 100);
  expect_error(Cause::device, "is cut short", [&] { return open_xrt(cut); });
  expect_error(Cause::device, "SLUICE_XCLBIN is not set", [] { return open_xrt(""); });
  expect_error(Cause::device, "cannot be read", [] { return open_xrt(xclbin_for("absent")); });
  expect_error(Cause::device, "is not an xclbin", [] { return open_xrt("/proc/self/exe"); });
  expect_error(Cause::device, "no card runs", [] { return open_xrt(xclbin_for("foreign")); });
}

}  // namespace
}  // namespace sluice::test
