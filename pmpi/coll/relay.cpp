#include "pmpi/coll/relay.h"

#include <algorithm>

namespace sluice::pmpi {
namespace {

void send_part(Call& call, Courier& courier, int to, const UserBuffer& data) {
  Packer packer(call, data, call.mode_for(data));
  for (uint64_t left = chunks_in(data.size()); left > 0; --left) courier.send(to, packer.next());
}

void receive_part(Courier& courier, int from, const UserBuffer& room) {
  for (uint64_t index = 0; index < chunks_in(room.size()); ++index) {
    courier.unpack(courier.receive(from), chunk_of(room, index));
  }
}

void forward(Courier& courier, int from, int to, uint64_t parcels) {
  for (; parcels > 0; --parcels) courier.send(to, courier.receive(from));
}

void copy_own_part(const Call& call) {
  if (call.in_place) return;
  const UserBuffer room = call.in(call.root).data();
  const UserBuffer data = call.out(call.root).data();
  room.copy_from(data.slice(0, std::min(data.size(), room.size())));
}

}  // namespace

void tree_bcast(Call& call, Courier& courier, const Tree& tree, const UserBuffer& data,
                const Mode& mode, bool round_root) {
  const uint64_t chunks = chunks_in(data.size());
  std::optional<Packer> packer;
  if (tree.is_root()) {
    packer.emplace(call, data, mode);
  } else {
    courier.expect(tree.parent(), chunks);
  }
  for (uint64_t index = 0; index < chunks; ++index) {
    const Parcel parcel = packer ? packer->next() : courier.receive(tree.parent());
    for (const Tree::Branch& branch : tree.branches()) courier.send(branch.front(), parcel);
    if (!packer || round_root) courier.unpack(parcel, chunk_of(data, index));
  }
}

void tree_gather(Call& call, Courier& courier, const Tree& tree) {
  const uint64_t chunks = chunks_in((tree.is_root() ? call.in : call.out)(call.root).bytes());
  for (const Tree::Branch& branch : tree.branches())
    courier.expect(branch.front(), branch.size() * chunks);
  if (tree.is_root()) {
    copy_own_part(call);
    for (const Tree::Branch& branch : tree.branches()) {
      for (const int rank : branch) receive_part(courier, branch.front(), call.in(rank).data());
    }
    return;
  }
  send_part(call, courier, tree.parent(), call.out(call.root).data());
  for (const Tree::Branch& branch : tree.branches()) {
    forward(courier, branch.front(), tree.parent(), branch.size() * chunks);
  }
}

void tree_scatter(Call& call, Courier& courier, const Tree& tree) {
  if (tree.is_root()) {
    for (const Tree::Branch& branch : tree.branches()) {
      for (const int rank : branch) send_part(call, courier, branch.front(), call.out(rank).data());
    }
    copy_own_part(call);
    return;
  }
  const UserBuffer room = call.in(call.root).data();
  const uint64_t chunks = chunks_in(room.size());
  courier.expect(tree.parent(), chunks);
  for (const Tree::Branch& branch : tree.branches())
    courier.expect(tree.parent(), branch.size() * chunks);
  receive_part(courier, tree.parent(), room);
  for (const Tree::Branch& branch : tree.branches()) {
    forward(courier, tree.parent(), branch.front(), branch.size() * chunks);
  }
}

void ring_allgather(Call& call, Courier& courier, const UserBuffer& own, const Mode& mode,
                    const BlockOf& block_of) {
  const Ring ring(*call.team);
  uint64_t most_chunks = chunks_in(own.size());
  for (int step = 1; step < ring.size(); ++step) {
    const uint64_t chunks = chunks_in(block_of(ring.behind(step)).size());
    courier.expect(ring.previous(), chunks);
    most_chunks = std::max(most_chunks, chunks);
  }
  Packer packer(call, own, mode);
  for (uint64_t first = 0; first < most_chunks; first += kChunksPerLap) {
    for (int step = 0; step < ring.size(); ++step) {
      const UserBuffer block = block_of(ring.behind(step));
      const uint64_t end =
          std::min(first + kChunksPerLap, chunks_in((step == 0 ? own : block).size()));
      for (uint64_t index = first; index < end; ++index) {
        const Parcel parcel = step == 0 ? packer.next() : courier.receive(ring.previous());
        if (step + 1 < ring.size()) courier.send(ring.next(), parcel);
        if (index < chunks_in(block.size())) courier.unpack(parcel, chunk_of(block, index));
      }
    }
  }
}

}  // namespace sluice::pmpi
