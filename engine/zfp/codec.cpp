#include "engine/zfp/codec.h"

#include <algorithm>
#include <utility>

#include "engine/multilevel/payload_reader.h"
#include "engine/workers.h"
#include "engine/zfp/carried.h"
#include "engine/zfp/segment.h"

namespace sluice::zfp {
namespace {

using Segments = std::vector<Segment>;

constexpr size_t kBytesWorthAThread = size_t{128} << 10;

template <class Real>
std::vector<std::byte> list_hidden(const Bounds& bounds, Bytes block) {
  const Mask<Real> mask(bounds);
  std::vector<uint32_t> positions;
  for (size_t i = 0; i < block.size() / sizeof(Real); ++i) {
    if (mask.hides(load<BitsOf<Real>>(&block[i * sizeof(Real)]))) positions.push_back(i);
  }
  return carried_list(positions, block, sizeof(Real));
}

class BlockEncoder {
 public:
  BlockEncoder(const Request& request, Bytes block, unsigned threads)
      : request_(request),
        width_(width_of(request.type)),
        block_(block),
        tail_(block.last(block.size() % width_)),
        hidden_((width_ == 4 ? list_hidden<float> : list_hidden<double>)(request.bounds, block)),
        workers_(threads_for(threads, block.size() / kBytesWorthAThread)) {}

  Encoded run(MutableBytes payload) {
    plan_ = plan_for(request_.budget);
    const Bounds& bounds = request_.bounds;
    if (!plan_.cell_bits && !(bounds.absolute > 0) && !(bounds.pwrel > 0)) return {SIZE_MAX};
    Segments segments = code(0);
    const auto misses = [](const Segment& segment) { return !segment.misses.empty(); };
    if (plan_.cell_bits && std::ranges::any_of(segments, misses)) {
      plan_ = plan_for(std::nullopt);
      segments = code(0);
    }
    if (request_.budget && !plan_.cell_bits) refine(segments, *request_.budget);
    return write(segments, payload);
  }

 private:
  [[nodiscard]] Plan plan_for(std::optional<size_t> budget) const {
    return make_plan(request_.type, block_.size() / width_, request_.shape, budget,
                     hidden_.size() + tail_.size());
  }

  Segments code(int finer) {
    Segments segments(segment_count(plan_.layout));
    workers_.share(segments.size(), segments.size(), [&](size_t first, size_t last) {
      for (size_t i = first; i < last; ++i) {
        segments[i] = encode_segment(request_.type, plan_, request_.bounds, finer, block_,
                                     cells_of(plan_.layout, i));
      }
    });
    return segments;
  }

  [[nodiscard]] size_t most_bytes(const Segment& segment) const {
    return sizeof(uint32_t) + 8 * segment.words.size() +
           segment.misses.size() * most_carried_bytes(width_);
  }

  // Spends what the bounds leave of the budget. A bit more for each value costs at most about that.
  void refine(Segments& segments, size_t budget) {
    size_t used = kHeadBytes + hidden_.size() + tail_.size();
    for (const Segment& segment : segments) used += most_bytes(segment);
    const size_t plane_bytes = divide_up(plan_.layout.cells() * plan_.layout.cell_size(), 8);
    bool all_fit = true;
    for (size_t finer = 0; all_fit && used < budget && finer < 8 * width_;) {
      finer += std::max<size_t>(1, (budget - used) / plane_bytes);
      Segments better = code(static_cast<int>(finer));
      for (size_t i = 0; i < segments.size(); ++i) {
        const size_t with = used - most_bytes(segments[i]) + most_bytes(better[i]);
        all_fit &= with <= budget;
        if (with > budget) continue;
        used = with;
        segments[i] = std::move(better[i]);
      }
    }
  }

  [[nodiscard]] Encoded write(const Segments& segments, MutableBytes payload) const {
    Encoded made;
    std::vector<uint32_t> misses;
    std::vector<uint32_t> lengths;
    for (const Segment& segment : segments) {
      misses.insert(misses.end(), segment.misses.begin(), segment.misses.end());
      if (!plan_.cell_bits) lengths.push_back(segment.words.size());
      made.bound = std::max(made.bound, segment.bound);
    }
    std::ranges::sort(misses);
    const std::vector<std::byte> missed = carried_list(misses, block_, width_);
    const auto add = [&](Bytes part) {
      const size_t at = std::exchange(made.bytes, made.bytes + part.size());
      if (made.bytes <= payload.size()) std::ranges::copy(part, payload.data() + at);
    };
    add(Head{plan_, static_cast<uint32_t>(hidden_.size() + missed.size())}.bytes());
    add(std::as_bytes(std::span(lengths)));
    for (const Segment& segment : segments) add(std::as_bytes(std::span(segment.words)));
    for (const Bytes part : {Bytes(hidden_), Bytes(missed), tail_}) add(part);
    return made;
  }

  const Request& request_;
  size_t width_;
  Bytes block_;
  Bytes tail_;
  std::vector<std::byte> hidden_;
  Workers workers_;
  Plan plan_;
};

std::vector<Bytes> take_streams(const Plan& plan, multilevel::PayloadReader& reader) {
  std::vector<Bytes> streams(segment_count(plan.layout));
  const Bytes lengths = reader.take(plan.cell_bits ? 0 : streams.size() * sizeof(uint32_t));
  for (uint32_t i = 0; i < streams.size(); ++i) {
    const CellRange cells = cells_of(plan.layout, i);
    streams[i] =
        reader.take(plan.cell_bits ? stream_bytes(cells.last - cells.first, *plan.cell_bits)
                                   : size_t{8} * load<uint32_t>(&lengths[i * sizeof(uint32_t)]));
  }
  return streams;
}

}  // namespace

Encoded encode(const Request& request, Bytes block, MutableBytes payload, unsigned threads) {
  require_library();
  return BlockEncoder(request, block, threads).run(payload);
}

size_t decode(Type type, Bytes payload, MutableBytes block, unsigned threads) {
  require_library();
  const size_t width = width_of(type);
  multilevel::PayloadReader reader(payload);
  const Head head = Head::read(type, block.size() / width, reader.take(kHeadBytes));
  const std::vector<Bytes> streams = take_streams(head.plan, reader);
  const Bytes carried = reader.take(head.carried_bytes);
  const Bytes tail = reader.take(block.size() % width);
  Workers workers(threads_for(threads, block.size() / kBytesWorthAThread));
  workers.share(streams.size(), streams.size(), [&](size_t first, size_t last) {
    for (size_t i = first; i < last; ++i) {
      decode_segment(type, head.plan, streams[i], cells_of(head.plan.layout, i), block);
    }
  });
  restore_carried(carried, width, block);
  std::ranges::copy(tail, block.last(tail.size()).begin());
  return payload.size() - reader.left();
}

}  // namespace sluice::zfp
