// The mode ratio:N: shares a message's bytes among its chunks, so that all can round to about one
// step. Needs the default FP environment.
#pragma once

#include <algorithm>
#include <vector>

#include "engine/rate/share.h"
#include "engine/rate/survey.h"

namespace sluice {

class RateControl {
 public:
  RateControl(const Coding& coding, uint64_t message_bytes);

  // With `remote`, the source gives its mirror.
  void look_ahead(const ChunkSource& source, pack::RemoteChunk* remote = nullptr);

  // Each chunk gets a share and reports its frame, both in order. A share follows from the frames
  // before it, but for the last few, so that several chunks can be coded at once. Which those are
  // depends on the survey alone.
  [[nodiscard]] bool can_share() const { return reported_ >= reports_needed(); }
  Share next_share();
  void report(size_t frame_bytes);

  // For a block codec, in place of those: what the next frame may take.
  [[nodiscard]] int64_t block_share(size_t block_bytes, const EncodeTotals& so_far) const;

  // Whether the frames so far exceed what the whole message may take.
  [[nodiscard]] bool exceeded(const EncodeTotals& so_far) const;

 private:
  // Real sizes beside those that a curve gave.
  struct Calibration {
    double real = 0;
    double expected = 0;

    [[nodiscard]] double factor() const {
      return expected > 0 ? std::clamp(real / expected, 1.0 / 16, 16.0) : 1;
    }
  };

  // A chunk that has its share, and whose frame has not been counted.
  struct Pending {
    Share share;
    double expected = 0;  // by its curve
    int64_t frame_bytes = 0;
  };

  [[nodiscard]] Claim claim_from(uint64_t offset) const;
  [[nodiscard]] size_t reports_needed() const;
  void count_oldest();
  [[nodiscard]] int64_t spare_from(uint64_t offset, int64_t Share::*pending) const;
  [[nodiscard]] Pending share_at(uint64_t offset) const;

  Coding coding_;
  uint64_t message_bytes_;
  int64_t allowed_;              // for all frames together
  std::optional<int> coarsest_;  // the exponent that a bound allows; none if it allows no loss
  Survey survey_;                // without claims if it has not looked ahead
  // Held back for the last chunks, which would else pay alone for all that earlier ones overspent.
  int64_t cushion_ = 0;
  Calibration calibration_;
  std::vector<Pending> pending_;
  size_t counted_ = 0;  // chunks
  size_t reported_ = 0;
  int64_t spent_ = 0;  // by those that were counted
};

}  // namespace sluice
