// Each of these takes any bytes. A sluice::Error is a fair answer; a crash, a hang, any
// other exception or a broken promise is a find.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "config/error.h"
#include "engine/frame.h"

namespace sluice::fuzz {

using Buffer = std::vector<std::byte>;
using Seeds = std::vector<Buffer>;

inline constexpr bool kHasZfp = SLUICE_HAS_ZFP;

inline std::span<const Codec> built_codecs() {
  static constexpr std::array kCodecs{Codec::pack, Codec::huffman, Codec::multilevel, Codec::zfp};
  return std::span(kCodecs).first(kHasZfp ? 4 : 3);
}

struct Parser {
  std::string_view name;
  void (*run)(Bytes input);  // throws an Error if the parser refuses the input
  Seeds (*seeds)();          // inputs that it accepts
};

extern const Parser kFrames;
extern const Parser kRoundTrip;
extern const Parser kFile;
extern const Parser kChunk;
extern const Parser kSettings;

const Parser& find_parser(std::string_view name);

// Whether the parser accepted the input.
bool accepts(const Parser& parser, Bytes input);

// Aborts unless it holds.
void require(bool holds, std::string_view promise);

Buffer read_file(const std::string& path);

// Waves of f32, f64 or a 16-bit type.
Buffer smooth_values(Type type, size_t count, size_t row);

}  // namespace sluice::fuzz
