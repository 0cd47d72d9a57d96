// The frames of the block codecs, multilevel and zfp. They predict along all axes of an array, and
// so take chunks of up to kBlockChunkBytes.
#pragma once

#include <optional>

#include "engine/blocks/bound_search.h"
#include "engine/message_encoder.h"
#include "engine/multilevel/planner.h"
#include "engine/rate/control.h"

namespace sluice {

// Codes the blocks of one message, in order, in any FP environment. An Encoder has one if
// codes_blocks().
class BlockEncoder final : public MessageEncoder {
 public:
  BlockEncoder(Coding coding, uint64_t message_bytes);

  void look_ahead(const ChunkSource& source) override;
  [[nodiscard]] size_t next_chunk_bytes() const override;
  size_t encode(Bytes block, MutableBytes frame) override;
  size_t store(Bytes block, MutableBytes frame) override;
  size_t encode_on_gpu(Source values, Target frames, AfterStream after) override;

 private:
  // Below this, much of a multilevel payload is its plan and its coders' states.
  static constexpr size_t kSmallPayload = 1024;

  // A payload that lies in place; with no bytes, the block is better stored.
  struct Payload {
    size_t bytes = 0;
    double bound = 0;
    double pwrel = 0;
    bool nested = false;
    std::optional<Header> sole{};  // of the one frame that would be nested, and stands alone
  };

  [[nodiscard]] std::optional<size_t> budget(size_t block_bytes, const EncodeTotals& so_far) const;
  [[nodiscard]] Coding for_huffman(const Mode& mode) const;
  [[nodiscard]] double bound_of_block(double absolute, Bytes block) const;
  [[nodiscard]] double least_huffman_size(const Mode& mode, Bytes block) const;
  [[nodiscard]] bool huffman_may_fit(const Mode& mode, Bytes block, size_t bytes) const;
  [[nodiscard]] multilevel::Bounds bounds_with(double absolute) const;
  [[nodiscard]] multilevel::Plan plan_for(double absolute, Bytes block) const;
  [[nodiscard]] size_t run_multilevel(const multilevel::Plan& plan, double absolute, Bytes block,
                                      MutableBytes room) const;
  [[nodiscard]] BoundTrial search_bound(const BoundSearch& search, Bytes block,
                                        MutableBytes room) const;
  std::optional<Payload> fill_budget(size_t most, Bytes block, MutableBytes room);
  [[nodiscard]] double guess_bound(BoundSearch search, Bytes block) const;
  void count(const EncodeTotals& frames);
  Payload code(Bytes block, MutableBytes room);
  Payload code_multilevel(Bytes block, MutableBytes room);
  Payload code_to_size(size_t most, Bytes block, MutableBytes room);
  Payload code_zfp(Bytes block, MutableBytes room);
  [[nodiscard]] Payload code_nested(std::optional<size_t> most, Bytes block,
                                    MutableBytes room) const;
  size_t finish(const Payload& payload, Bytes block, MutableBytes frame);

  // In on_gpu.cpp.
  size_t zfp_on_gpu(Source values, Target frames, AfterStream after);
  size_t multilevel_on_gpu(Source values, Target frames, AfterStream after);
  std::vector<Source> blocks_for_gpu(Source values, AfterStream after);
  [[nodiscard]] bool huffman_fits(Bytes block, MutableBytes room, AfterStream after) const;
  size_t count_gpu_run(EncodeTotals made, size_t taken, size_t offered);

  Coding coding_;
  uint64_t message_bytes_;
  std::vector<uint64_t> shape_;  // from the first block that shows one
  std::optional<RateControl> rate_;
  double last_bound_ = 0;  // that ratio:N led to
  // The GPU tries no block that starts before this, and only a few at once after a refusal.
  uint64_t gpu_from_ = 0;
  size_t most_gpu_blocks_ = SIZE_MAX;
};

}  // namespace sluice
