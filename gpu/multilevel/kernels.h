// Every multilevel kernel, as an overload of run().
#pragma once

#include "gpu/multilevel/checksum.h"
#include "gpu/multilevel/kept_values.h"
#include "gpu/multilevel/passes.h"
#include "gpu/multilevel/segments.h"

namespace sluice::gpu::ml {

SLUICE_GPU void run(const PiecesJob& job) {
  constexpr u32 kAtOnce = 16;
  const Piece piece = job.pieces[block()];
  for (u32 first = thread(); first < piece.bytes; first += kAtOnce * threads()) {
    Several<u32, kAtOnce> held{};
    SLUICE_UNROLL
    for (u32 k = 0; k < kAtOnce; ++k) {
      if (first + k * threads() < piece.bytes) held.item[k] = piece.from[first + k * threads()];
    }
    SLUICE_UNROLL
    for (u32 k = 0; k < kAtOnce; ++k) {
      if (first + k * threads() < piece.bytes) piece.to[first + k * threads()] = held.item[k];
    }
  }
}

// The block has any alignment.
SLUICE_GPU void run(const GatherJob& job) {
  const u32 index = block() * threads() + thread();
  if (index >= job.count) return;
  const u8* value = job.block + size_t{job.positions[index]} * job.width;
  const bool aligned = (as<uintptr_t>(value) & (job.width - 1)) == 0;
  store_value(job.values, job.width, index,
              aligned ? load_value(value, job.width, 0) : load_bytes(value, job.width));
}

}  // namespace sluice::gpu::ml

// clang-format off
#define SLUICE_FOR_EACH_PASS_JOB(X, Real) \
  X(ml::EvenPassJob<Real, true>) X(ml::TaperedPassJob<Real, true>) \
  X(ml::EvenPassJob<Real, false>) X(ml::TaperedPassJob<Real, false>)

#define SLUICE_FOR_EACH_MULTILEVEL_JOB(X) \
  X(ml::OriginJob) X(ml::CountJob) X(ml::WriteJob) X(ml::ReadJob) X(ml::ListPatchesJob) \
  X(ml::ApplyPatchesJob) X(ml::ApplyMarksJob) X(ml::PiecesJob) X(ml::GatherJob) \
  X(ml::ChecksumJob) \
  SLUICE_FOR_EACH_PASS_JOB(X, float) SLUICE_FOR_EACH_PASS_JOB(X, double)
// clang-format on

#define SLUICE_INSTANTIATE_LAUNCH(...) template void launch(const __VA_ARGS__&, Shape, Stream);
