// What the cost model needs to know of this machine and of the data. Needs the Turn.
#pragma once

#include <optional>

#include "pmpi/datatype/user_buffer.h"
#include "pmpi/policy/cost_model.h"

namespace sluice::pmpi::policy {

// The speed of each kind of coding is timed on its first use, and followed from then on.
double known_codec_seconds_per_byte(const Coding& coding, uint64_t bytes);
void note_codec_time(const Coding& coding, uint64_t bytes, double seconds);

double link_seconds_per_byte();

// Chooses the codec for like messages, given pack's costs. It tries each other at most once.
class CodecChoice {
 public:
  explicit CodecChoice(const Costs& pack = {}) : pack_(pack) {}

  // The codec that is set, or under `auto` huffman or multilevel if the link is slow enough.
  Codec faster(const Coding& coding, const UserBuffer& data, Core core);

  // Takes note of the ratio that a message reached.
  void follow(Codec used, double ratio) {
    if (used == Codec::multilevel && further_gain_ > 0) ratio /= further_gain_;
    const bool smaller = used == Codec::huffman || used == Codec::multilevel;
    pack_.ratio = smaller && gain_ > 0 ? ratio / gain_ : ratio;
  }

 private:
  bool multilevel_wins(const Costs& huffman, const Coding& coding, const UserBuffer& data,
                       Core core);

  Costs pack_;
  double gain_ = 0;          // of huffman's ratio over pack's, once it was tried
  double further_gain_ = 0;  // likewise, of multilevel's over huffman's
};

// Nothing if the CPU would code `data`.
std::optional<GpuPath> gpu_path(const Coding& coding, const UserBuffer& data, bool same_host);

double sample_ratio(const Coding& coding, const UserBuffer& data);

// With the ratio of a sample of `data`.
Costs sample_costs(const Coding& coding, const UserBuffer& data);

}  // namespace sluice::pmpi::policy
