#include "engine/threaded_encoder.h"

#include <deque>

#include "engine/chunk_encoder.h"
#include "engine/spares.h"
#include "engine/workers.h"

namespace sluice {
namespace {

struct Room {
  alignas(64) std::array<std::byte, kChunkBytes> chunk;
  std::array<std::byte, frame_capacity(kChunkBytes)> frame;
};

using SpareRooms = Spares<Room, 20>;

// A chunk on its way.
struct Slot {
  Slot(const Coding& coding, uint64_t message_bytes) : encoder(coding, message_bytes) {
    if (!room) room = std::make_unique_for_overwrite<Room>();
  }
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;
  ~Slot() { SpareRooms::keep(std::move(room)); }

  ChunkEncoder encoder;
  std::unique_ptr<Room> room = SpareRooms::take();
  size_t frame_bytes = 0;
};

}  // namespace

struct ThreadedEncoder::State {
  State(const Coding& how, uint64_t bytes, ChunkSource from)
      : coding(how),
        message_bytes(bytes),
        source(std::move(from)),
        leader(how, bytes),
        workers(threads_for_chunks(how, bytes)) {
    leader.look_ahead(source);
  }

  void start_chunk() {
    if (slots.size() < workers.window()) slots.emplace_back(coding, message_bytes);
    Slot& slot = slots[started % workers.window()];
    const MutableBytes scratch = std::span(slot.room->chunk).first(leader.next_chunk_bytes());
    const Bytes chunk = source(started++ * kChunkBytes, scratch);
    leader.hand_over(chunk, slot.encoder);
    workers.add(
        [&slot, chunk] { slot.frame_bytes = slot.encoder.encode(chunk, slot.room->frame); });
  }

  Coding coding;
  uint64_t message_bytes;
  ChunkSource source;
  ChunkEncoder leader;
  std::deque<Slot> slots;  // a ring
  Workers workers;         // after all that its tasks touch
  uint64_t started = 0;
  uint64_t given = 0;
};

bool ThreadedEncoder::suits(const Coding& coding, uint64_t message_bytes) {
  return threads_for_chunks(coding, message_bytes) > 1 && ChunkEncoder::can_hand_over(coding);
}

ThreadedEncoder::ThreadedEncoder(const Coding& coding, uint64_t message_bytes, ChunkSource source)
    : state_(std::make_unique<State>(coding, message_bytes, std::move(source))) {}
ThreadedEncoder::ThreadedEncoder(ThreadedEncoder&& other) noexcept = default;
ThreadedEncoder::~ThreadedEncoder() = default;

Bytes ThreadedEncoder::next() {
  State& state = *state_;
  while (state.started < state.given + state.workers.window() &&
         state.leader.next_chunk_bytes() > 0 && state.leader.is_ready()) {
    state.start_chunk();
  }
  state.workers.finish_oldest();
  const Slot& slot = state.slots[state.given++ % state.workers.window()];
  state.leader.take_back(slot.encoder);
  return Bytes(slot.room->frame).first(slot.frame_bytes);
}

const EncodeTotals& ThreadedEncoder::totals() const { return state_->leader.totals(); }

}  // namespace sluice
