// The RTL encoder, simulated cycle by cycle, against the CPU.
#include <gtest/gtest.h>

#include <set>

#include "engine/header.h"
#include "engine/huffman/layout.h"
#include "tests/engine/messages.h"
#include "tests/fpga/stream_bench.h"

namespace sluice::test {
namespace {

// More seeds, for a longer hunt: FPGA_TEST_FACTOR=20.
uint64_t times(uint64_t rounds) {
  const char* factor = std::getenv("FPGA_TEST_FACTOR");
  return rounds * (factor == nullptr ? 1 : std::stoull(factor));
}

StreamBench& bench() {
  static StreamBench shared;
  return shared;
}

Stalls any_stalls(Random& random) {
  constexpr std::array<unsigned, 4> kShares{0, 0, 20, 60};
  return {kShares[random() % 4], kShares[random() % 4]};
}

void append(std::vector<ChunkJob>& jobs, const std::vector<ChunkJob>& more) {
  jobs.insert(jobs.end(), more.begin(), more.end());
}

// Returns how many frames are coded, and not stored.
size_t expect_cpus_frames(const std::vector<ChunkJob>& jobs, Stalls stalls = {}) {
  const std::vector<Frame> frames = bench().run(jobs, jobs.size(), stalls);
  size_t coded = 0;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const Frame& expected = jobs[i].expected;
    const fpga::Plan& plan = jobs[i].plan;
    const auto differs = std::ranges::mismatch(frames[i].bytes, expected.bytes).in1;
    EXPECT_TRUE(frames[i].bytes == expected.bytes)
        << "chunk " << i << " of " << plan.raw_bytes << " bytes, mapping " << +plan.mapping << ": "
        << frames[i].bytes.size() << " bytes for " << expected.bytes.size()
        << ", the first wrong one at " << differs - frames[i].bytes.begin();
    EXPECT_FALSE(frames[i].spoilt);
    if (read_frame_header(expected.bytes).stored) continue;
    EXPECT_EQ(frames[i].listed, expected.listed) << "chunk " << i;
    ++coded;
  }
  return coded;
}

std::vector<ChunkJob> random_jobs(Random& random, Codec codec, size_t count) {
  const bool wide = random() % 3 == 0;
  Coding coding{.type = wide ? Type::f64 : Type::f32, .codec = codec};
  if (wide || random() % 5 != 0) coding.mode.rel = std::pow(0.1, 1 + random() % 6);
  if (random() % 2 == 0)
    coding.shape = {1, 4 + random() % 9, random() % 2 == 0 ? 150 : 1 + random() % 40};
  return jobs_for(coding, wide ? bytes_of(random_field<double>(random, count))
                               : bytes_of(random_field<float>(random, count)));
}

// Whether each of a tile's elements is marked: none, all, few, or runs of any length.
std::vector<bool> any_marks(Random& random) {
  const uint64_t starts = 1 + random() % (2U << random() % 10);
  const uint64_t ends = 1 + random() % (1U << random() % 8);
  const bool constant = random() % 5 == 0;
  bool marked = random() % 3 == 0;
  std::vector<bool> marks;
  while (marks.size() < pack::kTile) {
    if (!constant && random() % (marked ? ends : starts) == 0) marked = !marked;
    marks.push_back(marked);
  }
  return marks;
}

// Whole numbers that change at some places, with NaNs that are more or less alike at others.
template <class Real>
Buffer patchwork(Random& random, size_t count) {
  const auto nan = std::bit_cast<BitsOf<Real>>(std::numeric_limits<Real>::quiet_NaN());
  std::vector<Real> values;
  while (values.size() < count) {
    const std::vector<bool> changes = any_marks(random);
    const std::vector<bool> escapes = any_marks(random);
    const uint64_t reach = 2U << random() % 12;
    const uint64_t shift = random() % 4;
    const uint64_t alike = 1 + random() % (1U << random() % 8);
    for (size_t i = 0; i < pack::kTile; ++i) {
      const auto payload = static_cast<BitsOf<Real>>(random() % alike == 0 ? random() % 3 : 0);
      const auto number = static_cast<Real>(changes[i] ? random() % reach << shift : 0);
      values.push_back(escapes[i] ? std::bit_cast<Real>(nan + payload) : number);
    }
  }
  values.resize(count);
  return bytes_of(values);
}

class EachRtlCodec : public testing::TestWithParam<Codec> {};
INSTANTIATE_TEST_SUITE_P(Fpga, EachRtlCodec, testing::ValuesIn(kCodecs), [](const auto& each) {
  return each.param == Codec::pack ? "pack" : "huffman";
});

TEST_P(EachRtlCodec, HardValuesGiveTheCpusFramesUnderStalls) {
  size_t coded = 0;
  for (uint64_t seed = 0; seed < times(8) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    std::vector<ChunkJob> jobs;
    while (jobs.size() < 6) append(jobs, random_jobs(random, GetParam(), 1 + random() % 5000));
    coded += expect_cpus_frames(jobs, any_stalls(random));
  }
  EXPECT_GT(coded, 24);
}

// Each length of a last tile, and each of a last group after a whole tile.
TEST_P(EachRtlCodec, EveryTailLength) {
  Random random(1);
  std::vector<ChunkJob> jobs;
  for (size_t count = 1; count <= pack::kTile + pack::kGroup; ++count) {
    append(jobs, random_jobs(random, GetParam(), count));
  }
  EXPECT_GT(expect_cpus_frames(jobs), 600);
}

TEST_P(EachRtlCodec, AResetInMidStreamLeavesNoTrace) {
  for (uint64_t seed = 0; seed < times(12) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    std::array<std::vector<ChunkJob>, 2> jobs;
    for (auto& each : jobs) {
      while (each.size() < 2) append(each, random_jobs(random, GetParam(), 1500 + random() % 2000));
    }
    bench().interrupt(jobs[0], 1 + random() % 600, any_stalls(random));
    expect_cpus_frames(jobs[1]);
  }
}

TEST_P(EachRtlCodec, WholeChunksFlowAt60BytesACycleAndAShortOneIsQuick) {
  const Coding coding{
      .type = Type::f32, .mode = {.abs = 1.0 / 64}, .codec = GetParam(), .shape = {1, 40, 150}};
  const Buffer message = bytes_of(terrain<float>(2 * kChunkBytes / 4));
  std::vector<ChunkJob> jobs = jobs_for(coding, message);
  Buffer frames;
  for (const ChunkJob& job : jobs) {
    frames.insert(frames.end(), job.expected.bytes.begin(), job.expected.bytes.end());
  }
  ASSERT_EQ(frames, encode(coding, message).frames);
  ASSERT_EQ(expect_cpus_frames(jobs), 2);
  const uint64_t both = bench().cycles();
  jobs.pop_back();
  expect_cpus_frames(jobs);
  EXPECT_LE(both - bench().cycles(), kChunkBytes / 60);

  ASSERT_EQ(expect_cpus_frames(jobs_for(coding, Bytes(message).first(4096))), 1);
  EXPECT_LT(bench().cycles(), 1300);
}

TEST(Fpga, PackWithAnyLagRowAndCoarseTiles) {
  Random random(2);
  std::vector<ChunkJob> jobs;
  for (uint64_t round = 0; round < times(34); ++round) {
    const Buffer chunk = bytes_of(random_field<float>(random, 1 + random() % 4000));
    const size_t row = random() % 3 == 0 ? 0 : pack::kMinRow + random() % (64U << random() % 6);
    pack::Plan plan{
        {pack::Mapping::grid32, {round % 17, row}, static_cast<int>(random() % 12) - 8}};
    plan.exact = random() % 8 == 0;
    plan.coarse_tiles = plan.exact ? 0 : random() % 3;
    jobs.push_back(pack_job(Type::f32, plan, chunk));
  }
  EXPECT_GT(expect_cpus_frames(jobs, {10, 30}), 12);
}

TEST(Fpga, HuffmanTilesOfEveryFormWithUpToTwoEscapeSections) {
  std::set<huffman::Form> forms;
  size_t second_sections = 0;
  for (uint64_t seed = 0; seed < times(6) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const bool wide = seed % 3 == 2;
    const size_t count = 12 * pack::kTile + random() % pack::kTile;
    const std::vector<ChunkJob> jobs = jobs_for(
        {.type = wide ? Type::f64 : Type::f32, .mode = {.abs = 0.5}, .codec = Codec::huffman},
        wide ? patchwork<double>(random, count) : patchwork<float>(random, count));
    ASSERT_EQ(expect_cpus_frames(jobs, any_stalls(random)), 1);
    const huffman::Layout layout =
        huffman::read_layout(static_cast<pack::Mapping>(jobs[0].plan.mapping), jobs[0].chunk.size(),
                             Bytes(jobs[0].expected.bytes).subspan(kFrameHeaderBytes));
    for (const huffman::StreamLayout& stream : layout.streams) forms.insert(stream.form);
    for (size_t i = 1; i < layout.sections.size(); ++i) {
      if (layout.sections[i].tile == layout.sections[i - 1].tile) ++second_sections;
    }
  }
  EXPECT_EQ(forms.size(), 4);
  EXPECT_GT(second_sections, 10);
}

// The first pair names it, unless that lies across a multiple of 64. Five equals get a section.
TEST(Fpga, HuffmanTakesTheCpusCommonEscape) {
  constexpr uint32_t kNan = 0x7fc00000;
  std::vector<uint32_t> words;
  for (const size_t pair : {9, 15, 63}) {
    for (const size_t equals : {4, 5}) {
      std::array<uint32_t, pack::kTile> tile{};
      tile[pair] = tile[pair + 1] = kNan;
      tile[3] = tile[200] = tile[201] = kNan + 1;
      for (size_t i = 2; i < equals; ++i) tile[300 + 2 * i] = kNan;
      for (size_t i = 3; i < equals; ++i) tile[400 + 2 * i] = kNan + 1;
      words.insert(words.end(), tile.begin(), tile.end());
    }
  }
  const std::vector<ChunkJob> jobs =
      jobs_for({.type = Type::f32, .mode = {.abs = 0.5}, .codec = Codec::huffman}, bytes_of(words));
  ASSERT_EQ(expect_cpus_frames(jobs), 1);
  EXPECT_EQ(jobs[0].expected.listed, 3 * (8 + 5));
}

TEST(Fpga, TheCodecsTakeTurnsAndABuiltBookIsReloaded) {
  Random random(3);
  std::vector<ChunkJob> jobs;
  for (const float odd : {37.0F, 600.0F}) {
    std::vector<float> values(30 * pack::kTile);
    for (float& value : values)
      value = odd * static_cast<float>(random() % 3 == 2) + static_cast<float>(random() % 8 == 0);
    const Coding coding{.type = Type::f32, .mode = {.abs = 0.5}, .codec = Codec::huffman};
    append(jobs, jobs_for(coding, bytes_of(values)));
    ASSERT_NE(static_cast<unsigned>(jobs.back().expected.bytes[kFrameHeaderBytes]) &
                  huffman::kCarriedFlag,
              0);
    append(jobs, random_jobs(random, Codec::pack, 700));
  }
  expect_cpus_frames(jobs, {0, 40});
}

// The longest coded frame ends 16 bytes into a beat that a slot does not have.
TEST(Fpga, AWholeChunkThatBarelyShrinksAndOneThatDoesNot) {
  Random random(4);
  std::vector<uint32_t> words(kChunkBytes / 4);
  for (uint32_t& word : words) word = static_cast<uint32_t>(random());
  const pack::Plan plan{{pack::Mapping::ints, {0, 0}}};
  std::vector<ChunkJob> jobs{pack_job(Type::bytes, plan, bytes_of(words))};
  // Each narrower group saves two bytes, once its slice is no longer raw.
  for (size_t group = 0; read_frame_header(jobs.back().expected.bytes).stored; ++group) {
    ASSERT_LT(group, 400);
    for (size_t i = 0; i < pack::kGroup; ++i) words[group * pack::kGroup + i] &= 0x3fffffff;
    jobs.resize(1);
    jobs.push_back(pack_job(Type::bytes, plan, bytes_of(words)));
  }
  ASSERT_EQ(jobs.back().expected.bytes.size(), kChunkBytes + 16);
  EXPECT_EQ(expect_cpus_frames(jobs), 1);
}

TEST(Fpga, APacketOfTheWrongLengthIsMarkedAndAWrongPlanDropped) {
  const Coding coding{.type = Type::f32, .mode = {.abs = 0.125}};
  const ChunkJob good = jobs_for(coding, bytes_of(terrain<float>(500))).at(0);
  std::vector<ChunkJob> jobs(8, good);
  jobs[0].chunk.resize(100);
  jobs[1].chunk.resize(5000);
  jobs[2].plan.raw_bytes = 0;
  jobs[3].plan.raw_bytes = kChunkBytes + 4;
  jobs[4].plan.mapping = static_cast<uint8_t>(pack::Mapping::bits64);
  jobs[5].plan.row = 5;
  jobs[6].plan.codec = 7;
  const std::vector<Frame> frames = bench().run(jobs, 3, {30, 30});
  EXPECT_EQ(bench().refused_plans(), 5);
  EXPECT_TRUE(frames[0].spoilt && frames[1].spoilt);
  EXPECT_FALSE(frames[2].spoilt);
  EXPECT_EQ(frames[2].bytes, good.expected.bytes);
}

TEST_P(EachRtlCodec, TheRateLoopReachesItsSizeWithinTheBoundThatItStates) {
  constexpr size_t kCount = 8 * pack::kTile;
  constexpr uint32_t kTarget = kCount * 4 / 6;
  const Coding coding{.type = Type::f32, .mode = {.abs = 0x1p-16}, .codec = GetParam()};
  std::vector<ChunkJob> jobs;
  for (uint64_t seed = 0; seed < 24; ++seed) {
    append(jobs, jobs_for(coding, bytes_of(terrain<float>(kCount, seed))));
    jobs.back().plan.target_bytes = kTarget;
    jobs.back().plan.restart = seed == 0 ? 1 : 0;
    jobs.back().plan.headroom = 9;
  }
  const std::vector<Frame> frames = bench().run(jobs, jobs.size());
  double total = 0;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const Buffer decoded = decode(frames[i].bytes);
    const double bound = read_frame_header(frames[i].bytes).bound;
    for (size_t at = 0; at < decoded.size(); at += 4) {
      ASSERT_LE(std::abs(load<float>(&decoded[at]) - load<float>(&jobs[i].chunk[at])), bound);
    }
    total += static_cast<double>(frames[i].bytes.size());
  }
  EXPECT_GT(frames[0].bytes.size(), 1.3 * kTarget);
  EXPECT_NEAR(total / static_cast<double>(jobs.size()), kTarget, 0.05 * kTarget);
}

}  // namespace
}  // namespace sluice::test
