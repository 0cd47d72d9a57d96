#include "engine/multilevel/codec.h"

#include <mutex>

#include "engine/multilevel/head.h"
#include "engine/multilevel/segment.h"
#include "engine/multilevel/sweep.h"
#include "engine/multilevel/workspace.h"

namespace sluice::multilevel {
namespace {

using SegmentWords = std::vector<std::vector<uint16_t>>;

// Neighbours count apart, since a run of one token would wait for each increment.
void count_tokens(std::span<const uint16_t> tokens, Counts& counts, std::mutex& mutex) {
  std::array<Counts, 4> parts{};
  for (size_t i = 0; i < tokens.size(); i += parts.size()) {
    for (size_t k = 0; k < parts.size(); ++k) ++parts[k][tokens[i + k]];
  }
  const std::lock_guard lock(mutex);
  for (const Counts& part : parts)
    std::ranges::transform(part, counts, counts.begin(), std::plus());
}

SegmentWords encode_segments(const Segments& segments, const int32_t* codes, uint16_t* tokens,
                             Model& model, Workers& workers) {
  const SegmentCoder& coder = segment_coder();
  const size_t each = segments.codes_each();
  Counts counts{};
  std::mutex mutex;
  workers.share(segments.count, segments.count, [&](size_t first, size_t last) {
    for (size_t at = first * each; at < last * each; at += each) {
      coder.prepare(codes + at, segments.lane_length, tokens + 2 * at);
      count_tokens({tokens + 2 * at, each}, counts, mutex);
    }
  });
  model = Model::of(counts);
  const Counts ranges = model.ranges();
  SegmentWords words(segments.count);
  workers.share(segments.count, segments.count, [&](size_t first, size_t last) {
    const auto room = std::make_unique_for_overwrite<uint16_t[]>(most_words(segments.lane_length));
    uint16_t* end = room.get() + most_words(segments.lane_length);
    for (size_t i = first; i < last; ++i) {
      const size_t at = i * each;
      words[i].assign(coder.encode(codes + at, tokens + 2 * at, segments.lane_length, ranges, end),
                      end);
    }
  });
  return words;
}

// Counts on when the payload is full.
struct PayloadWriter {
  MutableBytes payload;
  size_t length = 0;

  void add(Bytes part) {
    if (length + part.size() <= payload.size()) std::ranges::copy(part, payload.data() + length);
    length += part.size();
  }
};

template <class Real>
size_t encode_as(Type type, const Plan& plan, const Bounds& bounds, Bytes block,
                 MutableBytes payload, Workers& workers) {
  const Lattice lattice(plan);
  const Segments segments = segments_for(lattice.points() - 1);
  const size_t padded = size_t{segments.count} * segments.codes_each();
  // The tokens are made when the sweep is over, and take its room.
  const size_t room_bytes =
      std::max(sweep_room(lattice) * sizeof(Real), 2 * padded * sizeof(uint16_t));
  Workspace workspace(padded * sizeof(int32_t) + room_bytes);
  auto* codes = workspace.take<int32_t>(padded);
  void* room = workspace.take<std::byte>(room_bytes);

  std::vector<uint32_t> patches;
  if (!sweep_to_codes(plan, bounds, block, codes, static_cast<Real*>(room),
                      most_patches(plan.count), patches, workers)) {
    return 0;
  }
  std::fill(codes + lattice.points() - 1, codes + padded, 0);
  Head head{plan, segments.lane_length, static_cast<uint32_t>(patches.size())};
  const SegmentWords words =
      encode_segments(segments, codes, static_cast<uint16_t*>(room), head.model, workers);

  PayloadWriter writer{payload};
  writer.add(head.bytes(type));
  for (const auto& segment : words) {
    writer.add(std::bit_cast<std::array<std::byte, 4>>(static_cast<uint32_t>(segment.size())));
  }
  for (const auto& segment : words) writer.add(std::as_bytes(std::span(segment)));
  writer.add(std::as_bytes(std::span(patches)));
  for (const size_t at : patches) writer.add(block.subspan(at * sizeof(Real), sizeof(Real)));
  writer.add(block.subspan(plan.count * sizeof(Real)));
  return writer.length;
}

std::vector<Bytes> take_segments(const Segments& segments, PayloadReader& reader) {
  PayloadReader lengths(reader.take(segments.count * sizeof(uint32_t)));
  std::vector<Bytes> found(segments.count);
  for (Bytes& segment : found) {
    const size_t words = lengths.get<uint32_t>();
    if (words < kStateWords || words > most_words(segments.lane_length)) {
      throw_damaged_frame("a segment has an impossible length");
    }
    segment = reader.take(words * sizeof(uint16_t));
  }
  return found;
}

void decode_segment(Bytes segment, uint32_t lane_length, const DecodeTables& tables,
                    int32_t* codes) {
  const size_t count = segment.size() / sizeof(uint16_t);
  std::vector<uint16_t> words(count + kSlackWords);
  std::memcpy(words.data(), segment.data(), segment.size());
  const auto is_state = [](uint32_t state) {
    return state >= kLeastState && state >> kStateBits == 0;
  };
  if (!std::ranges::all_of(load<std::array<uint32_t, kLanes>>(words.data()), is_state) ||
      !segment_coder().decode({words.data(), count}, lane_length, tables, codes)) {
    throw_damaged_frame("a segment does not end where it should");
  }
}

void apply_patches(Bytes positions, Bytes values, size_t width, MutableBytes block) {
  size_t next = 0;
  for (size_t i = 0; i < values.size() / width; ++i) {
    const size_t at = load<uint32_t>(&positions[i * sizeof(uint32_t)]);
    if (at < next || at >= block.size() / width) throw_damaged_frame("a patch is out of place");
    std::memcpy(&block[at * width], &values[i * width], width);
    next = at + 1;
  }
}

template <class Real>
size_t decode_as(Type type, Bytes payload, MutableBytes block, unsigned threads) {
  if (block.size() > kLargestBlock + sizeof(Real) - 1) throw_damaged_frame("a block is too large");
  PayloadReader reader(payload);
  const Head head = Head::read(type, block.size() / sizeof(Real), reader);
  const Lattice lattice(head.plan);
  const Segments segments(lattice.points() - 1, head.lane_length);
  const std::vector<Bytes> words = take_segments(segments, reader);
  const Bytes positions = reader.take(size_t{head.patches} * sizeof(uint32_t));
  const Bytes values = reader.take(size_t{head.patches} * sizeof(Real));
  const Bytes tail = reader.take(block.size() % sizeof(Real));

  const size_t padded = size_t{segments.count} * segments.codes_each();
  Workspace workspace(padded * sizeof(int32_t) + sweep_room(lattice) * sizeof(Real) +
                      sizeof(DecodeTables));
  auto* codes = workspace.take<int32_t>(padded);
  Workers workers(threads_for(threads, segments.count));
  const auto& tables = *new (workspace.take<DecodeTables>(1)) DecodeTables(head.model);
  workers.share(segments.count, segments.count, [&](size_t first, size_t last) {
    for (size_t i = first; i < last; ++i) {
      decode_segment(words[i], segments.lane_length, tables, codes + i * segments.codes_each());
    }
  });
  sweep_to_values(head.plan, codes, block, workspace.take<Real>(sweep_room(lattice)), workers);
  apply_patches(positions, values, sizeof(Real), block);
  std::ranges::copy(tail, block.last(tail.size()).begin());
  return payload.size() - reader.left();
}

}  // namespace

unsigned useful_threads(Type type, Bytes block, unsigned allowed) {
  return threads_for(allowed, segments_for(block.size() / width_of(type)).count);
}

size_t encode(Type type, const Plan& plan, const Bounds& bounds, Bytes block, MutableBytes payload,
              Workers& workers) {
  const auto encoder = type == Type::f32 ? encode_as<float> : encode_as<double>;
  return encoder(type, plan, bounds, block, payload, workers);
}

size_t encode(Type type, const Plan& plan, const Bounds& bounds, Bytes block, MutableBytes payload,
              unsigned threads) {
  Workers workers(useful_threads(type, block, threads));
  return encode(type, plan, bounds, block, payload, workers);
}

size_t decode(Type type, Bytes payload, MutableBytes block, unsigned threads) {
  return (type == Type::f32 ? decode_as<float> : decode_as<double>)(type, payload, block, threads);
}

}  // namespace sluice::multilevel
