#include "pmpi/coll/sums.h"

#include <array>
#include <cmath>
#include <cstring>

#include "engine/fp_environment.h"
#include "pmpi/coll/relay.h"
#include "pmpi/p2p/progress.h"

namespace sluice::pmpi {
namespace {

bool bounds_sums(const Mode& mode) { return mode.lossy() && mode.pwrel == 0 && mode.ratio == 0; }

// Never more than an exact share, even where the division rounds up to a power of two.
Mode share_of(double bound, int roundings) {
  return in_default_fp_environment([&] {
    const double share = bound / std::max(roundings, 1);
    return Mode{.abs = share * roundings > bound ? std::nextafter(share, 0.0) : share};
  });
}

// `out` may be `a` or `b`, or start before them.
template <class Real>
[[gnu::always_inline]] inline void add_as(const std::byte* a, const std::byte* b, std::byte* out,
                                          size_t bytes) {
  typedef Real Vector __attribute__((vector_size(64)));  // NOLINT(modernize-use-using)
  const auto add = [&]<class Unit>(size_t at, Unit&& x, Unit&& y) {
    std::memcpy(&x, a + at, sizeof x);
    std::memcpy(&y, b + at, sizeof y);
    x += y;
    std::memcpy(out + at, &x, sizeof x);
  };
  size_t at = 0;
  for (; at + sizeof(Vector) <= bytes; at += sizeof(Vector)) add(at, Vector{}, Vector{});
  for (; at < bytes; at += sizeof(Real)) add(at, Real{}, Real{});
}

// One chunk of a running sum.
class Partial {
 public:
  explicit Partial(const UserBuffer& input) : sum_(input) {}

  // Adds a parcel; the sum goes to `out`, or else to memory of ours.
  void add(Courier& courier, const Parcel& parcel, const UserBuffer* out) {
    Buffer memory(sum_.size());
    const UserBuffer arrived = sum_.moved_to(memory.data());
    courier.unpack(parcel, arrived);
    courier.settle();
    const UserBuffer& total = out != nullptr && out->contiguous() ? *out : arrived;
    const Buffer scratch(sum_.size());
    const Bytes so_far = sum_.view(0, scratch.first(sum_.size()));
    const bool single = sum_.layout().content().type == Type::f32;
    in_default_fp_environment([&] {
      (single ? add_as<float> : add_as<double>)(arrived.address(), so_far.data(), total.address(),
                                                sum_.size());
      return 0;
    });
    if (out != nullptr && &total != out) out->copy_from(total);
    sum_ = total;
    memory_ = std::move(memory);
  }

  [[nodiscard]] const UserBuffer& sum() const { return sum_; }

 private:
  UserBuffer sum_;
  Buffer memory_;
};

// Between the ranks of a host, `leaders` passes exact values, so only the hosts round.
void tree_sum(Call& call, Courier& courier, const Tree& tree, Algorithm shape, double bound) {
  const Team& team = *call.team;
  const UserBuffer input = call.out(team.rank()).data();
  const UserBuffer output = tree.is_root() ? call.in(team.rank()).data() : UserBuffer();
  const bool by_host = shape == Algorithm::leaders;
  const Mode mode = share_of(bound, (by_host ? team.hosts() : team.size()) - 1);
  const bool exact = by_host && !tree.is_root() &&
                     team.member(tree.parent()).host == team.member(team.rank()).host;

  for (const Tree::Branch& branch : tree.branches())
    courier.expect(branch.front(), chunks_in(input.size()));
  SumPacker packer(call, input, mode, exact);
  for (uint64_t index = 0; index < chunks_in(input.size()); ++index) {
    Partial partial(chunk_of(input, index));
    const UserBuffer out = tree.is_root() ? chunk_of(output, index) : UserBuffer();
    for (const Tree::Branch& branch : tree.branches()) {
      partial.add(courier, courier.receive(branch.front()), tree.is_root() ? &out : nullptr);
    }
    if (!tree.is_root()) courier.send(tree.parent(), packer.next(partial.sum()));
  }
}

UserBuffer lap_of(const UserBuffer& block, uint64_t first_chunk) {
  const uint64_t start = std::min(first_chunk * kChunkBytes, block.size());
  return block.slice(start, std::min(kChunksPerLap * kChunkBytes, block.size() - start));
}

// Each block's sum starts at the rank after its owner, and goes once around the ring.
void ring_sum(Call& call, Courier& courier, const BlockOf& input_of, const UserBuffer& output,
              double bound) {
  const Ring ring(*call.team);
  const Mode mode = share_of(bound, ring.size() - 1);
  uint64_t most_chunks = 0;
  for (int step = 1; step <= ring.size(); ++step) {
    const uint64_t chunks = chunks_in(input_of(ring.behind(step)).size());
    if (step > 1) courier.expect(ring.previous(), chunks);
    most_chunks = std::max(most_chunks, chunks);
  }
  for (uint64_t first = 0; first < most_chunks; first += kChunksPerLap) {
    for (int step = 1; step <= ring.size(); ++step) {
      const UserBuffer input = lap_of(input_of(ring.behind(step)), first);
      const bool own = step == ring.size();
      SumPacker packer(call, input, mode);
      for (uint64_t index = 0; index < chunks_in(input.size()); ++index) {
        Partial partial(chunk_of(input, index));
        const UserBuffer out = own ? chunk_of(output, first + index) : UserBuffer();
        if (step > 1) partial.add(courier, courier.receive(ring.previous()), own ? &out : nullptr);
        if (!own) courier.send(ring.next(), packer.next(partial.sum()));
      }
    }
  }
}

// Near-equal blocks of whole cache lines, and so of whole values.
BlockOf blocks_of(const UserBuffer& data, int ranks) {
  const uint64_t block = ((data.size() + ranks - 1) / ranks + 63) / 64 * 64;
  return [data, block](int rank) {
    const uint64_t start = std::min(rank * block, data.size());
    return data.slice(start, std::min(block, data.size() - start));
  };
}

}  // namespace

bool could_round_sum(MPI_Datatype type, MPI_Op operation) {
  if (operation != MPI_SUM) return false;
  if (settings().rules.empty() && settings().policy != Policy::estimate &&
      !bounds_sums(settings().mode_for({.family = Family::reduce, .type = Type::f64}))) {
    return false;
  }
  const auto layout = layout_of(type);
  // An addition of halves rounds so coarsely that their sums are left to MPI.
  const Type values = layout->content().type;
  return (values == Type::f32 || values == Type::f64) && layout->dense() && layout->size() <= 16;
}

double agree_on_bound(const Call& call, const UserBuffer& input) {
  Mode mode = call.mode_for(input);
  if (settings().rules.empty() && mode.rel == 0) return mode.abs;

  // A rule can see a communicator's name, which may differ between ranks: the strictest wins.
  const double none = std::numeric_limits<double>::infinity();
  const Range mine = bounds_sums(mode) ? input.range(settings().fill, settings().device) : Range{};
  std::array<double, 5> least = {bounds_sums(mode) ? 1.0 : 0.0, mode.abs > 0 ? mode.abs : none,
                                 mode.rel > 0 ? mode.rel : none, mine.min, -mine.max};
  progress::block_in([&] {
    return PMPI_Allreduce(MPI_IN_PLACE, least.data(), least.size(), MPI_DOUBLE, MPI_MIN,
                          call.comm->handle());
  });
  const auto [lossy, abs, rel, min, negated_max] = least;
  if (lossy == 0) return 0;
  return absolute_bound({.abs = abs < none ? abs : 0, .rel = rel < none ? rel : 0},
                        {min, -negated_max});
}

int sum_to_root(Call& call, Algorithm algorithm, double bound) {
  Courier courier(call);
  tree_sum(call, courier, Tree(*call.team, call.root, algorithm), algorithm, bound);
  return courier.finish();
}

// Half the bound goes to the inputs, and half to the result on its way out.
int sum_to_all(Call& call, Algorithm algorithm, double bound) {
  Courier courier(call);
  const Team& team = *call.team;
  const Mode half = share_of(bound, 2);
  const UserBuffer output = call.in(team.rank()).data();
  if (algorithm == Algorithm::ring) {
    const BlockOf output_of = blocks_of(output, team.size());
    const UserBuffer own = output_of(team.rank());
    ring_sum(call, courier, blocks_of(call.out(team.rank()).data(), team.size()), own, half.abs);
    ring_allgather(call, courier, own, half, output_of);
  } else {
    const Tree tree(team, 0, algorithm);
    tree_sum(call, courier, tree, algorithm, half.abs);
    tree_bcast(call, courier, tree, output, half, true);
  }
  return courier.finish();
}

int sum_and_scatter(Call& call, double bound) {
  Courier courier(call);
  const BlockOf input_of = [&](int rank) { return call.out(rank).data(); };
  ring_sum(call, courier, input_of, call.in(call.team->rank()).data(), bound);
  return courier.finish();
}

}  // namespace sluice::pmpi
