// Plans writes whose addresses must be fixed before their frames exist: how much space each part
// gets, and in which order a rank codes its parts while it writes the earlier ones.
#pragma once

#include <span>
#include <vector>

#include "engine/size_estimate.h"

namespace sluice::io {

struct Forecast : SizeEstimate {
  uint64_t raw_bytes = 0;
};

// Under `rel`, the coding's range must be set.
Forecast forecast(const Coding& coding, Bytes values);

// At most `most_extra` times the forecast: less if that is sure, or if the ratio is so low that
// unused space would be a large part of the raw size. What overflows goes to the end of the file.
uint64_t room_for(const Forecast& part, double most_extra = 1.25);

// Indexes of the parts, in the order that ends soonest.
std::vector<size_t> overlap_order(std::span<const Forecast> parts, double written_bytes_per_second);

}  // namespace sluice::io
