// The header of a compressed file, and checked access to what it refers to.
// docs/file-format.md specifies every bit.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

#include "io/extent.h"
#include "io/storage.h"

namespace sluice::io {

static_assert(std::endian::native == std::endian::little, "structures are stored as they lie");

using Buffer = std::vector<std::byte>;

inline constexpr uint32_t kFileVersion = 1;
inline constexpr uint64_t kMagic = 0x1a454349554c5389;  // "\x89SLUICE\x1a"
inline constexpr uint64_t kMaxOffset = INT64_MAX;
inline constexpr uint32_t kMaxPartBytes = uint32_t{128} << 20;  // of a frame or an index block

using Mirror = std::array<std::byte, 8>;  // the start of the logical file

struct Header {
  Mirror mirror{};
  uint64_t magic = kMagic;
  uint32_t version = kFileVersion;
  uint32_t commits = 0;
  uint64_t size = 0;           // of the logical file
  uint64_t stored_bytes = 64;  // a shorter file was cut
  Reference index{};           // the newest block; of no bytes if there is none
  uint32_t reserved = 0;
  uint32_t checksum = 0;

  bool operator==(const Header&) const = default;
};
static_assert(sizeof(Header) == 64);

template <class Value>
Bytes bytes_of(const Value& value) {
  return std::as_bytes(std::span(&value, 1));
}

template <class Value>
MutableBytes writable_bytes_of(Value& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

uint32_t crc32c(Bytes bytes);

inline Reference refer_to(Bytes bytes, uint64_t position) {
  return {position, static_cast<uint32_t>(bytes.size()), crc32c(bytes)};
}

[[noreturn]] void throw_damaged(const Storage& storage, std::string_view why);

// Whether the file begins with our magic, or with a header that is sound but for its magic.
bool has_header(const Storage& storage);

// Also checks that the file is as long as the header says.
Header read_header(const Storage& storage);

// Makes `header` the file's state in one step, and fills in its count and checksum. All that it
// refers to must be durable.
void commit_header(Storage& storage, Header& header);

// Reads a part of the file and checks it. `what` names it in an error.
void read_checked(const Storage& storage, const Reference& part, std::string_view what,
                  Buffer& out);

}  // namespace sluice::io
