// All that a target's source file includes before it turns its instruction set on: see lanes.h.
#pragma once

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "engine/pack/kernels.h"

#define SLUICE_INLINE [[gnu::always_inline]] inline
#define SLUICE_INLINE_LAMBDA __attribute__((always_inline))

#define SLUICE_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define SLUICE_BEGIN_TARGET(features) \
  SLUICE_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define SLUICE_END_TARGET SLUICE_PRAGMA(clang attribute pop)
#else
#define SLUICE_BEGIN_TARGET(features) \
  SLUICE_PRAGMA(GCC push_options) SLUICE_PRAGMA(GCC target(features))
#define SLUICE_END_TARGET SLUICE_PRAGMA(GCC pop_options)
#endif
