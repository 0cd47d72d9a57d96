// A message travels as a run of batches: a header, then whole frames. docs/protocol.md has more.
#pragma once

#include <cstdint>
#include <cstring>

#include "transports/buffer.h"
#include "transports/transport.h"

namespace sluice {

struct BatchHeader {
  uint64_t seal = 0;           // marks a first batch, which travels among the program's messages
  uint64_t message_bytes = 0;  // before coding
  uint32_t sender = 0;         // rank in the job
  uint32_t number = 0;         // of the message, counted by its sender
  uint32_t bytes = 0;          // of this batch, header included
  uint16_t ahead = 0;          // at least so many batches follow; 0 only in the last
  uint8_t paced = 0;           // whether the sender listens for credits
  uint8_t announced = 0;       // marks a first batch that holds an announcement, and no frame
};
static_assert(sizeof(BatchHeader) == 32);

inline constexpr size_t kLargestBatch = 512 << 10;

// A paced sender stays at most this many batches ahead, which bounds memory on both sides.
inline constexpr uint64_t kWindowBatches = 48;

// Says that the receiver will stay until the message is complete, and how far it has come.
struct Credit {
  uint32_t number = 0;
  uint32_t batches = 0;
};
inline constexpr int kCreditTag = 0;
inline constexpr int kAnnouncementTag = 1;

// A batch's first piece has a tag apart from the rest, so that receives for several first pieces
// can be posted before their batches' lengths are known. Collectives have a third kind of tag.
inline int numbers_in(int tags) { return (tags - kNoteTags) / 3; }
inline int head_tag(uint32_t number, int tags) {
  return kNoteTags + 3 * static_cast<int>(number % numbers_in(tags));
}
inline int tail_tag(uint32_t number, int tags) { return head_tag(number, tags) + 1; }
inline int parcel_tag(int lane) { return kNoteTags + 2 + 3 * lane; }

inline BatchHeader header_of(const Buffer& batch) {
  BatchHeader header;
  std::memcpy(&header, batch.data(), sizeof header);
  return header;
}

inline void set_header(const Buffer& batch, const BatchHeader& header) {
  std::memcpy(batch.data(), &header, sizeof header);
}

}  // namespace sluice
