// One chunk of an HDF5 dataset, as the filter stores it. See docs/hdf5.md. Makes no call of HDF5.
#pragma once

#include "engine/buffers.h"
#include "hdf5/parameters.h"

namespace sluice::hdf5 {

inline constexpr size_t kChunkHeaderBytes = 32;

// Room that is always enough for the stream of a chunk.
constexpr size_t chunk_capacity(size_t raw_bytes) {
  return kChunkHeaderBytes + frames_capacity(raw_bytes);
}

// How the filter codes `values`, a chunk in this machine's byte order. However often a chunk is
// decoded, changed in part and coded so again, the other values stay within the mode's limits.
// For a block codec that also takes hdf5/rewrites.h.
Coding coding_for(const Parameters& parameters, Bytes values);

// These write a stream and return its length. Both throw an Error with Cause::no_space if it does
// not fit. The first does all that the filter does; the second takes its coding as it is.
size_t encode_chunk(const Parameters& parameters, Bytes chunk, MutableBytes stream,
                    bool rewrite = false);
size_t encode_chunk(Coding coding, Bytes chunk, MutableBytes stream);

// A stream may be followed by unused bytes. These throw an Error if it is cut or damaged. The size
// is checked against the headers of all frames, so it is safe to allocate.
size_t decoded_bytes(Bytes stream);
void decode_chunk(Bytes stream, MutableBytes chunk);

}  // namespace sluice::hdf5
