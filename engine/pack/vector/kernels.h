// The kernels, written once over a target's primitives. Part of a target: see lanes.h.
#pragma once

// Each part uses those before it.
// clang-format off
#include "engine/pack/vector/slices.h"
#include "engine/pack/vector/stream_encoder.h"
#include "engine/pack/vector/stream_decoder.h"
#include "engine/pack/vector/mappings.h"
#include "engine/pack/vector/tapers.h"
#include "engine/pack/vector/halves.h"
#include "engine/pack/vector/tile_decoder.h"
#include "engine/pack/vector/escapes.h"
#include "engine/pack/vector/surveys.h"
// clang-format on

template <class Real>
inline constexpr RealKernels<Real> kRealKernels{quantise<Real>, quantise_tapered<Real>,
                                                spread_escape<Real>, extend_range<Real>,
                                                score_rows<Real>};

inline constexpr Kernels kKernels{
    kRealKernels<float>, kRealKernels<double>, split,        escaped_groups, bridge_escapes,
    encode_stream,       decode_tile,          count_planes, widen_halves,   restore};
