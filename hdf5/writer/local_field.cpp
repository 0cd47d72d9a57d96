#include "hdf5/writer/local_field.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/bits.h"
#include "hdf5/chunk.h"

namespace sluice::hdf5 {
namespace {

// A block codec needs many planes, but a reader decodes a whole chunk for any part of it.
constexpr uint64_t kBlockCodecChunkBytes = uint64_t{16} << 20;

void check_cover(const Field& field, int rank, std::span<const Box> blocks) {
  uint64_t covered = 0;
  for (int peer = 0; peer < std::ssize(blocks); ++peer) {
    covered += volume(blocks[peer].count);
    if (peer != rank && !intersection(field.block, blocks[peer]).empty()) {
      throw Error(Cause::bad_input,
                  fmt::format("{}: the blocks of ranks {} and {} overlap", field.path, rank, peer));
    }
  }
  if (covered != volume(field.shape)) {
    throw Error(Cause::bad_input, fmt::format("{}: the blocks hold {} values, and the field has {}",
                                              field.path, covered, volume(field.shape)));
  }
}

}  // namespace

LocalField::LocalField(const Field& field, int rank, std::span<const Box> blocks,
                       const Range& range)
    : field_(field), coding_(field.coding) {
  check_cover(field, rank, blocks);
  coding_.range = range;
  coding_.shape =
      choose_chunk_shape(field.shape, blocks, field.width(),
                         codes_blocks(coding_) ? kBlockCodecChunkBytes : kUsualChunkBytes);
  share_ = share_of(rank, field.shape, chunk_shape(), blocks);
}

uint64_t LocalField::number_of(size_t chunk) const {
  uint64_t number = 0;
  for (size_t d = 0; d < field_.shape.size(); ++d) {
    const uint64_t step = chunk_shape()[d];
    number = number * divide_up(field_.shape[d], step) + share_.chunks[chunk].box.start[d] / step;
  }
  return number;
}

Point origin_of(uint64_t number, const Point& shape, const Point& chunk_shape) {
  Point origin(shape.size());
  for (size_t d = shape.size(); d-- > 0;) {
    const uint64_t across = divide_up(shape[d], chunk_shape[d]);
    origin[d] = number % across * chunk_shape[d];
    number /= across;
  }
  return origin;
}

Window LocalField::window_of(const Box& box) const {
  return {box.start, box.count, field_.width()};
}

void LocalField::add_transfers(std::vector<Ranks::Transfer>& sends,
                               std::vector<Ranks::Transfer>& receives) {
  for (const auto& [peer, box] : share_.outgoing) {
    io::Buffer& piece = sent_.emplace_back(volume(box.count) * field_.width());
    copy_box(box, field_.values, field_.window(), piece.data(), window_of(box));
    sends.push_back({peer, piece});
  }
  received_.resize(chunks());
  for (size_t chunk = 0; chunk < chunks(); ++chunk) {
    for (const auto& [peer, box] : share_.chunks[chunk].incoming) {
      receives.push_back({peer, received_[chunk].emplace_back(volume(box.count) * field_.width())});
    }
  }
}

Bytes LocalField::values_of(size_t chunk, io::Buffer& scratch) const {
  const auto& [box, incoming] = share_.chunks[chunk];
  const Window memory = field_.window();
  if (incoming.empty() && box.count == chunk_shape() && memory.holds_in_one_run(box)) {
    return {field_.values + memory.offset_of(box.start), chunk_bytes()};
  }
  scratch.resize(chunk_bytes());
  const Window whole = window_of({box.start, chunk_shape()});
  copy_box(intersection(box, field_.block), field_.values, memory, scratch.data(), whole);
  for (size_t i = 0; i < incoming.size(); ++i) {
    const Box& piece = incoming[i].box;
    copy_box(piece, received_[chunk][i].data(), window_of(piece), scratch.data(), whole);
  }
  repeat_edges(scratch.data(), chunk_shape(), box.count, field_.width());
  return scratch;
}

io::Forecast LocalField::forecast_sample() const {
  if (field_.window().holds_in_one_run(field_.block)) {
    Coding coding = coding_;
    coding.shape = field_.block.count;
    return io::forecast(coding, {field_.values, volume(coding.shape) * field_.width()});
  }
  const size_t wanted = codes_blocks(coding_) ? 2 : std::clamp<size_t>(chunks() / 16, 8, 16);
  const size_t taken = std::min(chunks(), wanted);
  io::Buffer sample;
  io::Buffer scratch;
  sample.reserve(taken * chunk_bytes());
  for (size_t i = 0; i < taken; ++i) {
    const Bytes values = values_of((2 * i + 1) * chunks() / (2 * taken), scratch);
    sample.insert(sample.end(), values.begin(), values.end());
  }
  Coding coding = coding_;
  coding.shape[0] *= taken;
  return io::forecast(coding, sample);
}

io::Forecast LocalField::forecast() const {
  if (chunks() == 0) return {};
  io::Forecast all = forecast_sample();
  const uint64_t raw_bytes = chunks() * chunk_bytes();
  const double scale = static_cast<double>(raw_bytes) / static_cast<double>(all.raw_bytes);
  all.bytes = std::llround(static_cast<double>(all.bytes) * scale) + chunks() * kChunkHeaderBytes;
  all.code_seconds *= scale;
  all.raw_bytes = raw_bytes + chunks() * chunk_capacity(0);
  return all;
}

Range range_of_block(const Field& field) {
  Range range;
  for_each_run(field.block, field.memory_shape, field.memory_shape,
               [&, memory = field.window()](const Point& first, size_t count) {
                 const Bytes run(field.values + memory.offset_of(first), count * field.width());
                 extend_range(range, run, field.coding.type, field.coding.fill);
               });
  return range;
}

}  // namespace sluice::hdf5
