// What the parts of a prediction share. All need the default FP environment.
#pragma once

#include "engine/cpu_timer.h"
#include "engine/distortion.h"
#include "engine/prediction/predictor.h"

namespace sluice::prediction {

// Of coding a whole message.
struct Outcome {
  Codec codec = Codec::automatic;
  double bytes = 0;  // of its frames, with the coding's overhead for each
  double seconds = 0;
  long double mean_square = 0;  // of the errors
};

// A place below `size` in the `index`th of `count` equal parts. Within their parts the places
// follow the golden ratio, and so no row or plane.
inline size_t scattered(size_t index, size_t count, size_t size, size_t turn = 0) {
  const double within = static_cast<uint32_t>((index + 1 + turn * count) * 0x9e37'79b9U) * 0x1p-32;
  const double share = (static_cast<double>(index) + within) / static_cast<double>(count);
  return std::min(static_cast<size_t>(share * static_cast<double>(size)), size - 1);
}

class Survey;

// A rough outcome serves only to compare sizes, and has no errors.
enum class Care : uint8_t { rough, full };

// Codes and decodes all of `values`.
Outcome code_all(const Coding& coding, Bytes values);

// For pack or huffman without `ratio`, and more than four chunks.
Outcome sample_of_chunks(const Coding& coding, Bytes values, const Survey& survey,
                         Care care = Care::full);

// For multilevel to a bound, or zfp in any mode.
Outcome sample_of_blocks(const Coding& coding, Bytes values, const Survey& survey);

// From the probes, and climbs from the highest and lowest of them. None if they tell too little.
std::optional<Range> estimate_range(const Coding& coding, Bytes values);

}  // namespace sluice::prediction
