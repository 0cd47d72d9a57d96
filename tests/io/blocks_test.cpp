// Files whose frames are blocks of many MiB.
#include <gtest/gtest.h>

#include "io/shared_file.h"
#include "tests/io/support.h"

namespace sluice::io::test {
namespace {

constexpr double kBlockBound = 0.01;
constexpr size_t kMiB = size_t{1} << 20;

Write block_write(const Buffer& values, Placement placement, double bound = kBlockBound) {
  return {
      values.size(),
      {.type = Type::f32, .mode = {.abs = bound}, .codec = Codec::multilevel},
      [&values](uint64_t at, MutableBytes room) { return Bytes(values).subspan(at, room.size()); },
      std::move(placement)};
}

TEST(Blocks, SmallReadsDecodeEachOnceAndOverwritesMoveNoNeighbour) {
  const Buffer values = wave(6 * kMiB / 4);
  MemoryStorage storage;
  ThreadGroup::run(1, [&](Group& group) {
    SharedFile file(storage, group, SharedFile::Use::read_write);
    file.write_all(block_write(values, contiguous_from(0)));
    file.write(block_write(values, contiguous_from(values.size())));
    Buffer seen(2 * values.size());
    for (uint64_t at = 0; at < values.size(); at += 4096) {
      for (const uint64_t offset : {at, at + values.size()}) {
        file.read({4096, contiguous_from(offset), &seen[offset]});
      }
    }
    EXPECT_LE(file.take_read().raw_bytes, 2 * seen.size());
    EXPECT_LE(largest_error(values, seen), kBlockBound);

    const Buffer patch = noise(1000, 1);
    Write exact = block_write(patch, contiguous_from(kMiB));
    exact.coding.mode = {};
    file.write(exact);
    file.close();
    std::ranges::copy(patch, &seen[kMiB]);
    EXPECT_TRUE(read_whole(storage) == seen);
  });
  Reader reader(storage);
  const FrameInfo frame = reader.frame_info(reader.extents().back());
  EXPECT_EQ(frame.codec, Codec::multilevel);
  EXPECT_EQ(frame.raw_bytes, values.size());
  EXPECT_LT(storage.size(), values.size() / 4);
  EXPECT_EQ(reader.end_of_block(values.size() + 1), 2 * values.size());
}

TEST(Blocks, AreNotReadBackByACommit) {
  const Buffer values = wave(kMiB / 4);
  MemoryStorage storage;
  ThreadGroup::run(1, [&](Group& group) {
    SharedFile file(storage, group, SharedFile::Use::write);
    for (const uint64_t offset : {size_t{0}, kMiB}) {
      storage.bytes_read = 0;
      file.write_all(block_write(values, contiguous_from(offset)));
      file.commit();
      EXPECT_EQ(storage.bytes_read, sizeof(Header));
      EXPECT_LE(largest_error(read_header(storage).mirror, values), kBlockBound);
    }
  });
}

TEST(Blocks, ThatDoNotShrinkStayInTheirRanksSegments) {
  const std::array values{noise(5 * kMiB, 1), noise(5 * kMiB, 2)};
  MemoryStorage storage;
  ThreadGroup::run(2, [&](Group& group) {
    SharedFile file(storage, group, SharedFile::Use::write);
    file.write(block_write(values[group.rank()], contiguous_from(5 * kMiB * group.rank()), 1e-44));
    file.close();
  });
  const Buffer found = read_whole(storage);
  EXPECT_TRUE(std::ranges::equal(Bytes(found).first(5 * kMiB), values[0]));
  EXPECT_TRUE(std::ranges::equal(Bytes(found).last(5 * kMiB), values[1]));
}

TEST(Blocks, OfAScatteredWriteSpanNoMoreThanACacheHolds) {
  constexpr uint64_t kRow = 4096;
  const Buffer values = wave(4 * kMiB / 4);
  const Placement rows = [&](uint64_t done, uint64_t bytes, const RunVisitor& visit) {
    for (const uint64_t end = done + bytes; done < end;) {
      const uint64_t some = std::min(kRow - done % kRow, end - done);
      visit({done / kRow * kRow * 64 + done % kRow, some});
      done += some;
    }
  };
  MemoryStorage storage;
  ThreadGroup::run(1, [&](Group& group) {
    SharedFile file(storage, group, SharedFile::Use::read_write);
    file.write_all(block_write(values, rows));
    Buffer seen(values.size());
    file.read({seen.size(), rows, seen.data()});
    EXPECT_LE(largest_error(values, seen), kBlockBound);
    file.close();
  });
  const std::vector<Extent> extents = Reader(storage).extents();
  EXPECT_EQ(extents.size(), 4);
  for (const Extent& extent : extents) EXPECT_LE(extent.end() - extent.offset, 64 * kMiB);
}

}  // namespace
}  // namespace sluice::io::test
