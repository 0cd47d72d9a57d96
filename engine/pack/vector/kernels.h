// The kernels, written once over a target's primitives. Part of a target: see lanes.h.
#pragma once

// Each part uses those before it.
// clang-format off
#include "engine/pack/vector/slices.h"
#include "engine/pack/vector/stream_encoder.h"
#include "engine/pack/vector/stream_decoder.h"
#include "engine/pack/vector/mappings.h"
#include "engine/pack/vector/surveys.h"
// clang-format on

inline constexpr Kernels kKernels{{quantise<float>, extend_range<float>, score_rows<float>},
                                  {quantise<double>, extend_range<double>, score_rows<double>},
                                  split,
                                  restore,
                                  encode_stream,
                                  decode_stream,
                                  count_planes};
