// What the hosts of the encoder and the decoder share.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "engine/gpu.h"
#include "gpu/context.h"
#include "gpu/multilevel/jobs.h"

namespace sluice::gpu::ml {

// Collects the parts of a job, and launches it unless none has work.
template <class Job>
class Launch {
 public:
  template <class Part>
  void add(const Part& part, size_t teams) {
    if (teams == 0) return;
    job_.parts[parts_++] = part;
    job_.teams_each = std::max<u32>(job_.teams_each, teams);
  }

  void start(const Context& context, u32 warps = kTeamWarps, u32 shared_bytes = 0) const {
    static_assert(sizeof(Job) <= 4096);
    if (parts_ == 0) return;
    runtime::launch(job_, {parts_ * job_.teams_each, warps, shared_bytes}, context.code);
  }

 private:
  Job job_{};
  u32 parts_ = 0;
};

// Deals out one Room. `take_all` is called twice: to measure, and then with the memory.
class Shares {
 public:
  template <class TakeAll>
  static void deal(Room& room, TakeAll take_all) {
    Shares shares;
    take_all(shares);
    shares.next_ = std::bit_cast<uintptr_t>(room.reserve(shares.next_));
    take_all(shares);
  }

  template <class T = u8>
  T* take(size_t count) {
    return std::bit_cast<T*>(std::exchange(next_, next_ + round_up(count * sizeof(T), 256)));
  }

  auto operator<=>(const Shares&) const = default;

 private:
  uintptr_t next_ = 0;
};

template <class T>
auto* bytes_at(std::span<T> bytes) {
  return reinterpret_cast<std::conditional_t<std::is_const_v<T>, const u8, u8>*>(bytes.data());
}

// Whether kernels work on it where it lies. Anything else is copied.
template <class Span>
bool is_in_reach(const Context& context, const Placed<Span>& buffer, size_t alignment = 1) {
  return buffer.place.gpu == context.gpu &&
         std::bit_cast<uintptr_t>(buffer.bytes.data()) % alignment == 0;
}

// The list must stay as it is until the stream has passed, so there is one copy for each wait.
void copy_pieces(Context& context, std::span<const Piece> pieces);

// The checksums of a batch of frames on the device, which are aligned as frames are.
class Checksums {
 public:
  static constexpr size_t kOffset = kFrameHeaderBytes - sizeof(u32);  // of one, in its frame
  static constexpr size_t kLongestFrame = 2 * format::kLargestBlock;
  using Spans = std::array<std::array<u32, kLongestFrame / kCrcSpan>, kBatch>;

  // `spans` is pinned.
  explicit Checksums(Spans& spans) : spans_(spans) {}

  // `header` is a copy on the host.
  void add(size_t block, const void* header, const u8* frame, size_t bytes);
  void start(const Context& context) const;

  // Once the stream has passed.
  [[nodiscard]] u32 of(size_t block) const;

 private:
  Spans& spans_;
  std::array<u32, kBatch> counts_{};
  Launch<ChecksumJob> launch_;
};

// One block in the sweep.
struct Sweep {
  format::Plan plan;
  u8* values = nullptr;  // an encoder only reads them
  Lanes lanes{};
  std::array<u8*, 2> known{};  // before the last pass, and before the one before it
  PatchMap patches{};

  [[nodiscard]] u32 codes() const { return format::Lattice(plan).points() - 1; }
  [[nodiscard]] size_t padded_codes() const {
    return size_t{lanes.segments} * kLanes * lanes.length;
  }
  void take_known(Shares& shares, size_t width);
};

// Without bounds it decodes.
void launch_sweeps(const Context& context, Type type, std::span<const Sweep> sweeps,
                   const format::Bounds* bounds);

}  // namespace sluice::gpu::ml
