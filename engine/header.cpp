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
constexpr uint8_t kHuffman = 2;
constexpr uint8_t kChecksumFlag = 1;
// By their number in a frame.
constexpr std::array kCodecs{Codec::pack, Codec::pack, Codec::huffman, Codec::multilevel,
                             Codec::zfp};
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
  if (wire.lag > pack::kMaxLag || wire.raw_bytes == 0 || wire.raw_bytes > kChunkBytes) return false;
  if (wire.row != 0 && (wire.row < pack::kMinRow || wire.row > pack::kMaxRow)) return false;
  if (wire.codec == kHuffman && (wire.lag | wire.row) != 0) return false;
  if (!pack::is_grid(mapping)) return wire.exponent == 0 && wire.bound == 0;
  return pack::type_of(mapping) == kTypes[wire.type] &&
         wire.exponent >= pack::min_exponent(width) && wire.exponent <= pack::max_exponent(width) &&
         wire.bound < kInfiniteBound;
}

// A block codec keeps its `pwrel` as an f32, in the place of exponent and row.
uint32_t pwrel_bits(const Wire& wire) {
  return static_cast<uint16_t>(wire.exponent) | uint32_t{wire.row} << 16;
}

// Rounds up, and to a normal number, whatever the floating-point environment.
uint32_t pwrel_bits(double pwrel) {
  constexpr int kDropped = 52 - 23;
  constexpr uint64_t kRebias = uint64_t{1023 - 127} << 23;
  if (!(pwrel > 0)) return 0;
  const auto bits = std::bit_cast<uint64_t>(std::clamp(pwrel, 0x1p-126, 0x1p127));
  return static_cast<uint32_t>(divide_up(bits, uint64_t{1} << kDropped) - kRebias);
}

bool valid_block(const Wire& wire) {
  const Type type = kTypes[wire.type];
  const uint32_t exponent = pwrel_bits(wire) >> 23;
  return (type == Type::f32 || type == Type::f64) && wire.raw_bytes >= width_of(type) &&
         wire.lag == 0 && wire.bound < kInfiniteBound &&
         (pwrel_bits(wire) == 0 || (exponent > 0 && exponent < 255));
}

bool valid(const Wire& wire, pack::Mapping mapping) {
  const size_t stored_bytes = round_up(sizeof wire + wire.raw_bytes, kFrameAlignment);
  if (wire.raw_bytes > kBlockChunkBytes || (wire.flags == 0 && wire.crc != 0)) return false;
  if (wire.codec == kStored) {
    return wire.frame_bytes == stored_bytes && (wire.mapping | wire.lag | wire.row) == 0 &&
           wire.exponent == 0 && wire.bound == 0;
  }
  return wire.frame_bytes > sizeof wire && wire.frame_bytes <= stored_bytes &&
         wire.frame_bytes % kFrameAlignment == 0 &&
         (is_block_codec(kCodecs[wire.codec]) ? valid_block(wire) : valid_pack(wire, mapping));
}

void read_parameters(const Wire& wire, Header& header) {
  if (is_block_codec(header.codec)) {
    require_known(wire.mapping <= 1, "form", wire.mapping);
    header.nested = wire.mapping == 1;
    return;
  }
  header.pack = {.predictor = {wire.lag, wire.row}, .exponent = wire.exponent};
  require_known(pack::read_mapping_number(wire.mapping, header.type, header.pack), "mapping",
                wire.mapping);
  if (pack::is_tapered(header.pack.mapping)) header.pwrel = power_of_two(-1 - header.pack.digits);
}

void write_parameters(const Header& header, Wire& wire) {
  if (is_block_codec(header.codec)) {
    wire.mapping = header.nested ? 1 : 0;
    put(reinterpret_cast<std::byte*>(&wire) + offsetof(Wire, exponent), pwrel_bits(header.pwrel));
    return;
  }
  wire.mapping = pack::mapping_number(header.pack);
  wire.lag = static_cast<uint8_t>(header.pack.predictor.lag);
  wire.row = static_cast<uint16_t>(header.pack.predictor.row);
  wire.exponent = static_cast<int16_t>(header.pack.exponent);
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
  require_known(wire.codec < kCodecs.size(), "codec", wire.codec);
  require_known(wire.type < kTypes.size(), "type", wire.type);
  require_known(wire.flags <= kChecksumFlag, "flags", wire.flags);
  Header header{{kTypes[wire.type], kCodecs[wire.codec], wire.codec == kStored, wire.raw_bytes,
                 wire.frame_bytes, std::bit_cast<double>(wire.bound)},
                wire.flags == kChecksumFlag};
  read_parameters(wire, header);
  if (!valid(wire, header.pack.mapping)) throw_damaged_frame("its header contradicts itself");
  if (is_block_codec(header.codec)) header.pwrel = std::bit_cast<float>(pwrel_bits(wire));
  return header;
}

FrameInfo read_frame_header(Bytes bytes) {
  const Header header = parse_header(bytes);
  return static_cast<const FrameInfo&>(header);
}

std::array<std::byte, kFrameHeaderBytes> header_bytes(const Header& header) {
  Wire wire{};
  wire.magic = kMagic;
  wire.version = kVersion;
  wire.type = static_cast<uint8_t>(std::ranges::find(kTypes, header.type) - kTypes.begin());
  wire.flags = header.checksum ? kChecksumFlag : 0;
  wire.raw_bytes = static_cast<uint32_t>(header.raw_bytes);
  wire.frame_bytes = static_cast<uint32_t>(header.frame_bytes);
  if (!header.stored) {
    wire.codec = static_cast<uint8_t>(std::find(kCodecs.begin() + 1, kCodecs.end(), header.codec) -
                                      kCodecs.begin());
    wire.bound = std::bit_cast<uint64_t>(header.bound);
    write_parameters(header, wire);
  }
  return std::bit_cast<std::array<std::byte, kFrameHeaderBytes>>(wire);
}

void seal_frame(Header& header, size_t payload_bytes, MutableBytes frame) {
  header.frame_bytes = round_up(sizeof(Wire) + payload_bytes, kFrameAlignment);
  frame = frame.first(header.frame_bytes);
  std::ranges::fill(frame.subspan(sizeof(Wire) + payload_bytes), std::byte{0});
  put(frame.data(), header_bytes(header));
  if (header.checksum) put(frame.data() + offsetof(Wire, crc), crc_of(frame));
}

void check_frame(const Header& header, Bytes bytes) {
  if (bytes.size() < header.frame_bytes) throw_cut(bytes.size(), header.frame_bytes);
  if (header.checksum && crc_of(bytes.first(header.frame_bytes)) != load<Wire>(bytes.data()).crc) {
    throw_damaged_frame("its checksum does not match");
  }
}

}  // namespace sluice
