// HDF5's chunk. The input is the number of the filter's parameters, 16 of them, and a stream.
#include "hdf5/chunk.h"

#include <algorithm>

#include "engine/bits.h"
#include "tests/fuzz/targets.h"

namespace sluice::fuzz {
namespace {

struct FilterValues {
  unsigned count;
  std::array<unsigned, hdf5::kMostValues> values;
};

Buffer decoded_chunk(Bytes stream) {
  Buffer chunk(hdf5::decoded_bytes(stream));
  hdf5::decode_chunk(stream, chunk);
  return chunk;
}

Buffer encoded_chunk(const hdf5::Parameters& parameters, Bytes chunk, bool rewrite) {
  Buffer stream(hdf5::chunk_capacity(chunk.size()));
  stream.resize(hdf5::encode_chunk(parameters, chunk, stream, rewrite));
  return stream;
}

// As the filter does when a part of a chunk is written.
void read_and_rewrite(Bytes input) {
  if (input.size() < sizeof(FilterValues)) throw Error(Cause::bad_input, "there are no parameters");
  const auto given = load<FilterValues>(input.data());
  const auto parameters =
      hdf5::from_values(std::span(given.values).first(given.count % (hdf5::kMostValues + 1)));
  hdf5::from_values(hdf5::to_values(parameters));
  const Bytes stream = input.subspan(sizeof given);
  if (hdf5::decoded_bytes(stream) > 2 * kChunkBytes) return;  // too slow to code again
  const Buffer chunk = decoded_chunk(stream);
  const Buffer again = encoded_chunk(parameters, chunk, (given.count & 256) != 0);
  try {
    const Buffer second = decoded_chunk(again);
    require(parameters.mode.lossy() ? second.size() == chunk.size() : second == chunk,
            "a chunk comes back");
  } catch (const Error& error) {
    require(false, error.what());
  }
}

Seeds chunk_seeds() {
  Seeds seeds;
  for (const Codec codec : built_codecs()) {
    for (const Type type : {Type::bytes, Type::f16, Type::f32, Type::f64}) {
      for (const char* mode : {"lossless", "abs:1e-2", "rel:1e-3,pwrel:0.1", "ratio:5"}) {
        const Buffer chunk = smooth_values(type, 600, 30);
        uint64_t fill_bits = 0;
        std::copy_n(chunk.begin(), width_of(type), reinterpret_cast<std::byte*>(&fill_bits));
        const hdf5::Layout layout{
            type, seeds.size() % 3 == 0, static_cast<uint32_t>(chunk.size()), {20, 30}, fill_bits};
        const hdf5::Parameters parameters{parse_mode(mode), parse_fill("7"), codec, layout};
        const std::vector<unsigned> values = hdf5::to_values(parameters);
        FilterValues stored{static_cast<unsigned>(values.size()), {}};
        std::ranges::copy(values, stored.values.begin());
        Buffer seed = encoded_chunk(parameters, chunk, false);
        seed.insert(seed.begin(), sizeof stored, std::byte{0});
        put(seed.data(), stored);
        seeds.push_back(std::move(seed));
      }
    }
  }
  return seeds;
}

}  // namespace

const Parser kChunk{"chunk", read_and_rewrite, chunk_seeds};

}  // namespace sluice::fuzz
