// The RTL decoder, simulated, against the CPU's.
#include <gtest/gtest.h>

#include <fstream>

#include "engine/header.h"
#include "engine/pack/codec.h"
#include "tests/engine/messages.h"
#include "tests/fpga/decoder_bench.h"

namespace sluice::test {
namespace {

using pack::Mapping;
using Frames = std::vector<Buffer>;

constexpr std::array kMappings{Mapping::ints, Mapping::bits32, Mapping::grid32, Mapping::grid64};
constexpr std::array<DecoderBench::Stalls, 4> kStalls{{{0, 0}, {30, 30}, {90, 0}, {0, 60}}};

Buffer stored_frame(const Buffer& chunk) {
  Buffer frame(frame_capacity(chunk.size()));
  std::ranges::copy(chunk, frame.data() + kFrameHeaderBytes);
  Header header;
  header.stored = true;
  header.raw_bytes = chunk.size();
  seal_frame(header, chunk.size(), frame);
  frame.resize(header.frame_bytes);
  return frame;
}

// The header names `claimed`, which need not be the plan. Stored if pack does not shrink it.
Buffer frame_of(const pack::Plan& plan, const Buffer& chunk, const pack::Parameters& claimed) {
  Buffer frame(frame_capacity(chunk.size()));
  const size_t bytes =
      pack::encode(plan, chunk, MutableBytes(frame).subspan(kFrameHeaderBytes, chunk.size())).bytes;
  if (bytes == 0) return stored_frame(chunk);
  Header header;
  header.type = pack::type_of(claimed.mapping);
  header.raw_bytes = chunk.size();
  header.pack = claimed;
  seal_frame(header, bytes, frame);
  frame.resize(header.frame_bytes);
  return frame;
}

pack::Plan plan_of(Mapping mapping, pack::Predictor predictor = {}) {
  return {{.mapping = mapping, .predictor = predictor, .exponent = is_grid(mapping) ? -3 : 0}};
}

// Stretches that are flat, spiky, noisy or escaped, so that tiles differ in their slices' forms.
template <class Real>
Buffer patchwork(size_t bytes, bool escapes, Random& random) {
  std::vector<Real> values(divide_up(bytes, sizeof(Real)));
  const auto nan = [&] { return std::bit_cast<Real>(~BitsOf<Real>(random() % 9999)); };
  for (size_t i = 0; i < values.size();) {
    const size_t end = std::min<size_t>(values.size(), i + 1 + random() % (4 << random() % 10));
    const uint64_t kind = random() % (escapes ? 6 : 3);
    const uint64_t spread = uint64_t{1} << random() % 22;
    for (; i < end; ++i) {
      const bool moves = kind == 1 || (kind != 0 && random() % 40 == 0);
      values[i] = static_cast<Real>(moves ? random() % spread : 0) - 5;
      if (kind == 3 || (kind == 4 && random() % 2 == 0)) values[i] = -Real{0};
      if (kind == 5 && random() % 4 != 0) values[i] = nan();
    }
  }
  Buffer chunk = bytes_of(values);
  chunk.resize(bytes);
  return chunk;
}

Buffer random_frame(const pack::Plan& plan, size_t bytes, Random& random) {
  const auto make = plan.mapping == Mapping::grid64 ? patchwork<double> : patchwork<float>;
  return frame_of(plan, make(bytes, is_grid(plan.mapping), random), plan);
}

size_t count_packed(const Frames& frames) {
  return std::ranges::count_if(frames, [](Bytes frame) { return !parse_header(frame).stored; });
}

// A bit for each form that a slice of the first tile has.
unsigned first_forms(Bytes frame) {
  const Header header = parse_header(frame);
  if (header.stored) return 0;
  const size_t tiles =
      divide_up(header.raw_bytes / element_bytes(header.pack.mapping), pack::kTile);
  const auto head = load<uint8_t>(&frame[kFrameHeaderBytes + 2 * tiles]);
  unsigned forms = 0;
  for (size_t k = 0; k < pack::kSlices; ++k) forms |= 1U << (head >> 2 * k & 3);
  return forms;
}

bool is_for_rtl(const Header& header) {
  return header.stored ||
         (header.codec == Codec::pack && std::ranges::count(kMappings, header.pack.mapping) != 0);
}

class RtlDecoder : public testing::Test {
 public:
  void expect_as_cpu(const Frames& frames, DecoderBench::Stalls stalls = kStalls[1]) {
    const auto results = bench.run(frames, stalls);
    for (size_t i = 0; i < frames.size(); ++i) {
      ASSERT_EQ(results[i].refused, !is_for_rtl(parse_header(frames[i]))) << "frame " << i;
      ASSERT_TRUE(results[i].refused || results[i].chunk == decode(frames[i])) << "frame " << i;
    }
  }

  // The RTL may leave an odd frame to the CPU, but accepts none that the CPU refuses.
  bool refuses(const Buffer& frame) {
    const DecoderBench::Result result = bench.run({frame}, {10, 10})[0];
    EXPECT_LE(result.chunk.size(), load<uint32_t>(&frame[8]));
    EXPECT_TRUE(result.refused ||
                (!is_refused(frame, kChunkBytes) && result.chunk == decode(frame)));
    return result.refused;
  }

  DecoderBench bench;
  Random random{1};
};

TEST_F(RtlDecoder, OpensTheStoredSampleAndRefusesOtherCodecs) {
  for (const char* name : {"frames-v1.bin", "frames-v1-pwrel-halves.bin", "huffman-v1.bin"}) {
    std::ifstream file(std::string(SLUICE_SAMPLES) + name, std::ios::binary);
    const Buffer stored = bytes_of(std::vector<char>(std::istreambuf_iterator<char>(file), {}));
    Frames frames;
    for (Bytes rest = stored; !rest.empty(); rest = rest.subspan(frames.back().size())) {
      frames.emplace_back(rest.data(), rest.data() + read_frame_header(rest).frame_bytes);
    }
    ASSERT_GE(frames.size(), 2);
    expect_as_cpu(frames);
  }
}

TEST_F(RtlDecoder, UndoesEveryLagWithEveryMappingAndSliceForm) {
  unsigned forms = 0;
  for (size_t m = 0; m < kMappings.size(); ++m) {
    Frames frames;
    for (size_t lag = 0; lag <= pack::kMaxLag; ++lag) {
      const size_t row = lag % 2 == m % 2 ? 0 : 32 + random() % 300;
      frames.push_back(random_frame(plan_of(kMappings[m], {lag, row}), 12000 + lag, random));
      forms |= first_forms(frames.back());
    }
    EXPECT_GE(count_packed(frames), 14);
    expect_as_cpu(frames, kStalls[m]);
  }
  EXPECT_EQ(forms, 0b1111);
}

TEST_F(RtlDecoder, SumsRowsOfEveryAlignmentAndTheLongest) {
  Frames frames;
  for (size_t row = pack::kMinRow; row <= 66; ++row) {
    frames.push_back(random_frame(plan_of(kMappings[2 + row % 2], {1, row}), 4500, random));
  }
  for (const size_t row : {pack::kMaxRow - 1, pack::kMaxRow}) {
    frames.push_back(random_frame(plan_of(Mapping::grid32, {1, row}), kChunkBytes, random));
    ASSERT_FALSE(parse_header(frames.back()).stored);
  }
  EXPECT_GE(count_packed(frames), 33);
  expect_as_cpu(frames, {0, 20});
}

TEST_F(RtlDecoder, EndsAtEveryTailLength) {
  Frames frames{stored_frame({}), stored_frame(patchwork<float>(70001, true, random))};
  for (size_t tail = 0; tail <= 128; ++tail) {
    frames.push_back(stored_frame(patchwork<float>(tail + 1, true, random)));
    frames.push_back(random_frame(plan_of(Mapping::grid64), 512 + tail, random));
    frames.push_back(random_frame(plan_of(kMappings[tail % 3]), 512 + tail, random));
  }
  for (size_t bytes = 8191; bytes <= 8201; ++bytes) {
    frames.push_back(random_frame(plan_of(Mapping::ints), bytes - 4096, random));
    frames.push_back(random_frame(plan_of(Mapping::grid64), bytes, random));
  }
  EXPECT_GE(count_packed(frames), 230);
  expect_as_cpu(frames, {10, 10});
}

// Four raw slices and nearly all values listed: two such tiles almost fill the ring.
TEST_F(RtlDecoder, TakesTheLongestTilesInARow) {
  std::vector<double> values(10 * pack::kTile);
  for (size_t i = 0; i < 5 * pack::kTile; ++i) {
    const double noise = -static_cast<double>((1U << 30) - 1 - random() % 256 * 0x10101) / 8;
    values[i] = i % pack::kGroup == 0 ? noise : 1e300 / static_cast<double>(i);
  }
  const pack::Plan plan = plan_of(Mapping::grid64, {0, 0});
  const Buffer frame = frame_of(plan, bytes_of(values), plan);
  ASSERT_FALSE(parse_header(frame).stored);
  ASSERT_GT(load<uint16_t>(&frame[kFrameHeaderBytes]), 11000);
  for (const DecoderBench::Stalls stalls : kStalls) expect_as_cpu({frame}, stalls);
}

// No encoder writes most of these: they are ints, under the header of a grid.
TEST_F(RtlDecoder, RoundsEveryKindOfInteger) {
  std::vector<uint32_t> words;
  for (int top = 0; top < 32; ++top) {
    const uint32_t power = 1U << top;
    const uint32_t tie = power >> 24;
    for (const uint32_t word : {power, power + tie, power + 3 * tie, 2 * power - tie,
                                power + static_cast<uint32_t>(random() % power)}) {
      words.insert(words.end(), {word - 1, word, word + 1, 1 - word, -word, ~word});
    }
  }
  words.resize(2 * pack::kTile);
  const pack::Plan ints = plan_of(Mapping::ints, {0, 0});
  Frames frames;
  for (const int exponent : {-126, -1, 0, 96}) {
    frames.push_back(frame_of(ints, bytes_of(words), {Mapping::grid32, {0, 0}, exponent}));
  }
  for (const int exponent : {-1022, -1, 0, 960}) {
    frames.push_back(frame_of(ints, bytes_of(words), {Mapping::grid64, {0, 0}, exponent}));
    put(&frames.back()[8], static_cast<uint32_t>(words.size() * sizeof(double)));
  }
  EXPECT_EQ(count_packed(frames), frames.size());
  expect_as_cpu(frames);
}

TEST_F(RtlDecoder, RefusesDamageAndGoesOn) {
  for (const Mapping mapping : {Mapping::bits32, Mapping::grid32, Mapping::grid64}) {
    const Buffer frame =
        random_frame(plan_of(mapping, {3, 40}), 1100 * element_bytes(mapping), random);
    ASSERT_FALSE(parse_header(frame).stored);
    const size_t second = kFrameHeaderBytes + 4 + load<uint16_t>(&frame[kFrameHeaderBytes]);
    size_t refused = 0;
    for (size_t trial = 0; trial < 200; ++trial) {
      Buffer damaged = frame;
      const size_t from = trial % 2 == 0 ? 0 : second;
      const size_t at = trial < 64 ? trial : from + random() % (frame.size() - from);
      damaged[at] ^= std::byte(1 << random() % 8);
      if (at == 5) damaged[at] &= ~std::byte{1};  // only the host looks at checksums
      refused += refuses(damaged) ? 1 : 0;
      ASSERT_FALSE(HasFailure()) << "byte " << at;
    }
    EXPECT_GE(refused, 30);
    expect_as_cpu({frame});
  }
}

TEST_F(RtlDecoder, RefusesFramesThatAreCutOrTooLong) {
  for (const Buffer& frame : {random_frame(plan_of(Mapping::grid32), 20000, random),
                              stored_frame(patchwork<float>(40000, true, random))}) {
    const size_t size = frame.size();
    for (const size_t bytes :
         {size_t{32}, size_t{128}, size / 2, size - 64, size + 64, size + 40000}) {
      Buffer damaged = frame;
      damaged.resize(bytes);
      EXPECT_TRUE(refuses(damaged)) << bytes;
    }
    expect_as_cpu({frame});
  }
}

TEST_F(RtlDecoder, AResetLeavesNoTrace) {
  const Buffer cut = random_frame(plan_of(Mapping::grid64, {2, 50}), 20000, random);
  for (size_t cycles = 1; cycles < 300; cycles += 13) {
    ASSERT_TRUE(bench.run({cut}, {0, 20}, cycles).empty());
    bench.reset();
    expect_as_cpu({random_frame(plan_of(Mapping::grid32, {1, 33}), 2000, random)});
  }
}

// Simulated cycles do not depend on the machine.
TEST_F(RtlDecoder, GivesSixtyBytesACycle) {
  const Frames frames{random_frame(plan_of(Mapping::grid32, {1, 360}), kChunkBytes, random),
                      random_frame(plan_of(Mapping::grid64, {3, 0}), kChunkBytes, random)};
  EXPECT_EQ(count_packed(frames), frames.size());
  expect_as_cpu(frames, {});
  EXPECT_LT(bench.cycles(), frames.size() * kChunkBytes / 60);
}

}  // namespace
}  // namespace sluice::test
