// Drives the simulated pack_decoder, cycle by cycle.
#pragma once

#include <Vpack_decoder.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <stdexcept>
#include <vector>

#include "engine/frame.h"

namespace sluice::test {

class DecoderBench {
 public:
  using Frame = std::vector<std::byte>;

  struct Result {
    std::vector<std::byte> chunk;
    bool refused = false;
  };

  // Of a hundred cycles, in so many the source has no beat, and the sink takes none.
  struct Stalls {
    unsigned in = 0;
    unsigned out = 0;
  };

  // Registers and memories start with random bits.
  DecoderBench() : model_(scrambled(context_)) { reset(); }

  void reset() {
    model_.rst_ni = 0;
    model_.in_valid_i = 0;
    settle();
    tick();
    model_.rst_ni = 1;
  }

  // Sends the frames back to back. Gives the results that are whole after `limit` cycles.
  std::vector<Result> run(const std::vector<Frame>& frames, Stalls stalls,
                          size_t limit = SIZE_MAX) {
    std::vector<Result> results(1);
    size_t frame = 0;
    size_t at = 0;
    for (size_t quiet = 0; results.size() <= frames.size() && limit > 0; --limit) {
      if (++quiet > kPatience) throw std::runtime_error("the decoder hangs");
      if (model_.in_valid_i == 0 && frame < frames.size() && random_() % 100 >= stalls.in) {
        offer(Bytes(frames[frame]).subspan(at));
        at = model_.in_last_i != 0 ? 0 : at + kBeat;
        frame += model_.in_last_i;
      }
      model_.out_ready_i = random_() % 100 >= stalls.out ? 1 : 0;
      settle();
      const bool taken = model_.in_valid_i != 0 && model_.in_ready_o != 0;
      const bool given = model_.out_valid_o != 0 && model_.out_ready_i != 0;
      if (given) collect(results);
      if (taken || given) quiet = 0;
      tick();
      if (taken) model_.in_valid_i = 0;
    }
    results.pop_back();
    return results;
  }

  [[nodiscard]] size_t cycles() const { return cycles_; }

 private:
  static constexpr size_t kBeat = 64;
  static constexpr size_t kPatience = 2000;

  static VerilatedContext* scrambled(VerilatedContext& context) {
    context.randReset(2);
    context.randSeed(1);
    return &context;
  }

  void settle() {
    model_.clk_i = 0;
    model_.eval();
  }

  void tick() {
    model_.clk_i = 1;
    model_.eval();
    ++cycles_;
  }

  void offer(Bytes rest) {
    std::memset(model_.in_data_i.data(), 0xa5, kBeat);
    std::memcpy(model_.in_data_i.data(), rest.data(), std::min(kBeat, rest.size()));
    model_.in_last_i = rest.size() <= kBeat ? 1 : 0;
    model_.in_valid_i = 1;
  }

  void collect(std::vector<Result>& results) {
    const Bytes beat = std::as_bytes(std::span(model_.out_data_o.data(), kBeat / 4));
    const size_t bytes = model_.out_bytes_o;
    const bool last = model_.out_last_o != 0;
    if (bytes > kBeat || (bytes < kBeat && !last) ||
        std::ranges::any_of(beat.subspan(bytes), [](std::byte b) { return b != std::byte{0}; })) {
      throw std::runtime_error("a beat is malformed");
    }
    Result& result = results.back();
    result.chunk.insert(result.chunk.end(), beat.data(), beat.data() + bytes);
    result.refused = model_.out_error_o != 0;
    if (last) results.emplace_back();
  }

  VerilatedContext context_;
  Vpack_decoder model_;
  std::minstd_rand random_{1};
  size_t cycles_ = 0;
};

}  // namespace sluice::test
