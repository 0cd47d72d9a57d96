// The HDF5 filter's chunks without HDF5, for the Zarr codec. Only python/sluice calls this.
#include <algorithm>

#include "engine/c_status.h"
#include "hdf5/chunk.h"
#include "hdf5/rewrites.h"

namespace {

using sluice::Bytes;
using sluice::MutableBytes;
namespace hdf5 = sluice::hdf5;

thread_local sluice::ErrorText error{};

}  // namespace

extern "C" {

SLUICE_API const char* sluice_chunk_error() { return error.data(); }

// The filter's numbers for these settings. `values` has room for kMostValues; `fill` may be null.
SLUICE_API sluice_status sluice_chunk_values(const char* mode, const char* fill, const char* codec,
                                             unsigned* values, size_t* count) {
  return sluice::status_after(error, [&] {
    const auto found =
        hdf5::to_values({sluice::parse_mode(mode),
                         fill == nullptr ? sluice::FillValues{} : sluice::parse_fill(fill),
                         sluice::parse_choice<sluice::Codec>(codec)});
    std::ranges::copy(found, values);
    *count = found.size();
  });
}

SLUICE_API size_t sluice_chunk_capacity(size_t bytes) { return hdf5::chunk_capacity(bytes); }

// `size` holds the room in `out` before the call, and the stream's length after it.
SLUICE_API sluice_status sluice_chunk_encode(const unsigned* values, size_t count, const char* type,
                                             int big_endian, const uint64_t* shape, size_t rank,
                                             uint64_t fill_bits, const std::byte* in, size_t bytes,
                                             std::byte* out, size_t* size) {
  return sluice::status_after(error, [&] {
    hdf5::Parameters parameters = hdf5::from_values({values, count});
    parameters.layout = {.type = sluice::parse_choice<sluice::Type>(type),
                         .big_endian = big_endian != 0,
                         .shape = {shape, shape + rank},
                         .fill_bits = fill_bits};
    *size = hdf5::encode_chunk(parameters, Bytes(in, bytes), MutableBytes(out, *size),
                               hdf5::may_be_rewrite({values, count}));
  });
}

SLUICE_API sluice_status sluice_chunk_size(const std::byte* in, size_t bytes, size_t* size) {
  return sluice::status_after(error, [&] { *size = hdf5::decoded_bytes({in, bytes}); });
}

// `out` has the size that sluice_chunk_size() gave.
SLUICE_API sluice_status sluice_chunk_decode(const unsigned* values, size_t count,
                                             const std::byte* in, size_t bytes, std::byte* out,
                                             size_t size) {
  return sluice::status_after(error, [&] {
    hdf5::decode_chunk({in, bytes}, {out, size});
    hdf5::note_decoded({values, count});
  });
}
}
