// What is particular to huffman. promises_test.cpp holds it to the same promises as pack.
#include <gtest/gtest.h>

#include <fstream>
#include <set>

#include "config/error.h"
#include "engine/header.h"
#include "engine/huffman/book_building.h"
#include "engine/huffman/encoder.h"
#include "engine/huffman/layout.h"
#include "engine/huffman/lists.h"
#include "engine/sample.h"
#include "engine/targets.h"
#include "tests/engine/huffman_samples.h"

namespace sluice::test {
namespace {

using huffman::Layout;

Layout layout_of(Bytes frame) {
  const Header header = parse_header(frame);
  EXPECT_FALSE(header.stored);
  EXPECT_EQ(header.codec, Codec::huffman);
  return huffman::read_layout(header.pack.mapping, header.raw_bytes,
                              frame.first(header.frame_bytes).subspan(kFrameHeaderBytes));
}

std::vector<Buffer> split(Bytes frames) {
  std::vector<Buffer> each;
  for (; !frames.empty(); frames = frames.subspan(each.back().size())) {
    each.emplace_back(frames.data(), frames.data() + read_frame_header(frames).frame_bytes);
  }
  return each;
}

std::vector<Buffer> stored_frames() {
  std::ifstream file(SLUICE_SAMPLE_HUFFMAN, std::ios::binary);
  return split(bytes_of(std::vector<char>(std::istreambuf_iterator<char>(file), {})));
}

uint64_t fingerprint(Bytes bytes) {
  uint64_t hash = 0;
  for (const std::byte each : bytes) hash = (hash + static_cast<uint64_t>(each) + 1) * 1000003;
  return hash;
}

Buffer without_checksum(Buffer frame) {
  frame[5] = std::byte{0};
  put(&frame[28], uint32_t{0});
  return frame;
}

TEST(Huffman, TheStoredSampleOpens) {
  const std::vector<Buffer> frames = stored_frames();
  const Samples samples = huffman_samples();
  ASSERT_EQ(frames.size(), samples.size());
  Buffer all;
  for (size_t i = 0; i < frames.size(); ++i) {
    const auto& [coding, message] = samples[i];
    const Buffer decoded = decode(frames[i]);
    EXPECT_EQ(decoded, decode(split(encode(coding, message).frames).back())) << i;
    all.insert(all.end(), decoded.begin(), decoded.end());
  }
  EXPECT_EQ(fingerprint(all), 0xdb46c1c5c6107bcbU);
}

TEST(Huffman, TheStoredSampleHasEveryPartOfTheFormat) {
  std::set<huffman::Form> forms;
  std::set<int> books;
  size_t free_steps = 0;
  size_t second_sections = 0;
  for (const Buffer& frame : stored_frames()) {
    const Layout layout = layout_of(frame);
    for (const auto& stream : layout.streams) forms.insert(stream.form);
    for (const auto& list : layout.lists) books.insert(list.book);
    free_steps += layout.step != 0 ? 1 : 0;
    for (size_t i = 1; i < layout.sections.size(); ++i) {
      second_sections += layout.sections[i].tile == layout.sections[i - 1].tile ? 1 : 0;
    }
  }
  EXPECT_EQ(forms.size(), 4);
  EXPECT_TRUE(books.contains(huffman::kCarriedBook) && books.contains(huffman::kPlainBook));
  EXPECT_GT(free_steps, 1);
  EXPECT_GT(second_sections, 0);
}

TEST(Huffman, TheDictionaryIsCompleteAndNeverChanges) {
  std::vector<huffman::Lengths> books;
  for (size_t book = 0; book < huffman::kDictionaryBooks; ++book) {
    EXPECT_TRUE(huffman::is_complete(books.emplace_back(huffman::dictionary_lengths(book))));
  }
  EXPECT_EQ(fingerprint(bytes_of(books)), 0x72f7506da9a7f6cU);
}

TEST(Huffman, BuiltCodebooksAreCompleteAndNearTheEntropy) {
  Random random(5);
  for (int round = 0; round < 2000; ++round) {
    huffman::Counts counts{};
    for (size_t used = random() % 80; used > 0; --used) {
      counts[1 + random() % 63] = 1 + random() % (1U << random() % 17);
    }
    const huffman::Lengths lengths = huffman::build_lengths(counts);
    ASSERT_TRUE(huffman::is_complete(lengths));
    uint64_t bits = 0;
    uint64_t total = 0;
    for (size_t symbol = 0; symbol < huffman::kSymbols; ++symbol) {
      bits += uint64_t{counts[symbol]} * huffman::encode_table(lengths).bits[symbol];
      total += counts[symbol];
    }
    ASSERT_LE(bits, huffman::entropy_bits(counts) + 2 * total + 64);
  }
}

TEST(Huffman, EveryNumberHasItsSymbol) {
  EXPECT_EQ(huffman::symbol_of(0), 0);
  for (size_t symbol = 1; symbol < huffman::kSymbols; ++symbol) {
    const uint32_t first = huffman::leading_bits(symbol) << huffman::raw_bits(symbol);
    EXPECT_EQ(huffman::symbol_of(first), symbol);
    EXPECT_EQ(huffman::symbol_of(first + ((1U << huffman::raw_bits(symbol)) - 1)), symbol);
  }
}

TEST(Huffman, AChunkOfOneSymbolTakesAlmostNothing) {
  for (const float value : {0.0F, 42.25F, -999.0F, NAN}) {
    const Buffer message = bytes_of(std::vector<float>(kChunkBytes / 4, value));
    for (const double bound : {0.0, 0.1}) {
      const Buffer frames = encode(huffman_coding(Type::f32, bound), message).frames;
      EXPECT_LT(frames.size(), 1200);
      EXPECT_EQ(decode(frames), message);
    }
  }
}

TEST(Huffman, OutliersThatTheSampleMissesArriveWhole) {
  Random random(2);
  for (const size_t every : {1, 2, 7, 500}) {
    std::vector<int32_t> values(20000);
    for (size_t i = 0; i < values.size(); ++i) {
      const auto wild = random() % 2 == 0 ? INT32_MIN : static_cast<int32_t>(random());
      values[i] = i % every == every / 2 ? wild : static_cast<int32_t>(random() % 5);
    }
    const Buffer frames = encode(huffman_coding(Type::bytes, 0), bytes_of(values)).frames;
    EXPECT_EQ(decode(frames), bytes_of(values));
    EXPECT_TRUE(every < 7 || frames.size() < 2 * values.size());
  }
}

TEST(Huffman, SmoothDataTakesWellUnderABitAValue) {
  std::vector<double> values(200000);
  for (size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<double>(i) / 9000);
  EXPECT_GT(ratio_of(huffman_coding(Type::f64, 1e-3), bytes_of(values)), 2 * 64);
}

TEST(Huffman, PredictsAlongThreeAxesGivenOrDetected) {
  Random random(3);
  std::vector<float> plane(size_t{40} * 50);
  for (size_t i = 50; i < plane.size(); ++i) {
    plane[i] = plane[i - 50] + static_cast<float>(random() % 16);
  }
  // Each plane adds its own offset to each column.
  std::vector<float> columns(size_t{150} * 50);
  for (float& offset : columns) offset = static_cast<float>(random() % 500);
  std::vector<float> values(plane.size() * 150);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = plane[i % plane.size()] + columns[i / plane.size() * 50 + i % 50];
  }
  Coding coding = huffman_coding(Type::f32, 0.5);
  const double detected = ratio_of(coding, bytes_of(values));
  coding.shape = {150, 40, 50};
  const Buffer frames = encode(coding, bytes_of(values)).frames;
  const auto distances = layout_of(frames).predictor.distances;
  EXPECT_NE(std::ranges::find(distances, 50), distances.end());
  EXPECT_NE(std::ranges::find(distances, 2000), distances.end());
  EXPECT_GT(ratio_of(coding, bytes_of(values)), 12);
  EXPECT_GT(detected, 0.8 * ratio_of(coding, bytes_of(values)));
}

TEST(Huffman, UsesAllOfTheBoundUnlessTheStepMustBeBinary) {
  const Buffer message = bytes_of(terrain<float>(300000));
  Coding coding = huffman_coding(Type::f32, 0.06);
  const double free = ratio_of(coding, message);
  EXPECT_NEAR(estimate_ratio(coding, message), free, 0.05 * free);
  coding.binary_step = true;
  const double binary = ratio_of(coding, message);
  EXPECT_GT(free, 1.15 * binary);
  EXPECT_GT(binary, ratio_of({.type = Type::f32, .mode = coding.mode}, message));
  EXPECT_EQ(decode(encode(coding, message).frames),
            decode(encode({.type = Type::f32, .mode = coding.mode}, message).frames));
}

TEST(Huffman, BuildsACodebookForAnOddHistogramKeepsItAndGoesBackToTheDictionary) {
  constexpr size_t kValues = kChunkBytes / 4;
  std::vector<int32_t> values = two_peaks(34 * kValues);
  Random random(4);
  for (size_t i = 32 * kValues; i < 33 * kValues; ++i) {
    values[i] = static_cast<int32_t>(random() % 50 + random() % 50 - 49);
  }
  const Buffer frames = encode(huffman_coding(Type::bytes, 0), bytes_of(values)).frames;
  std::vector<huffman::Lengths> books;
  for (const Buffer& frame : split(frames)) books.push_back(layout_of(frame).carried);
  EXPECT_NE(books[0], huffman::Lengths{});
  EXPECT_EQ(books[31], books[0]);
  EXPECT_EQ(books[33], huffman::Lengths{});  // odd again, but not studied
  EXPECT_EQ(decode(frames), bytes_of(values));
}

TEST(Huffman, ADamagedCodebookIsRefused) {
  const Buffer frame = without_checksum(stored_frames().back());
  const size_t raw_bytes = read_frame_header(frame).raw_bytes;
  const Layout layout = layout_of(frame);
  ASSERT_NE(layout.carried[0], 0);
  ASSERT_FALSE(is_refused(frame, raw_bytes));
  const size_t book = layout.tail.data() - frame.data() - huffman::kCarriedBookBytes;
  for (size_t bit = 0; bit < 8 * huffman::kCarriedBookBytes; ++bit) {
    Buffer damaged = frame;
    damaged[book + bit / 8] ^= std::byte(1 << bit % 8);
    ASSERT_TRUE(is_refused(damaged, raw_bytes)) << bit;
  }
  Buffer unknown = frame;
  unknown[kFrameHeaderBytes + layout.lists[0].first_byte - 3] = std::byte{200};
  EXPECT_TRUE(is_refused(unknown, raw_bytes));
}

// Its full worth is under the address sanitizer.
TEST(Huffman, DamageIsAnErrorWithAChecksumAndStaysInBoundsWithout) {
  Random random(7);
  size_t refused = 0;
  for (const Buffer& frame : stored_frames()) {
    const size_t raw_bytes = read_frame_header(frame).raw_bytes;
    for (int round = 0; round < 1500; ++round) {
      Buffer damaged = frame;
      const size_t at = random() % std::min<size_t>(round % 2 == 0 ? 64 : SIZE_MAX, frame.size());
      damaged[at] ^= std::byte(1 + random() % 255);
      ASSERT_TRUE(is_refused(damaged, raw_bytes)) << at;
      refused += is_refused(without_checksum(damaged), raw_bytes) ? 1 : 0;
    }
  }
  EXPECT_GT(refused, 3000);
}

TEST(Huffman, EveryTargetGivesTheSameBytes) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const size_t count = seed < 190 ? random() % 9000 : 140000;
    const Coding coding =
        huffman_coding(seed % 2 == 0 ? Type::f32 : Type::f64, static_cast<double>(seed % 7) * 0.11);
    const Buffer message = seed % 2 == 0 ? bytes_of(random_field<float>(random, count))
                                         : bytes_of(random_field<double>(random, count));
    const Buffer frames = encode(coding, message).frames;
    const Buffer decoded = decode(frames);
    for (const std::string_view target : cpu_targets()) {
      force_cpu_target(target);
      EXPECT_EQ(encode(coding, message).frames, frames) << seed << " " << target;
      EXPECT_EQ(decode(frames), decoded) << seed << " " << target;
    }
    force_cpu_target(cpu_targets().front());
  }
}

template <class Real>
void expect_decisions_of_encode(Random& random) {
  const size_t count = random() % 2 == 0 ? kChunkBytes / sizeof(Real) : 1 + random() % 9000;
  const Buffer chunk = bytes_of(random_field<Real>(random, count));
  pack::Plan plan{{pack::grid_for(kTypeOf<Real>, false), {1, 150}, -4}};
  plan.coarse_tiles = random() % 3;
  huffman::Encoder encoder({}, 1, 0);
  Buffer payload(4 * kChunkBytes);
  for (int round = 0; round < 2; ++round) {  // only the first is studied
    encoder.next_chunk();
    // Leaves other words in the scratch memory.
    huffman::Encoder({}, 1, 0).encode({}, chunk, {});
    const huffman::Decisions decided = encoder.decide(plan, chunk);
    const size_t bytes = round_up(encoder.encode(plan, chunk, payload).bytes, kFrameAlignment);
    const Layout layout = huffman::read_layout(plan.mapping, chunk.size(), {payload.data(), bytes});
    EXPECT_EQ(decided.predictor.distances, layout.predictor.distances);
    if (layout.carried != huffman::Lengths{}) {
      EXPECT_EQ(decided.built, layout.carried);
    }
  }
}

TEST(Huffman, DecidesFromASampleAsFromTheWholeChunk) {
  Random random(8);
  for (int round = 0; round < 40; ++round) {
    expect_decisions_of_encode<float>(random);
    expect_decisions_of_encode<double>(random);
  }
}

}  // namespace
}  // namespace sluice::test
