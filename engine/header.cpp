#include "engine/header.h"

#include <algorithm>
#include <string>

#include "config/error.h"
#include "engine/bits.h"
#include "engine/crc.h"

namespace sluice {
namespace {

constexpr uint16_t kMagic = 0xf5a7;
constexpr uint8_t kVersion = 1;
constexpr uint8_t kStored = 0;
constexpr uint8_t kPack = 1;
constexpr uint8_t kHuffman = 2;
constexpr uint8_t kChecksumFlag = 1;
// By their number in a frame.
constexpr std::array kTypes{Type::bytes, Type::f32, Type::f64, Type::f16, Type::bf16};
constexpr uint64_t kInfiniteBound = 0x7ff0'0000'0000'0000;

struct Wire {
  uint16_t magic;
  uint8_t version;
  uint8_t codec;
  uint8_t type;
  uint8_t flags;
  uint8_t mapping;
  uint8_t lag;
  uint32_t raw_bytes;
  uint32_t frame_bytes;
  uint64_t bound;
  int16_t exponent;
  uint16_t row;
  uint32_t crc;
};
static_assert(sizeof(Wire) == kFrameHeaderBytes);

uint32_t crc_of(Bytes frame) {
  return ~extend_crc(extend_crc(~0U, frame.first(offsetof(Wire, crc))),
                     frame.subspan(sizeof(Wire)));
}

void require_known(bool known, const char* what, unsigned number) {
  if (known) return;
  throw Error(Cause::unsupported, std::string("a frame has the unknown ") + what + " " +
                                      std::to_string(number) +
                                      ": it is damaged, or needs a later release of Sluice");
}

bool valid_pack(const Wire& wire, pack::Mapping mapping) {
  const size_t width = pack::element_bytes(mapping);
  if (wire.lag > pack::kMaxLag || wire.raw_bytes == 0) return false;
  if (wire.row != 0 && (wire.row < pack::kMinRow || wire.row > pack::kMaxRow)) return false;
  if (wire.codec == kHuffman && (wire.lag | wire.row) != 0) return false;
  if (!pack::is_grid(mapping)) return wire.exponent == 0 && wire.bound == 0;
  return pack::type_of(mapping) == kTypes[wire.type] &&
         wire.exponent >= pack::min_exponent(width) && wire.exponent <= pack::max_exponent(width) &&
         wire.bound < kInfiniteBound;
}

bool valid(const Wire& wire, pack::Mapping mapping) {
  const size_t stored_bytes = round_up(sizeof wire + wire.raw_bytes, kFrameAlignment);
  if (wire.raw_bytes > kChunkBytes || (wire.flags == 0 && wire.crc != 0)) return false;
  if (wire.codec == kStored) {
    return wire.frame_bytes == stored_bytes && (wire.mapping | wire.lag | wire.row) == 0 &&
           wire.exponent == 0 && wire.bound == 0;
  }
  return wire.frame_bytes > sizeof wire && wire.frame_bytes <= stored_bytes &&
         wire.frame_bytes % kFrameAlignment == 0 && valid_pack(wire, mapping);
}

[[noreturn]] void throw_cut(size_t have, size_t need) {
  throw Error(Cause::damaged, "a frame is cut short: " + std::to_string(have) +
                                  " bytes are there, and it needs " + std::to_string(need));
}

}  // namespace

void throw_damaged_frame(std::string_view what) {
  throw Error(Cause::damaged, "a frame is damaged: " + std::string(what));
}

Header parse_header(Bytes bytes) {
  if (bytes.size() < sizeof(Wire)) throw_cut(bytes.size(), sizeof(Wire));
  const auto wire = load<Wire>(bytes.data());
  if (wire.magic != kMagic) throw_damaged_frame("it does not start as a frame does");
  require_known(wire.version == kVersion, "version", wire.version);
  require_known(wire.codec <= kHuffman, "codec", wire.codec);
  require_known(wire.type < kTypes.size(), "type", wire.type);
  require_known(wire.flags <= kChecksumFlag, "flags", wire.flags);
  pack::Parameters parameters{.predictor = {wire.lag, wire.row}, .exponent = wire.exponent};
  require_known(pack::read_mapping_number(wire.mapping, kTypes[wire.type], parameters), "mapping",
                wire.mapping);
  const double pwrel =
      pack::is_tapered(parameters.mapping) ? power_of_two(-1 - parameters.digits) : 0;
  if (!valid(wire, parameters.mapping)) throw_damaged_frame("its header contradicts itself");
  const Codec codec = wire.codec == kHuffman ? Codec::huffman : Codec::pack;
  return {{kTypes[wire.type], codec, wire.codec == kStored, wire.raw_bytes, wire.frame_bytes,
           std::bit_cast<double>(wire.bound), pwrel},
          wire.flags == kChecksumFlag,
          parameters};
}

FrameInfo read_frame_header(Bytes bytes) {
  const Header header = parse_header(bytes);
  return static_cast<const FrameInfo&>(header);
}

void seal_frame(Header& header, size_t payload_bytes, MutableBytes frame) {
  header.frame_bytes = round_up(sizeof(Wire) + payload_bytes, kFrameAlignment);
  frame = frame.first(header.frame_bytes);
  std::ranges::fill(frame.subspan(sizeof(Wire) + payload_bytes), std::byte{0});
  Wire wire{};
  wire.magic = kMagic;
  wire.version = kVersion;
  wire.type = static_cast<uint8_t>(std::ranges::find(kTypes, header.type) - kTypes.begin());
  wire.flags = header.checksum ? kChecksumFlag : 0;
  wire.raw_bytes = static_cast<uint32_t>(header.raw_bytes);
  wire.frame_bytes = static_cast<uint32_t>(header.frame_bytes);
  if (!header.stored) {
    wire.codec = header.codec == Codec::huffman ? kHuffman : kPack;
    wire.mapping = pack::mapping_number(header.pack);
    wire.lag = static_cast<uint8_t>(header.pack.predictor.lag);
    wire.row = static_cast<uint16_t>(header.pack.predictor.row);
    wire.exponent = static_cast<int16_t>(header.pack.exponent);
    wire.bound = std::bit_cast<uint64_t>(header.bound);
  }
  put(frame.data(), wire);
  if (header.checksum) put(frame.data() + offsetof(Wire, crc), crc_of(frame));
}

void check_frame(const Header& header, Bytes bytes) {
  if (bytes.size() < header.frame_bytes) throw_cut(bytes.size(), header.frame_bytes);
  if (header.checksum && crc_of(bytes.first(header.frame_bytes)) != load<Wire>(bytes.data()).crc) {
    throw_damaged_frame("its checksum does not match");
  }
}

}  // namespace sluice
