#include "hdf5/writer/write_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <optional>

#include "hdf5/writer/draft.h"
#include "hdf5/writer/region_writer.h"

namespace sluice::hdf5 {
namespace {

// A rank's share of the storage. It only orders the fields, and the ends of that order, which
// matter most, are the same over a wide span of rates.
constexpr double kAssumedBytesPerSecond = 100e6;

template <class Record>
std::vector<Record> from_each(Ranks& ranks, const Record& mine) {
  return ranks.concatenate(std::span(&mine, 1));
}

void check_same(Ranks& ranks, const Contents& contents, const std::string& path) {
  std::vector<std::string> mine{fmt::format("{} fields for {}", contents.fields.size(), path)};
  for (const Field& field : contents.fields) {
    mine.push_back(fmt::format(
        "{} ({}, {}-byte {}, {}, fill {}, {})", field.path, fmt::join(field.shape, "x"),
        field.width(), field.coding.type == Type::bytes ? "integers" : "floats",
        to_string(field.coding.mode), to_string(field.coding.fill), name_of(field.coding.codec)));
  }
  std::string leaders = fmt::format("{}", fmt::join(mine, std::string_view("\0", 1)));
  ranks.broadcast_vector(leaders);
  ranks.together([&] {
    const char* expected = leaders.c_str();
    for (const std::string& line : mine) {
      if (line != expected) {
        throw Error(Cause::bad_input,
                    fmt::format("rank {} has {}, and rank 0 {}", ranks.rank(), line, expected));
      }
      expected += line.size() + 1;
    }
  });
}

// For each field: the range of this rank's block, its start and its count.
std::vector<uint64_t> describe_blocks(const Contents& contents) {
  std::vector<uint64_t> words;
  for (const Field& field : contents.fields) {
    const Range range = field.coding.mode.rel > 0 ? range_of_block(field) : Range{};
    words.push_back(std::bit_cast<uint64_t>(range.min));
    words.push_back(std::bit_cast<uint64_t>(range.max));
    words.insert(words.end(), field.block.start.begin(), field.block.start.end());
    words.insert(words.end(), field.block.count.begin(), field.block.count.end());
  }
  return words;
}

std::vector<LocalField> share_blocks(Ranks& ranks, const Contents& contents) {
  std::vector<uint64_t> mine;
  ranks.together([&] { mine = describe_blocks(contents); });
  const std::vector<uint64_t> all = ranks.concatenate<uint64_t>(mine);
  std::vector<LocalField> fields;
  ranks.together([&] {
    size_t offset = 0;
    for (const Field& field : contents.fields) {
      const size_t dimensions = field.shape.size();
      Range range;
      std::vector<Box> blocks;
      for (size_t at = offset; at < all.size(); at += mine.size()) {
        range.min = std::min(range.min, std::bit_cast<double>(all[at]));
        range.max = std::max(range.max, std::bit_cast<double>(all[at + 1]));
        const uint64_t* start = &all[at + 2];
        const uint64_t* count = start + dimensions;
        blocks.push_back({Point(start, count), Point(count, count + dimensions)});
      }
      fields.emplace_back(field, ranks.rank(), blocks, range);
      offset += 2 + 2 * dimensions;
    }
  });
  return fields;
}

// Returns the bytes that this rank sent.
uint64_t move_pieces(Ranks& ranks, std::span<LocalField> fields) {
  std::vector<Ranks::Transfer> sends;
  std::vector<Ranks::Transfer> receives;
  ranks.together([&] {
    for (LocalField& field : fields) field.add_transfers(sends, receives);
  });
  ranks.exchange(sends, receives);
  uint64_t bytes = 0;
  for (const Ranks::Transfer& send : sends) bytes += send.bytes.size();
  return bytes;
}

// One room serves all of a rank's fields, so that their errors partly cancel.
io::Forecast sum_of(std::span<const io::Forecast> parts) {
  io::Forecast sum;
  double deviation = 0;
  for (const io::Forecast& part : parts) {
    sum.raw_bytes += part.raw_bytes;
    sum.bytes += part.bytes;
    deviation = std::hypot(deviation, part.error * static_cast<double>(part.bytes));
  }
  if (sum.bytes > 0) sum.error = deviation / static_cast<double>(sum.bytes);
  return sum;
}

class FileWrite {
 public:
  FileWrite(Ranks& ranks, const Contents& contents, const std::string& path)
      : ranks_(ranks),
        contents_(contents),
        fields_(share_blocks(ranks, contents)),
        draft_(ranks, path) {}

  Statistics run() {
    const Region region = reserve(move_pieces(ranks_, fields_));
    ranks_.together([&] {
      writer_.emplace(draft_.storage(), region);
      for (const size_t i : order_) writer_->add(i, fields_[i]);
      writer_->send_batch();
    });
    const uint64_t data_end = write_overflow();
    const std::vector<StoredChunk> chunks = ranks_.concatenate(writer_->chunks(), false);
    ranks_.together([&] {
      if (ranks_.leads()) finish(chunks, data_end);
    });
    ranks_.broadcast(io::writable_bytes_of(totals_), 0);
    return totals_;
  }

 private:
  Region reserve(uint64_t moved) {
    struct Request {
      uint64_t moved, predicted, room;
    } mine{};
    ranks_.together([&] {
      std::vector<io::Forecast> forecasts;
      forecasts.reserve(fields_.size());
      for (const LocalField& field : fields_) forecasts.push_back(field.forecast());
      order_ = io::overlap_order(forecasts, kAssumedBytesPerSecond);
      const io::Forecast sum = sum_of(forecasts);
      mine = {moved, sum.bytes, io::room_for(sum, contents_.most_extra)};
    });
    std::vector<uint64_t> rooms;
    for (const Request& request : from_each(ranks_, mine)) {
      totals_.moved += request.moved;
      totals_.predicted += request.predicted;
      rooms.push_back(request.room);
    }
    return reserve_regions(rooms)[ranks_.rank()];
  }

  // Returns the end of all data. The leader syncs later, with the structures.
  uint64_t write_overflow() {
    const std::vector<Region> regions = from_each(ranks_, writer_->region());
    const std::vector<uint64_t> mine = writer_->overflow_sizes();
    const std::vector<uint64_t> sizes = ranks_.concatenate<uint64_t>(mine);
    const uint64_t first = ranks_.sum_before(mine.size());
    totals_.overflowed = std::reduce(sizes.begin(), sizes.end());
    Overflow overflow;
    ranks_.together([&] {
      overflow = place_overflow(regions, sizes);
      writer_->finish(std::span(overflow.addresses).subspan(first, mine.size()));
      if (!ranks_.leads()) draft_.storage().sync();
    });
    return overflow.end;
  }

  void finish(const std::vector<StoredChunk>& chunks, uint64_t data_end) {
    std::vector<Point> chunk_shapes;
    chunk_shapes.reserve(fields_.size());
    for (const LocalField& field : fields_) chunk_shapes.push_back(field.chunk_shape());
    const Structures structures = describe_file(contents_, chunk_shapes, chunks, data_end);
    totals_.file = data_end + structures.tail.size();
    draft_.storage().write(data_end, structures.tail);
    draft_.storage().write(0, structures.head);
    draft_.storage().truncate(totals_.file);
    draft_.publish();

    for (const Field& field : contents_.fields) totals_.raw += volume(field.shape) * field.width();
    for (const StoredChunk& chunk : chunks) totals_.written += chunk.bytes;
    totals_.unused = data_end - kFirstDataByte - totals_.written;
  }

  Ranks& ranks_;
  const Contents& contents_;
  std::vector<LocalField> fields_;
  Draft draft_;
  std::vector<size_t> order_;
  std::optional<RegionWriter> writer_;
  Statistics totals_;
};

}  // namespace

Statistics write_file(Ranks& ranks, const Contents& contents, const std::string& path) {
  check_same(ranks, contents, path);
  return FileWrite(ranks, contents, path).run();
}

}  // namespace sluice::hdf5
