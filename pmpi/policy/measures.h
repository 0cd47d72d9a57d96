// What the cost model needs to know of this machine and of the data. Needs the Turn.
#pragma once

#include "pmpi/datatype/user_buffer.h"
#include "pmpi/policy/cost_model.h"

namespace sluice::pmpi::policy {

// The speed of each kind of coding is timed on its first use, and followed from then on.
double known_codec_seconds_per_byte(const Coding& coding);
void note_codec_time(const Coding& coding, uint64_t bytes, double seconds);

double link_seconds_per_byte();

// The codec that is set, or under `auto` huffman if the link is slow enough, given pack's costs.
Codec faster_codec(const Coding& coding, const UserBuffer& data, const Costs& pack);

// With the ratio of a sample of `data`.
Costs sample_costs(const Coding& coding, const UserBuffer& data);

}  // namespace sluice::pmpi::policy
