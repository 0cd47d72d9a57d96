#include "gpu/context.h"

#include <algorithm>
#include <exception>
#include <mutex>
#include <vector>

namespace sluice::gpu {
namespace {

// Several blocks share a processor, so that one computes while another waits at a barrier.
constexpr u32 kBusyBlocks = 2;
constexpr u32 kBusyWarps = 16;
constexpr u32 kSharedRowWords = 8192;

u32 tiles_bytes(u32 warps) { return kNotesBytes + warps * kTileBytes; }

u32 warps_that_fit(u32 warps, const runtime::Properties& properties) {
  while (tiles_bytes(warps) > properties.shared_bytes_per_block) warps /= 2;
  return warps;
}

struct Cache {
  std::mutex mutex;
  std::vector<std::unique_ptr<Context>> idle;
};

// Never destroyed: CUDA may be gone by the time that exit handlers run.
Cache& cache() {
  static auto* const kept = new Cache;
  return *kept;
}

std::unique_ptr<Context> take_idle(int gpu) {
  const u64 generation = runtime::generation();
  const std::scoped_lock lock(cache().mutex);
  auto& idle = cache().idle;
  // The one used last is likeliest to have grown enough. One from before a reset stays here for
  // good: its handles must not even be destroyed.
  const auto found = std::find_if(idle.rbegin(), idle.rend(), [&](const auto& context) {
    return context->gpu == gpu && context->generation == generation;
  });
  if (found == idle.rend()) return nullptr;
  auto context = std::move(*found);
  idle.erase(std::next(found).base());
  return context;
}

}  // namespace

void Room::grow(size_t bytes) {
  // Freeing stalls the whole GPU, so grow in few steps.
  bytes = std::max(bytes, 2 * bytes_);
  memory_.reset();
  bytes_ = 0;
  memory_ = {runtime::allocate(bytes, pinned_), {pinned_}};
  bytes_ = bytes;
}

Context::Context(int index)
    : gpu(index), generation(runtime::generation()), properties(runtime::describe(index)) {}

void Context::furnish() {
  if (work.board != nullptr) return;
  runtime::load_kernels(properties);
  work.board = board.reserve<Board>(1);
  work.outcome = outcome.reserve<Outcome>(1);
  runtime::clear(work.board, sizeof(Board), code);
}

runtime::Shape Context::coder_shape(u32 chunks) {
  const u32 warps =
      warps_that_fit(chunks <= properties.processors ? kMostWarps : kBusyWarps, properties);
  const u32 blocks = std::min({chunks, properties.processors * kBusyBlocks, kMostCoderBlocks});
  work.row_words =
      std::min(kSharedRowWords, (properties.shared_bytes_per_block - tiles_bytes(warps)) / 4);
  work.scratch = scratch.reserve<Scratch>(blocks);
  return {blocks, warps, tiles_bytes(warps) + 4 * work.row_words};
}

runtime::Shape Context::planner_shape(u32 segments) const {
  const u32 warps = warps_that_fit(kMostWarps, properties);
  return {segments, warps, tiles_bytes(warps)};
}

Lease::Lease(int gpu, AfterStream after)
    : use_(gpu), context_(take_idle(gpu)), exceptions_(std::uncaught_exceptions()) {
  if (!context_) context_ = std::make_unique<Context>(gpu);
  if (!after) return;
  runtime::record(context_->caller, *after);
  runtime::wait(context_->code, context_->caller);
  runtime::wait(context_->in, context_->caller);
}

Lease::~Lease() {
  if (std::uncaught_exceptions() > exceptions_) return;
  const std::scoped_lock lock(cache().mutex);
  cache().idle.push_back(std::move(context_));
}

}  // namespace sluice::gpu
