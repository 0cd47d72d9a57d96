#include "engine/huffman/list_reader.h"

#include "engine/huffman/loops.h"

namespace sluice::huffman {
namespace {

constexpr size_t kLanes = 4;
constexpr size_t kRun = 4;  // numbers that are read from one load, where they fit
constexpr unsigned kWindowBits = 56;
constexpr size_t kShortNumberBits = 12;  // on average, so that most runs do fit

struct Lane {
  const DecodeEntry* table;
  size_t bit;
  uint32_t* out;
  size_t left;
  size_t end_byte;
};

uint64_t window_at(const std::byte* code, size_t bit) {
  return load<uint64_t>(code + bit / 8) >> (bit % 8);
}

inline uint32_t read_number(const std::byte* code, const DecodeEntry* table, size_t& bit) {
  const uint64_t window = window_at(code, bit);
  const DecodeEntry& entry = table[window % (1U << kLongestCode)];
  const uint64_t bits = entry.bits;
  bit += bits;
  const uint64_t low = window & ~(~uint64_t{0} << bits);
  return static_cast<uint32_t>((uint64_t{entry.leading} << bits | low) >> entry.length);
}

// The lanes' chains of loads overlap.
template <size_t kCount>
void read_singly(const std::byte* code, Lane* lanes, size_t steps) {
  std::array<size_t, kCount> bits;
  for (size_t k = 0; k < kCount; ++k) bits[k] = lanes[k].bit;
  for (size_t i = 0; i < steps; ++i) {
    for (size_t k = 0; k < kCount; ++k)
      lanes[k].out[i] = read_number(code, lanes[k].table, bits[k]);
  }
  for (size_t k = 0; k < kCount; ++k) lanes[k].bit = bits[k];
}

// What the serial part of reading leaves for vectors to finish: for each number, the 32 bits that
// start with it, and its entry of the table.
struct Notes {
  static constexpr size_t kMost = 264;
  std::array<uint32_t, kMost> windows;
  std::array<uint32_t, kMost> entries;

  void finish(size_t count, uint32_t* __restrict numbers) const {
    for (size_t i = 0; i < count; ++i) {
      const uint32_t bits = entries[i] & 0xff;
      const uint32_t length = entries[i] >> 8 & 0xff;
      const uint32_t leading = entries[i] >> 16 & 0xff;
      const uint32_t low = windows[i] & UINT32_MAX >> (32 - bits);
      numbers[i] = low >> length | leading << ((bits - length) & 31);
    }
  }
};

void note_run(const std::byte* code, Lane& lane, Notes& notes, size_t at) {
  for (size_t i = at; i < at + kRun; ++i) {
    notes.windows[i] = read_number(code, lane.table, lane.bit);
    notes.entries[i] = std::bit_cast<uint32_t>(DecodeEntry{32, 0, 0, 32});
  }
}

// Reads a run from each lane, while all fit their windows. Returns how far it got.
size_t note_short_runs(const std::byte* code, Lane* lanes, Notes* notes, size_t first, size_t end,
                       pack::Prefetch& meanwhile) {
  std::array<size_t, kLanes> bits;
  for (size_t k = 0; k < kLanes; ++k) bits[k] = lanes[k].bit;
  for (; first < end; first += kRun) {
    meanwhile.advance_closely(kRun * kLanes);
    std::array<uint64_t, kLanes> windows;
    // The top bit sinks by what is read, and so counts it.
    for (size_t k = 0; k < kLanes; ++k) windows[k] = window_at(code, bits[k]) | 1ULL << 63;
#pragma GCC unroll 4
    for (size_t i = 0; i < kRun; ++i) {
#pragma GCC unroll 8
      for (size_t k = 0; k < kLanes; ++k) {
        const auto entry = load<uint32_t>(&lanes[k].table[windows[k] % (1U << kLongestCode)]);
        // Volatile, or compilers gather the stores into vectors, which takes longer.
        static_cast<volatile uint32_t&>(notes[k].windows[first + i]) =
            static_cast<uint32_t>(windows[k]);
        static_cast<volatile uint32_t&>(notes[k].entries[first + i]) = entry;
        windows[k] >>= entry % 64;
      }
    }
    bool fit = true;
    for (size_t k = 0; k < kLanes; ++k) fit = fit && windows[k] >> (63 - kWindowBits) != 0;
    if (!fit) break;
    for (size_t k = 0; k < kLanes; ++k) bits[k] += std::countl_zero(windows[k]);
  }
  for (size_t k = 0; k < kLanes; ++k) lanes[k].bit = bits[k];
  return first;
}

// `steps` is a multiple of kRun, up to Notes::kMost.
void read_in_runs(const std::byte* code, Lane* lanes, size_t steps, pack::Prefetch& meanwhile) {
  std::array<Notes, kLanes> notes;
  for (size_t done = 0; done < steps; done += kRun) {
    done = vectorised(
        [&] { return note_short_runs(code, lanes, notes.data(), done, steps, meanwhile); });
    for (size_t k = 0; k < kLanes && done < steps; ++k) note_run(code, lanes[k], notes[k], done);
  }
  for (size_t k = 0; k < kLanes; ++k) notes[k].finish(steps, lanes[k].out);
}

// Runs some of the lanes, at most until one of them ends.
void advance(const std::byte* code, Lane* lanes, size_t busy, bool short_numbers,
             pack::Prefetch& meanwhile) {
  const size_t count = busy == kLanes ? kLanes : std::min<size_t>(busy, 2);
  size_t steps = kTile;
  for (size_t k = 0; k < count; ++k) steps = std::min(steps, lanes[k].left);
  if (count == kLanes && short_numbers && steps >= kRun) {
    steps = std::min(steps - steps % kRun, Notes::kMost);
    read_in_runs(code, lanes, steps, meanwhile);
  } else if (count == kLanes) {
    read_singly<kLanes>(code, lanes, steps);
  } else if (count == 2) {
    read_singly<2>(code, lanes, steps);
  } else {
    read_singly<1>(code, lanes, steps);
  }
  for (size_t k = 0; k < count; ++k) {
    lanes[k].out += steps;
    lanes[k].left -= steps;
  }
}

// Reads either the lists of short numbers, or the others.
bool read_some(const std::byte* code, std::span<const CodedList> lists, bool short_numbers,
               pack::Prefetch meanwhile) {
  std::array<Lane, kLanes> lanes{};
  size_t busy = 0;
  for (size_t next = 0;;) {
    for (; busy < kLanes && next < lists.size(); ++next) {
      const auto [table, first, end, count, numbers] = lists[next];
      if ((8 * (end - first) <= kShortNumberBits * count) != short_numbers) continue;
      lanes[busy++] = {table->data(), 8 * first, numbers, count, end};
    }
    if (busy == 0) return true;
    advance(code, lanes.data(), busy, short_numbers, meanwhile);
    for (size_t k = busy; k-- > 0;) {
      if (lanes[k].left != 0) continue;
      if (divide_up(lanes[k].bit, 8) != lanes[k].end_byte) return false;
      lanes[k] = lanes[--busy];
    }
  }
}

}  // namespace

bool read_lists(const std::byte* code, std::span<const CodedList> lists, pack::Prefetch meanwhile) {
  return std::ranges::all_of(std::array{true, false}, [=](bool short_numbers) {
    return vectorised([=] { return read_some(code, lists, short_numbers, meanwhile); });
  });
}

}  // namespace sluice::huffman
