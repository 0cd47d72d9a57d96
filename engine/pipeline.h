// Turns a message into frames and back, one chunk at a time, so that callers can send or write
// each frame while it is still in cache. No buffer needs any alignment.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "config/choices.h"
#include "config/mode.h"
#include "engine/device_bytes.h"
#include "engine/frame.h"
#include "engine/place.h"
#include "engine/range.h"

namespace sluice {

// All that decides a message's frames, besides its values.
struct Coding {
  Type type = Type::bytes;
  Mode mode{};  // bytes are lossless whatever it says
  FillValues fill{};
  Codec codec = Codec::automatic;
  DeviceKind device = DeviceKind::automatic;
  std::vector<uint64_t> shape{};  // slowest dimension first; empty if unknown
  int fields = 1;                 // interleaved fields: 2 for complex numbers
  Range range{};                  // of the whole message; needed when mode.rel is set
  bool checksum = false;          // for frames that are stored
  bool verify = false;            // decode each frame, and measure the real error
  // What the caller adds around the frames, which ratio:N counts as part of the size.
  uint64_t message_overhead = 0;
  uint64_t frame_overhead = 0;
  bool binary_step = false;  // huffman too must round to a power of two, as pack always does
  unsigned threads = 1;      // as in Settings; no frame depends on it
  // The longest chunk that the caller can take. Under 1 MiB, all but the last have kChunkBytes.
  size_t largest_chunk = kChunkBytes;
};

// The codec that does the work. Block codecs leave to huffman all but lossy f32 and f64.
Codec codec_used(const Coding& coding);
inline bool codes_blocks(const Coding& coding) { return is_block_codec(codec_used(coding)); }

// The next chunk of a message, of which so many bytes are left. None is longer than the first.
// Blocks are of about equal sizes, and of whole planes or rows if the coding has a shape.
size_t chunk_bytes_for(const Coding& coding, uint64_t bytes_left);

// For what is stored, size matters more than speed. In a Coding, `automatic` means pack.
constexpr Codec codec_for_storage(Codec asked) {
  return asked == Codec::automatic ? Codec::huffman : asked;
}

// What a codec must have to work on to repay the start of a thread.
constexpr size_t bytes_worth_a_thread(Codec codec) {
  return codec == Codec::huffman ? kChunkBytes : 8 * kChunkBytes;
}

// How many of the coding's threads pack or huffman can use on a message.
unsigned threads_for_chunks(const Coding& coding, uint64_t message_bytes);

struct EncodeTotals {
  uint64_t raw_bytes = 0;
  uint64_t frame_bytes = 0;
  double largest_bound = 0;
  double largest_error = 0;  // measured only with Coding::verify
  bool over_ratio = false;   // exact values or the bound needed more than ratio:N allows
  DeviceBytes offloaded{};   // the CPU coded the other raw bytes

  [[nodiscard]] DeviceKind device() const { return offloaded.device(); }

  EncodeTotals& operator+=(const EncodeTotals& other) {
    raw_bytes += other.raw_bytes;
    frame_bytes += other.frame_bytes;
    largest_bound = std::max(largest_bound, other.largest_bound);
    largest_error = std::max(largest_error, other.largest_error);
    over_ratio = over_ratio || other.over_ratio;
    offloaded += other.offloaded;
    return *this;
  }
};

// Gives a message's bytes from `offset` on, as many as `scratch` holds: in `scratch`, or where they
// already lie.
using ChunkSource = std::function<Bytes(uint64_t offset, MutableBytes scratch)>;

class MessageEncoder;
class ResidentMessage;

// Codes one message. Cheap to make; may move between threads, but is used by one at a time.
// Only a block codec uses the coding's threads.
class Encoder {
 public:
  // With `resident`, each chunk and what the source gives are the mirror that it has selected.
  Encoder(const Coding& coding, uint64_t message_bytes, ResidentMessage* resident = nullptr);
  Encoder(Encoder&& other) noexcept;
  Encoder& operator=(Encoder&& other) noexcept;
  ~Encoder();

  // Call it first. Under ratio:N it reads the message, to share the size by what each chunk needs;
  // without it the shares are even. In other modes it does nothing.
  void look_ahead(const ChunkSource& source);
  void look_ahead(Bytes message);

  // How much the next call takes; 0 at the end of the message.
  [[nodiscard]] size_t next_chunk_bytes() const;

  // Codes the next chunk into `frame`, of at least frame_capacity(), and returns its length.
  size_t encode(Bytes chunk, MutableBytes frame);

  // Lets a GPU code some of the blocks at the start of `values`, wherever they lie, and returns the
  // length of their frames. After 0, the next chunk is for encode().
  size_t encode_on_gpu(Source values, Target frames, AfterStream after);

  // Like encode(), but copies the chunk into a stored frame without trying to shrink it.
  size_t store(Bytes chunk, MutableBytes frame);

  [[nodiscard]] const EncodeTotals& totals() const;

 private:
  std::unique_ptr<MessageEncoder> codec_;
};

// Decodes the frame at the start of `bytes` into the start of `out`. Reads nothing outside `bytes`
// and writes exactly raw_bytes. Throws an Error if the frame is cut or damaged, or does not fit.
// Only a block has use for threads, which are as in Settings.
FrameInfo decode_frame(Bytes bytes, MutableBytes out, unsigned threads = 1);

// The bound that huffman may use in full, with any step; or 0. Under ratio:N the size sets the
// step, and an FPGA has only powers of two.
double free_bound(const Coding& coding);

}  // namespace sluice
