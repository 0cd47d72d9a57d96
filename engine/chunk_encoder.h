// The frames of pack and huffman, which take chunks of kChunkBytes.
#pragma once

#include <memory>
#include <optional>

#include "engine/chunk_coder.h"
#include "engine/fpga/coder.h"
#include "engine/message_encoder.h"
#include "engine/rate/control.h"

namespace sluice {

// Codes the chunks of one message, in order, in any FP environment. An Encoder has one unless
// codes_blocks().
class ChunkEncoder final : public MessageEncoder {
 public:
  ChunkEncoder(const Coding& coding, uint64_t message_bytes, ResidentMessage* resident = nullptr);

  void look_ahead(const ChunkSource& source) override;
  [[nodiscard]] size_t next_chunk_bytes() const override;
  size_t encode(Bytes chunk, MutableBytes frame) override;
  size_t store(Bytes chunk, MutableBytes frame) override;

  // In place of encode(). A helper is another encoder of the same message. After hand_over() it
  // can encode that chunk on any thread; then it is taken back, in order.
  static bool can_hand_over(const Coding& coding);
  // False while the next chunk must wait for one to be taken back.
  [[nodiscard]] bool is_ready() const { return !rate_ || rate_->can_share(); }
  void hand_over(Bytes chunk, ChunkEncoder& helper);
  void take_back(const ChunkEncoder& helper);

  // Plans the chunk that was handed over, and adds it to a batch if the card can code it. Once the
  // batch has been started, encode() picks up the result.
  void send_ahead(Bytes chunk, const std::shared_ptr<FpgaBatch>& batch);

 private:
  // How an encoder comes by its next chunk: by itself, or from another, which may have studied it.
  // A chunk that was sent ahead to an FPGA has been planned, too.
  enum class Start : uint8_t { own, handed, studied, planned };

  void begin_chunk();
  ChunkCoder coder_for(Bytes chunk, MutableBytes payload);
  Coded code_with(const ChunkCoder& coder);
  Coded code(Bytes chunk, MutableBytes frame);
  size_t finish(const Coded& coded, Bytes chunk, MutableBytes frame);
  void count(const EncodeTotals& frame);

  Type type_;
  bool checksum_;
  bool verify_;
  double pwrel_;
  uint64_t message_bytes_;
  ResidentMessage* resident_;
  std::optional<CudaDevice> cuda_;
  std::optional<FpgaCoder> fpga_;
  pack::Planner planner_;
  std::optional<int> exponent_;
  std::optional<RateControl> rate_;
  Share share_;  // of the chunk at hand, under ratio:N
  std::unique_ptr<huffman::Encoder> huffman_;
  EncodeTotals last_frame_;
  uint64_t handed_bytes_ = 0;  // that helpers still have
  Start start_ = Start::own;
  std::optional<pack::Estimate> planned_;
};

}  // namespace sluice
