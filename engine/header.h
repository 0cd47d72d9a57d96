// All of a frame's header, and its checksum: the engine's own view of a frame.
#pragma once

#include "engine/frame.h"
#include "engine/pack/format.h"

namespace sluice {

inline constexpr size_t kFrameAlignment = 16;

struct Header : FrameInfo {
  bool checksum = false;
  pack::Parameters pack{};  // huffman has the same, but keeps its predictor in the payload
  bool nested = false;      // of a block codec: the payload is a run of frames of small chunks
};

// With zeros in place of a checksum.
std::array<std::byte, kFrameHeaderBytes> header_bytes(const Header& header);

// Throws as read_frame_header() does.
Header parse_header(Bytes bytes);

// Pads a payload that lies in place, and writes the header before it. Sets frame_bytes.
void seal_frame(Header& header, size_t payload_bytes, MutableBytes frame);

// Throws an Error if the frame is cut or fails its checksum.
void check_frame(const Header& header, Bytes bytes);

[[noreturn]] void throw_damaged_frame(std::string_view what);

}  // namespace sluice
