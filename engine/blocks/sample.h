// Predicts the payload of a block codec from small boxes of the block. The same values give the
// same result on every machine. Needs the default FP environment.
#pragma once

#include "engine/distortion.h"
#include "engine/multilevel/planner.h"
#include "engine/pipeline.h"
#include "engine/zfp/codec.h"

namespace sluice {

// As an encoder would cut the message.
std::vector<Bytes> blocks_of(const Coding& coding, Bytes values);

// For all the blocks of a message together.
size_t points_to_sample(Codec codec, Type type, size_t message_bytes);

// The boxes hold about `points` values in all. Both give the payload's bytes, for a block of more
// than kChunkBytes, and add the errors in the boxes to `distortion`.
double sample_multilevel(Type type, const multilevel::Plan& plan, const multilevel::Bounds& bounds,
                         Bytes block, size_t points, Distortion* distortion = nullptr);
double sample_zfp(const zfp::Request& request, Bytes block, size_t points,
                  Distortion* distortion = nullptr);

// Within 1e-6, by arithmetic alone: a choice that rests on it does not depend on the C library.
double portable_log2(double value);

}  // namespace sluice
