// One frame of any codec.
#include <algorithm>
#include <filesystem>
#include <memory>

#include "engine/bits.h"
#include "engine/buffers.h"
#include "tests/fuzz/targets.h"

namespace sluice::fuzz {
namespace {

constexpr size_t kFrameBytesOffset = 12;
constexpr size_t kChecksumOffset = 28;

// Mends the length and the checksum, so that bytes can be added and taken away.
Buffer mended_frame(Bytes input) {
  Buffer frame(round_up(std::max(input.size(), kFrameHeaderBytes), 16));
  std::ranges::copy(input, frame.begin());
  put(&frame[kFrameBytesOffset], static_cast<uint32_t>(frame.size()));
  put(&frame[kChecksumOffset], uint32_t{0});
  return frame;
}

void decode_any_frame(Bytes input) {
  const Buffer frame = mended_frame(input);
  const size_t bytes = read_frame_header(frame).raw_bytes;
  const auto first = std::make_unique_for_overwrite<std::byte[]>(bytes);
  decode_frame(frame, {first.get(), bytes});
  Buffer second(bytes, std::byte{0x5a});
  decode_frame(frame, second);
  require(std::ranges::equal(Bytes(first.get(), bytes), second),
          "a frame decodes to the same bytes, whatever the buffer held");
}

void add_frames(Bytes frames, Seeds& seeds) {
  while (!frames.empty()) {
    const FrameInfo info = read_frame_header(frames);
    if (info.codec != Codec::zfp || kHasZfp) {
      seeds.emplace_back(frames.data(), frames.data() + info.frame_bytes);
    }
    frames = frames.subspan(info.frame_bytes);
  }
}

void add_coded(Coding coding, Bytes values, Seeds& seeds) {
  coding.device = DeviceKind::cpu;
  coding.largest_chunk = kBlockChunkBytes;
  Buffer frames(frames_capacity(values.size()));
  frames.resize(BufferEncoder(std::move(coding), values).encode(frames));
  add_frames(frames, seeds);
}

Seeds frame_seeds() {
  Seeds seeds;
  for (const auto& entry : std::filesystem::directory_iterator(SLUICE_TESTS_FOLDER "/engine")) {
    if (entry.path().extension() == ".bin") add_frames(read_file(entry.path()), seeds);
  }
  const std::vector<std::vector<uint64_t>> shapes{{600}, {20, 30}, {6, 10, 10}, {3, 4, 5, 10}};
  for (const Codec codec : built_codecs()) {
    for (const Type type : {Type::f32, Type::f64}) {
      for (const char* mode : {"lossless", "abs:1e-3", "pwrel:1e-2", "ratio:6"}) {
        for (std::vector<uint64_t> shape : shapes) {
          shape[0] *= is_block_codec(codec) ? 8 : 1;
          Buffer values = smooth_values(type, is_block_codec(codec) ? 4800 : 600, shape.back());
          std::fill_n(&values[800], 16, std::byte{0xff});  // NaNs
          add_coded({.type = type, .mode = parse_mode(mode), .codec = codec, .shape = shape},
                    values, seeds);
        }
      }
    }
    // Tiny frames of many values: several tiles, segments or nested frames.
    add_coded({.type = Type::f32, .mode = {.abs = 1}, .codec = codec},
              smooth_values(Type::f32, 150'000, 500), seeds);
  }
  return seeds;
}

}  // namespace

const Parser kFrames{"frames", decode_any_frame, frame_seeds};

}  // namespace sluice::fuzz
