#include "io/format.h"

#include <fmt/format.h>

#include <cstddef>
#include <cstring>

#include "config/error.h"
#include "engine/crc.h"

namespace sluice::io {
namespace {

constexpr size_t kLeastMagicBytes = 4;  // by which a file that was cut inside its magic is known

uint32_t checksum_of(const Header& header) {
  return crc32c(bytes_of(header).first(offsetof(Header, checksum)));
}

[[noreturn]] void throw_cut(const Storage& storage, uint64_t needed) {
  throw Error(Cause::damaged, fmt::format("{} is cut short: it has {} bytes and needs {}",
                                          storage.name(), storage.size(), needed));
}

Header read_sound_header(const Storage& storage) {
  // A read that meets a commit may see parts of two headers.
  for (int attempt = 0; attempt < 3; ++attempt) {
    Header header;
    if (storage.read(0, writable_bytes_of(header)) < sizeof header) {
      throw_cut(storage, sizeof header);
    }
    if (header.checksum == checksum_of(header)) return header;
  }
  throw_damaged(storage, "the header fails its checksum");
}

}  // namespace

uint32_t crc32c(Bytes bytes) { return ~extend_crc(~0U, bytes); }

void throw_damaged(const Storage& storage, std::string_view why) {
  throw Error(Cause::damaged, fmt::format("{} is damaged: {}", storage.name(), why));
}

bool has_header(const Storage& storage) {
  Header header;  // keeps the right magic where the file ends early
  const size_t got = storage.read(0, writable_bytes_of(header));
  if (got < offsetof(Header, magic) + kLeastMagicBytes) return false;
  if (header.magic == kMagic) return true;
  header.magic = kMagic;
  return got == sizeof header && header.checksum == checksum_of(header);
}

Header read_header(const Storage& storage) {
  if (!has_header(storage)) {
    throw Error(Cause::bad_input, fmt::format("{} is not a Sluice file", storage.name()));
  }
  const Header header = read_sound_header(storage);
  if (header.version != kFileVersion || header.reserved != 0) {
    throw Error(Cause::unsupported,
                fmt::format("{} has layout version {}, which needs a later release of Sluice",
                            storage.name(), header.version));
  }
  if (header.size > kMaxOffset || header.stored_bytes < sizeof header) {
    throw_damaged(storage, "the header gives an impossible size");
  }
  if (storage.size() < header.stored_bytes) throw_cut(storage, header.stored_bytes);
  return header;
}

void commit_header(Storage& storage, Header& header) {
  ++header.commits;
  header.checksum = checksum_of(header);
  storage.write(0, bytes_of(header));
  storage.sync();
}

void read_checked(const Storage& storage, const Reference& part, std::string_view what,
                  Buffer& out) {
  if (part.bytes > kMaxPartBytes || part.position > kMaxOffset - part.bytes) {
    throw_damaged(storage, fmt::format("the {} at byte {} is out of range", what, part.position));
  }
  out.resize(part.bytes);
  if (storage.read(part.position, out) < out.size()) throw_cut(storage, part.end());
  if (crc32c(out) != part.checksum) {
    throw_damaged(storage,
                  fmt::format("the {} at byte {} fails its checksum", what, part.position));
  }
}

}  // namespace sluice::io
