#include <gtest/gtest.h>

#include "io/index_blocks.h"
#include "io/writer.h"
#include "tests/io/support.h"

namespace sluice::io::test {
namespace {

Buffer small_file() {
  MemoryStorage storage;
  Writer writer(storage, "a description");
  writer.write(0, noise(40, 1), {});
  writer.commit();
  writer.write(40, wave(200), {.type = Type::f32});
  writer.commit();
  return storage.content;
}

bool mentions(const std::string& message, const char* words) {
  return message.find(words) != std::string::npos;
}

TEST(Serial, ChecksumIsCrc32c) {
  EXPECT_EQ(crc32c(std::as_bytes(std::span(std::string_view("123456789")))), 0xe3069283);
}

TEST(Serial, AnEmptyFileIsOnlyAHeader) {
  MemoryStorage storage;
  EXPECT_EQ(Writer(storage).commit(), 64);
  EXPECT_EQ(Reader(storage).size(), 0);
}

TEST(Serial, KeepsTheBoundTheDescriptionAndTheFirstBytes) {
  const Buffer text = noise(13, 1);
  const Buffer values = wave(300001);
  MemoryStorage storage;
  Writer writer(storage, "f32 300001");
  writer.write(0, text, {});
  writer.write(13, values, {.type = Type::f32, .mode = {.abs = 1}});
  EXPECT_LT(writer.commit(), values.size() / 4);

  const Buffer whole = read_whole(storage);
  ASSERT_EQ(whole.size(), 13 + values.size());
  EXPECT_TRUE(std::equal(text.begin(), text.end(), whole.begin()));
  EXPECT_LE(largest_error(values, Bytes(whole).subspan(13)), 1);
  EXPECT_TRUE(std::equal(text.begin(), text.begin() + 8, storage.content.begin()));
  EXPECT_EQ(Reader(storage).description(), "f32 300001");
}

TEST(Serial, FindsTheNextWrittenByte) {
  Index index;
  index.add({.offset = 100, .stride = 1000, .length = 10, .count = 3});
  index.add({.offset = 1500, .length = 5});
  const std::pair<uint64_t, uint64_t> cases[] = {{0, 100},     {109, 109},   {110, 1100},
                                                 {1110, 1500}, {1505, 2100}, {2110, UINT64_MAX}};
  for (const auto& [from, next] : cases) EXPECT_EQ(index.next_data(from), next) << from;
}

TEST(Serial, FramesThatReadsComeBackToAreKept) {
  constexpr uint64_t kFrames = 40;
  MemoryStorage storage;
  Writer writer(storage);
  writer.write(0, Buffer(kFrames * kChunkBytes), {});
  writer.commit();
  Reader reader(storage);
  Buffer piece(4);
  for (uint64_t read = 0; read < 20 * kFrames; ++read) {
    reader.read(read % kFrames * kChunkBytes, piece);
  }
  EXPECT_LE(reader.take_decoded_bytes(), 4 * kFrames * kChunkBytes);
}

TEST(Serial, RatioHoldsForTheWholeFile) {
  for (const size_t floats : {5000, 65536, 700001}) {
    for (const double ratio : {4, 8, 16}) {
      MemoryStorage storage;
      Writer writer(storage, std::string(100, 'x'));
      writer.write(0, noise(128, 1), {});
      writer.write(128, wave(floats), {.type = Type::f32, .mode = {.ratio = ratio}});
      EXPECT_LE(writer.commit() * ratio, 128 + 4 * floats) << floats << " at " << ratio;
    }
  }
}

TEST(Serial, ReadsOnlyTheFramesThatItNeeds) {
  MemoryStorage storage;
  Writer writer(storage);
  writer.write(0, noise(20 * kChunkBytes, 1), {});
  writer.commit();
  storage.bytes_read = 0;
  Buffer some(100);
  Reader(storage).read(7 * kChunkBytes + 5, some);
  EXPECT_LT(storage.bytes_read, kChunkBytes + 2000);
}

TEST(Serial, AnIndexOfManyBlocksAndFarOffsets) {
  constexpr uint64_t kApart = uint64_t{1} << 45;
  MemoryStorage storage;
  Writer writer(storage);
  for (uint64_t i = 0; i < 80000; ++i) writer.write(i * kApart, bytes_of(i), {});
  writer.commit();
  Reader reader(storage);
  for (uint64_t i = 0; i < 80000; i += 97) {
    uint64_t value = 0;
    reader.read(i * kApart, writable_bytes_of(value));
    ASSERT_EQ(value, i);
  }
  EXPECT_TRUE(mentions(error_of([&] { writer.write(kMaxOffset, noise(8, 1), {}); }), "largest"));
}

TEST(Serial, EveryFlippedBitIsAnError) {
  MemoryStorage storage(small_file());
  for (size_t bit = 0; bit < 8 * storage.size(); ++bit) {
    storage.content[bit / 8] ^= static_cast<std::byte>(1 << bit % 8);
    ASSERT_TRUE(is_compressed(storage)) << bit;
    ASSERT_TRUE(mentions(error_of([&] { read_whole(storage); }), "checksum")) << bit;
    storage.content[bit / 8] ^= static_cast<std::byte>(1 << bit % 8);
  }
}

TEST(Serial, EveryCutIsAnError) {
  MemoryStorage storage(small_file());
  while (storage.size() > 12) {
    storage.content.pop_back();
    ASSERT_TRUE(mentions(error_of([&] { read_whole(storage); }), "cut short")) << storage.size();
  }
}

TEST(Serial, RefusesOtherFilesAndLaterVersions) {
  EXPECT_TRUE(mentions(error_of([] { Reader(MemoryStorage(noise(99, 1))); }), "not a Sluice"));
  MemoryStorage storage(small_file());
  Header header = read_header(storage);
  ++header.version;
  commit_header(storage, header);
  EXPECT_TRUE(mentions(error_of([&] { read_whole(storage); }), "later release"));
}

// A faulty writer gives nonsense a right checksum.
TEST(Serial, NonsenseInTheIndexIsAnErrorOrIsRead) {
  const Buffer sound = small_file();
  std::mt19937 random(1);
  int errors = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    MemoryStorage storage(sound);
    Header header = read_header(storage);
    const auto block = MutableBytes(storage.content).subspan(header.index.position);
    block[random() % block.size()] = static_cast<std::byte>(random());
    header.index.checksum = crc32c(block);
    commit_header(storage, header);
    errors += error_of([&] { read_whole(storage); }).empty() ? 0 : 1;
  }
  EXPECT_GT(errors, 1500);
}

// Two handles wrote it: text, floats under abs:0.4 and a description; then two ranks with strided
// and small overwrites, a cut, and growth. The expected values must never change.
TEST(Serial, OpensTheSampleOfVersion1) {
  Buffer expected(5000);
  std::memcpy(expected.data(), "sample of v1", 12);
  for (int i = 0; i < 1000; ++i) {
    const auto value = static_cast<float>(i * i % 1013);
    std::memcpy(&expected[12 + 4 * i], &value, sizeof value);
  }
  for (int i = 0; i < 50; ++i) {
    std::fill_n(&expected[1012 + 40 * i], 8, std::byte{1});
    std::fill_n(&expected[1028 + 40 * i], 8, std::byte{2});
  }
  std::fill_n(&expected[100], 4, std::byte{3});
  std::fill_n(&expected[20], 4, std::byte{4});
  std::fill(expected.begin() + 2500, expected.end(), std::byte{0});

  const auto sample = open_file(SAMPLES "/version-1.sluice", Access::read);
  EXPECT_EQ(Reader(*sample).description(), "a sample");
  EXPECT_TRUE(read_whole(*sample) == expected);
}

TEST(Serial, AFullDiskNamesItself) {
  const auto storage = open_file("/dev/full", Access::update);
  EXPECT_TRUE(mentions(error_of([&] { storage->write(0, noise(9, 1)); }), "No space left"));
}

}  // namespace
}  // namespace sluice::io::test
