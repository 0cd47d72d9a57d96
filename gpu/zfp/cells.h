// zfp's fixed-rate stream, written and read with one thread for each cell. The 32 cells of a warp
// fill whole words of 32 bits, whatever the rate.
#pragma once

#include "gpu/zfp/jobs.h"
#include "gpu/zfp/plane_code.h"
#include "gpu/zfp/transform.h"

namespace sluice::gpu::fixed_rate {

// One thread's cell, and what both directions do with it.
template <class Real, u32 kDimensions>
struct Cell {
  using Word = BitsOf<Real>;
  using Signed = std::make_signed_t<Word>;
  using Limits = zfp::Limits<Real>;
  static constexpr u32 kSize = 1U << 2 * kDimensions;
  using CellPlanes = Planes<Word, kSize>;
  using Plane = typename CellPlanes::Plane;
  // A cell's exponent is the biased one of the power of two above its values; 0 for only zeros.
  static constexpr u32 kLeastExponent = Limits::kPlanes - 1;
  static constexpr u32 kMostExponent = 2 * Limits::kBias - 1;

  const Cells& job;
  u32 frame = block() / job.blocks_each;
  u32 group = block() % job.blocks_each * warps() + warp();  // of 32 cells
  u32 index = group * kLanes + lane();
  bool exists = index < job.layout.cells();
  u32* shared =
      &place<u32>(shared_memory(), warp() * warp_words(sizeof(Real), kSize, job.cell_bits));
  CellPlanes planes{shared};

  [[nodiscard]] SLUICE_GPU Real* values() const {
    return &place<Real>(job.values, u64{frame} * job.layout.count);
  }
  [[nodiscard]] SLUICE_GPU u32* row_of(u32 lane) const {
    return shared + kLanes * CellPlanes::kWords + lane * row_words(job.cell_bits);
  }
  [[nodiscard]] SLUICE_GPU u32* stream_of_warp() const {
    u8* stream = job.frames.first + u64{frame} * job.frames.bytes + kStartBytes;
    return &place<u32>(stream, group * job.cell_bits);
  }
  // From there to the stream's end; not positive for a warp behind it.
  [[nodiscard]] SLUICE_GPU int words_left() const {
    const size_t bytes = zfp::stream_bytes(job.layout.cells(), job.cell_bits);
    return static_cast<int>(bytes / 4) - static_cast<int>(group * job.cell_bits);
  }

  [[nodiscard]] SLUICE_GPU bool moves_by_rows(const zfp::CellPlaces& places) const {
    return job.aligned && places.is_real(kSize - 1);
  }

  SLUICE_GPU void gather(const zfp::CellPlaces& places, Real (&cell)[kSize]) const {
    if (moves_by_rows(places)) {
      SLUICE_UNROLL
      for (u32 i = 0; i < kSize; i += 4) {
        const Four<Real> row = at<Four<Real>>(values() + places.position(i));
        SLUICE_UNROLL
        for (u32 k = 0; k < 4; ++k) cell[i + k] = row.item[k];
      }
    } else {
      SLUICE_UNROLL
      for (u32 i = 0; i < kSize; ++i) cell[i] = values()[places.source(i)];
    }
  }

  SLUICE_GPU static Real power(u32 biased) {
    return as<Real>(Word{biased} << Limits::kFractionBits);
  }

  // Calls visit(row, decoded) with each aligned row, or visit(value, decoded) with each real value.
  template <class Visit>
  SLUICE_GPU void restore(u32 exponent, u32 lowest_plane, Visit visit) const {
    Word words[kSize];
    planes.load(lowest_plane, words);
    transform<false>(words);
    const Real unit = power(exponent == 0 ? 0 : exponent + 2 - Limits::kPlanes);
    const auto decoded = [&](u32 i) { return unit * static_cast<Real>(as<Signed>(words[i])); };
    const zfp::CellPlaces places = job.layout.template places<kDimensions>(index);
    if (moves_by_rows(places)) {
      SLUICE_UNROLL
      for (u32 i = 0; i < kSize; i += 4) {
        visit(place<Four<Real>>(values() + places.position(i)),
              Four<Real>{{decoded(i), decoded(i + 1), decoded(i + 2), decoded(i + 3)}});
      }
    } else {
      SLUICE_UNROLL
      for (u32 i = 0; i < kSize; ++i) {
        if (places.is_real(i)) {
          visit(place<Several<Real, 1>>(values(), places.position(i)),
                Several<Real, 1>{{decoded(i)}});
        }
      }
    }
  }

  SLUICE_GPU void report(u64 error) const {
    const u64 largest = ~warp_min(~error);
    u64& so_far = job.frames.findings[frame].largest_error;
    if (lane() == 0 && largest > place<volatile u64>(&so_far)) raise_at_once(&so_far, largest);
  }
};

template <class Real, u32 kDimensions>
struct CellEncoder : Cell<Real, kDimensions> {
  using Base = Cell<Real, kDimensions>;
  using Base::job, Base::planes, Base::kSize;
  using typename Base::Limits, typename Base::Word, typename Base::Signed;

  // Fills the planes, and returns the exponent. Says whether a value must be carried.
  SLUICE_GPU u32 prepare(const zfp::Mask<Real>& mask, bool& refused) const {
    Real cell[kSize];
    this->gather(job.layout.template places<kDimensions>(this->index), cell);
    constexpr u32 kDropped = Limits::kPlanes - 32;
    u32 top = 0;  // the high bits of the largest size
    SLUICE_UNROLL
    for (u32 i = 0; i < kSize; ++i) {
      top = most(top, static_cast<u32>(as<Word>(cell[i]) >> kDropped) & ~0U >> 1);
    }
    // Few cells come near the size of a fill value.
    if (top >= static_cast<u32>(mask.least_size >> kDropped)) {
      SLUICE_UNROLL
      for (u32 i = 0; i < kSize; ++i) refused |= mask.hides(as<Word>(cell[i]));
    }
    const u32 exponent = (top >> (Limits::kFractionBits - kDropped)) + 1;
    if (refused || exponent < Base::kLeastExponent) return 0;
    const Real scale = Base::power(2 * Limits::kBias + Limits::kPlanes - 2 - exponent);
    Word words[kSize];
    SLUICE_UNROLL
    for (u32 i = 0; i < kSize; ++i) words[i] = static_cast<Signed>(scale * cell[i]);
    transform<true>(words);
    planes.store(words);
    return exponent;
  }

  // Returns the lowest plane that was begun, and leaves it as a decoder will see it.
  [[nodiscard]] SLUICE_GPU u32 write(u32 exponent) const {
    RowWriter writer(this->row_of(lane()));
    writer.add(exponent == 0 ? 0 : 2 * exponent + 1, Limits::kLeadBits);
    u32 plane = Limits::kPlanes;
    RowReader last{this->row_of(lane()), 0, job.cell_bits};
    u32 open_before = 0;
    for (u32 open = 0; exponent != 0 && plane > 0 && writer.length() < job.cell_bits;) {
      last.next = writer.length();
      open_before = open;
      open = write_plane<kSize>(planes.get(--plane), open, writer);
    }
    writer.finish(job.cell_bits);
    if (exponent != 0) planes.set(plane, last.take_plane<kSize, typename Base::Plane>(open_before));
    return plane;
  }

  // The warp joins its rows.
  SLUICE_GPU void send() const {
    const int words = least(this->words_left(), static_cast<int>(job.cell_bits));
    for (int word = static_cast<int>(lane()); word < words; word += kLanes) {
      u32 owner = 32 * word / job.cell_bits;
      u32 from = 32 * word - owner * job.cell_bits;
      u32 bits = 0;
      for (u32 have = 0; have < 32; from = 0) {
        const u32 count = least(job.cell_bits - from, 32 - have);
        bits |= lowest_bits(RowReader{this->row_of(owner++), from, 0}.peek(), count) << have;
        have += count;
      }
      this->stream_of_warp()[word] = bits;
    }
  }

  [[nodiscard]] SLUICE_GPU Real largest_error(u32 exponent, u32 lowest_plane) const {
    Real largest = 0;
    this->restore(exponent, lowest_plane, [&](auto given, const auto& decoded) {
      SLUICE_UNROLL
      for (u32 k = 0; k < sizeof given / sizeof(Real); ++k) {
        largest = std::fmax(largest, std::fabs(given.item[k] - decoded.item[k]));
      }
    });
    return largest;
  }
};

template <class Real, u32 kDimensions>
SLUICE_GPU void run(const EncodeCellsJob<Real, kDimensions>& job) {
  const CellEncoder<Real, kDimensions> cell{{job}};
  bool refused = false;
  const u32 exponent = cell.exists ? cell.prepare(job.mask, refused) : 0;
  const u32 lowest_plane = cell.write(exponent);
  sync_warp();
  cell.send();
  const double error = cell.exists ? cell.largest_error(exponent, lowest_plane) : 0;
  cell.report(refused ? kRefused : as<u64>(error));
}

// False for an exponent that no encoder of ours writes.
template <class Real, u32 kDimensions>
SLUICE_GPU bool decode_cell(const Cell<Real, kDimensions>& cell) {
  using Own = Cell<Real, kDimensions>;
  constexpr u32 kLeadBits = Own::Limits::kLeadBits;
  const u32 first = lane() * cell.job.cell_bits;
  RowReader reader{cell.row_of(lane()), first % 32, first % 32 + cell.job.cell_bits};
  const u32* stream = cell.stream_of_warp() + first / 32;
  for (u32 i = 0; 32 * i < reader.end; ++i) cell.row_of(lane())[i] = stream[i];

  const u32 lead = lowest_bits(reader.peek(), kLeadBits);
  reader.next += kLeadBits;
  const u32 exponent = lead % 2 == 0 ? 0 : lead / 2;
  u32 plane = Own::Limits::kPlanes;
  for (u32 open = 0; exponent != 0 && plane > 0 && reader.has_more();) {
    cell.planes.set(--plane, reader.take_plane<Own::kSize, typename Own::Plane>(open));
  }
  cell.restore(exponent, plane, [](auto& target, const auto& decoded) { target = decoded; });
  return lead % 2 == 0 || (exponent >= Own::kLeastExponent && exponent <= Own::kMostExponent);
}

template <class Real, u32 kDimensions>
SLUICE_GPU void run(const DecodeCellsJob<Real, kDimensions>& job) {
  const Cell<Real, kDimensions> cell{job};
  u64& verdict = job.frames.findings[cell.frame].largest_error;
  if (cell.exists && verdict != kRefused && !decode_cell(cell)) raise_at_once(&verdict, kRefused);
}

}  // namespace sluice::gpu::fixed_rate
