#include "engine/pack/escapes.h"

#include <algorithm>

#include "engine/bits.h"

namespace sluice::pack {
namespace {

using GroupMasks = std::array<uint16_t, kGroups>;
constexpr uint16_t kWholeGroup = 0xffff;

// Calls visit(first, end) for each run of set bits; a run stops at every multiple of 64.
template <class Visit>
void for_each_run(const EscapeMask& escapes, Visit visit) {
  for (size_t i = 0; i < escapes.size(); ++i) {
    for (uint64_t bits = escapes[i]; bits != 0;) {
      const uint64_t carried = bits + (bits & -bits);
      visit(64 * i + std::countr_zero(bits), 64 * i + std::countr_zero(carried));
      bits &= carried;
    }
  }
}

template <class Bits>
bool all_are(Bits value, const EscapeMask& escapes, const std::byte* tile) {
  Bits differs = 0;
  for_each_run(escapes, [&](size_t first, size_t last) {
    if (differs != 0) return;
    for (size_t i = first; i < last; ++i) differs |= load<Bits>(tile + i * sizeof(Bits)) ^ value;
  });
  return differs == 0;
}

template <class Bits>
std::byte* write_values(const EscapeMask& escapes, Escapes kind, const std::byte* tile,
                        std::byte* out, size_t& listed) {
  const auto value = load<Bits>(tile + first_escaped(escapes) * sizeof(Bits));
  if (kind == Escapes::alike || all_are(value, escapes, tile)) return put(out, value);
  std::byte* end = out;
  for_each_run(escapes, [&](size_t first, size_t last) {
    const size_t bytes = (last - first) * sizeof(Bits);
    std::memcpy(end, tile + first * sizeof(Bits), bytes);
    end += bytes;
  });
  listed += (end - out) / sizeof(Bits);
  return end;
}

template <class Bits>
void spread(const EscapeMask& escapes, Bits value, std::byte* tile) {
  if constexpr (sizeof value == 2) {
    for_each_run(escapes, [&](size_t first, size_t last) {
      for (size_t i = first; i < last; ++i) put(tile + i * sizeof value, value);
    });
  } else {
    using Real = std::conditional_t<sizeof value == 4, float, double>;
    kernels().of<Real>().spread_escape(escapes, value, tile);
  }
}

template <class Bits>
bool read_values(const EscapeMask& escapes, Bytes values, std::byte* tile) {
  if (values.size() == sizeof(Bits)) {
    spread(escapes, load<Bits>(values.data()), tile);
    return true;
  }
  size_t count = 0;
  for (const uint64_t bits : escapes) count += std::popcount(bits);
  if (values.size() != count * sizeof(Bits)) return false;
  const std::byte* in = values.data();
  for_each_run(escapes, [&](size_t first, size_t last) {
    const size_t bytes = (last - first) * sizeof(Bits);
    std::memcpy(tile + first * sizeof(Bits), in, bytes);
    in += bytes;
  });
  return true;
}

}  // namespace

bool trim_escapes(EscapeMask& escapes, size_t count) {
  for (size_t i = count / 64; i < escapes.size(); ++i) {
    escapes[i] &= i == count / 64 ? (uint64_t{1} << (count % 64)) - 1 : 0;
  }
  return escapes != EscapeMask{};
}

size_t first_escaped(const EscapeMask& escapes) {
  size_t i = 0;
  while (escapes[i] == 0) ++i;
  return 64 * i + std::countr_zero(escapes[i]);
}

size_t first_kept(const EscapeMask& escapes) {
  size_t leading = 0;
  for (size_t i = 0; i < escapes.size() && leading == 64 * i; ++i) {
    leading += std::countr_one(escapes[i]);
  }
  return leading;
}

std::byte* write_escapes(const EscapeMask& escapes, Escapes kind, const std::byte* tile,
                         size_t width, std::byte* out, size_t& listed) {
  const auto masks = std::bit_cast<GroupMasks>(escapes);
  const auto [whole, mixed] = kernels().escaped_groups(escapes);
  std::byte* end = out + sizeof whole + sizeof mixed;
  for (uint64_t rest = mixed; rest != 0; rest &= rest - 1) {
    end = put(end, masks[std::countr_zero(rest)]);
  }
  put(put(out, whole), mixed);
  if (width == 2) return write_values<uint16_t>(escapes, kind, tile, end, listed);
  return width == 4 ? write_values<uint32_t>(escapes, kind, tile, end, listed)
                    : write_values<uint64_t>(escapes, kind, tile, end, listed);
}

bool read_escapes(Bytes section, size_t width, std::byte* tile) {
  if (section.size() < 2 * sizeof(uint64_t)) return false;
  GroupMasks masks{};
  for (auto whole = load<uint64_t>(section.data()); whole != 0; whole &= whole - 1) {
    masks[std::countr_zero(whole)] = kWholeGroup;
  }
  auto mixed = load<uint64_t>(section.data() + sizeof(uint64_t));
  for (section = section.subspan(2 * sizeof(uint64_t)); mixed != 0; mixed &= mixed - 1) {
    if (section.size() < sizeof(uint16_t)) return false;
    masks[std::countr_zero(mixed)] = load<uint16_t>(section.data());
    section = section.subspan(sizeof(uint16_t));
  }
  const auto escapes = std::bit_cast<EscapeMask>(masks);
  if (width == 2) return read_values<uint16_t>(escapes, section, tile);
  return width == 4 ? read_values<uint32_t>(escapes, section, tile)
                    : read_values<uint64_t>(escapes, section, tile);
}

}  // namespace sluice::pack
