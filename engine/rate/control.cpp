#include "engine/rate/control.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sluice {
namespace {

// A level is an exponent times this, plus the share of tiles that take the next exponent.
constexpr int kLevels = 64;
// Set aside for each chunk, so that a short last one can pay for its header.
constexpr int64_t kLeastFrame = 64;

int64_t signed_size(uint64_t size) { return static_cast<int64_t>(size); }

// Looks for a level whose payload lies in [least, most]. Sizes fall as levels rise.
class LevelSearch {
 public:
  LevelSearch(const ChunkCoder& coder, const pack::Estimate& estimate, int finest, int coarsest)
      : coder_(coder),
        estimate_(estimate),
        elements_(signed_size(coder.chunk.size() / pack::element_bytes(estimate.plan.mapping))),
        stride_(coder.planner.tapers() ? kLevels : 1),
        over_{finest - stride_},
        under_{coarsest + stride_},
        coarsest_(coarsest) {}

  Coded run(int level, int64_t least, int64_t most) {
    const int64_t aim = (least + 2 * most) / 3;
    for (int round = 0;; ++round) {
      level_ = std::clamp(level, over_.level + stride_, under_.level - stride_) & -stride_;
      const Coded coded = code(level_);
      const int64_t bytes = signed_size(coded.bytes == 0 ? coder_.chunk.size() : coded.bytes);
      if (bytes <= most && (bytes >= least || coded.bound() == 0)) return coded;
      const Trial before = std::exchange(bytes > most ? over_ : under_, {level_, bytes});
      if (under_.level - over_.level == stride_) {
        if (bytes <= most || level_ == coarsest_) return coded;
        level_ = under_.level;
        return code(level_);
      }
      level = next(bytes, before, aim, round);
    }
  }

  [[nodiscard]] int level() const { return level_; }

 private:
  struct Trial {
    int level;
    int64_t bytes = 0;  // 0 if not tried
  };

  [[nodiscard]] Coded code(int level) const {
    pack::Estimate estimate = estimate_;
    const int part = level & (kLevels - 1);
    estimate.plan = coder_.planner.with_exponent((level - part) / kLevels);
    if (pack::is_grid(estimate.plan.mapping) && !estimate.plan.exact) {
      estimate.plan.coarse_tiles = divide_up(elements_, pack::kTile) * part / kLevels;
    }
    return coder_.code(estimate);
  }

  // `before` is the last trial that missed on the same side.
  [[nodiscard]] int next(int64_t bytes, Trial before, int64_t aim, int round) const {
    if (over_.bytes != 0 && under_.bytes != 0) {
      const int span = under_.level - over_.level;
      if (round >= 4 && round % 2 == 0) return over_.level + span / 2;
      const int64_t part = span * (over_.bytes - aim) / (over_.bytes - under_.bytes);
      return over_.level + static_cast<int>(part);
    }
    // Doubling the step saves a bit a value, or about a third of a payload that has few left.
    int64_t saving = std::min(elements_ / 8, (bytes + aim) / 7);
    if (before.bytes != 0) {
      const int64_t seen = (before.bytes - bytes) * kLevels / (level_ - before.level);
      saving = std::clamp(seen, saving / 3, 2 * saving);
    }
    const int64_t move =
        (bytes - aim) * kLevels / std::max<int64_t>(1, saving) + (bytes > aim ? 1 : -1);
    const int64_t bold = move << std::clamp(round - 2, 0, 12);
    return level_ + static_cast<int>(std::clamp<int64_t>(bold, -(1 << 20), 1 << 20));
  }

  const ChunkCoder& coder_;
  pack::Estimate estimate_;
  int64_t elements_;
  int stride_;  // between the levels that differ: a tapered grid has no coarse tiles
  Trial over_;
  Trial under_;
  int coarsest_;
  int level_ = 0;
};

}  // namespace

int64_t bytes_allowed(const Coding& coding, uint64_t message_bytes) {
  const auto bytes = static_cast<double>(message_bytes);
  double size = std::floor(std::min(bytes / coding.mode.ratio, 0x1p62));
  if (std::fma(size, coding.mode.ratio, -bytes) > 0) size -= 1;
  // Blocks may be a slice shorter than the first, but never under half of it.
  const size_t first = std::max<size_t>(chunk_bytes_for(coding, message_bytes), 1);
  const bool even = first == kChunkBytes || first == message_bytes;
  const uint64_t frames = divide_up(message_bytes, even ? first : divide_up(first, 2));
  return static_cast<int64_t>(size) -
         signed_size(coding.message_overhead + frames * coding.frame_overhead);
}

RateControl::RateControl(const Coding& coding, uint64_t message_bytes)
    : coding_(coding),
      message_bytes_(message_bytes),
      allowed_(bytes_allowed(coding, message_bytes)) {
  if (is_block_codec(coding.codec)) coding_.codec = Codec::huffman;  // for the survey
  const bool bounded = coding.mode.abs > 0 || coding.mode.rel > 0;
  const size_t width = width_of(coding_.type);
  coarsest_ = bounded ? pack::exponent_for(absolute_bound(coding.mode, coding.range), width)
                      : pack::max_exponent(width);
}

void RateControl::look_ahead(const ChunkSource& source, pack::RemoteChunk* remote) {
  const int64_t chunks = signed_size(divide_up(message_bytes_, kChunkBytes));
  const int64_t budget = allowed_ - kLeastFrame * chunks;
  if (chunks < 2 || budget <= 0 || !coarsest_) return;
  claims_ = survey_claims(coding_, message_bytes_, source, remote, budget, *coarsest_);
}

Claim RateControl::claim_from(uint64_t offset) const {
  if (claims_.empty()) return {0, message_bytes_ - offset};
  return claims_[divide_up(offset, kChunkBytes)];
}

bool RateControl::exceeded(const EncodeTotals& so_far) const {
  return signed_size(so_far.frame_bytes) > allowed_;
}

// The largest payload for the next chunk: what it reserved and its part of the rest, in whole
// frames.
int64_t RateControl::share(size_t chunk_bytes, const EncodeTotals& so_far) const {
  const uint64_t raw_left = message_bytes_ - so_far.raw_bytes;
  const int64_t reserved = claim_from(so_far.raw_bytes).reserved;
  const Claim later = claim_from(so_far.raw_bytes + chunk_bytes);
  const int64_t spare = allowed_ - signed_size(so_far.frame_bytes) - reserved -
                        kLeastFrame * signed_size(divide_up(raw_left, kChunkBytes));
  const double part =
      static_cast<double>(chunk_bytes) / static_cast<double>(chunk_bytes + later.open_bytes);
  const int64_t frame = kLeastFrame + reserved - later.reserved +
                        static_cast<int64_t>(static_cast<double>(spare) * part);
  return (frame & -signed_size(kFrameAlignment)) - signed_size(kFrameHeaderBytes);
}

int64_t RateControl::block_share(size_t block_bytes, const EncodeTotals& so_far) const {
  const int64_t left = allowed_ - signed_size(so_far.frame_bytes);
  const uint64_t end = so_far.raw_bytes + block_bytes;
  if (end == message_bytes_) return left;
  const int64_t reserved = claim_from(so_far.raw_bytes).reserved;
  const Claim later = claim_from(end);
  const int64_t kept = kLeastFrame * signed_size(divide_up(message_bytes_ - end, kChunkBytes));
  const double part =
      static_cast<double>(block_bytes) / static_cast<double>(block_bytes + later.open_bytes);
  return reserved - later.reserved +
         static_cast<int64_t>(static_cast<double>(left - reserved - kept) * part);
}

Coded RateControl::code(const ChunkCoder& coder, const EncodeTotals& so_far) {
  const int64_t size = signed_size(coder.chunk.size());
  const size_t width = width_of(coding_.type);
  const int64_t most = share(coder.chunk.size(), so_far);
  // Where not even a frame of zeros would fit, losing the values would gain nothing.
  const bool hopeless = allowed_ < signed_size(kFrameHeaderBytes + kFrameAlignment);
  if (!coarsest_ || most >= size) return coder.code(std::nullopt);
  if (hopeless)
    return coder.code(coarsest_ == pack::max_exponent(width) ? std::nullopt : coarsest_);

  const Range range = coder.planner.range();
  const double largest = range.min > range.max ? 0 : std::max(-range.min, range.max);
  const int all_zero = pack::exponent_for(2 * largest, width).value_or(pack::min_exponent(width));
  const int coarsest = std::min(*coarsest_, all_zero);

  const pack::Estimate exact = coder.planner.estimate(std::nullopt);
  // The survey studied the exact chunk, and its sizes hold only with the axes that it found.
  if (coder.huffman != nullptr && coder.huffman->studies() &&
      claim_from(so_far.raw_bytes).some_exact) {
    coder.huffman->encode(exact.plan, coder.chunk, {});
  }
  const int64_t measured = claim_from(so_far.raw_bytes).first_exact;
  if (measured > 0 ? measured <= most + most / 16 : may_fit(coding_.codec, exact.bytes, most)) {
    const Coded coded = coder.code(exact);
    if (coded.bytes != 0 && signed_size(coded.bytes) <= most) return coded;
  }

  const int finest = pack::min_exponent(width) * kLevels;
  const int start =
      std::clamp(level_.value_or((all_zero - 12) * kLevels), finest, coarsest * kLevels);
  const pack::Estimate estimate = coder.planner.estimate((start & -kLevels) / kLevels);
  const int64_t expected =
      level_ ? last_bytes_ * size / signed_size(kChunkBytes) : signed_size(estimate.bytes);
  // What an early chunk leaves unused goes to the later ones.
  const uint64_t later = claim_from(so_far.raw_bytes + coder.chunk.size()).open_bytes;
  const int64_t slack = later < 4 * kChunkBytes ? most / 20 : most / 8;
  const int64_t least = most - (later < kChunkBytes ? most / 32 : slack);
  const int64_t excess = expected - (least + most) / 2;
  const auto move = static_cast<int>(excess * 8 * kLevels * signed_size(width) / size);
  LevelSearch search(coder, estimate, finest, coarsest * kLevels);
  const Coded coded = search.run(start + move, least, most);
  // Leaves the planner as the survey did, so that both search for rows in the same chunks.
  if (!claims_.empty()) coder.planner.estimate(std::nullopt);
  level_ = search.level();
  last_bytes_ = signed_size(coded.bytes * kChunkBytes) / size;
  return coded;
}

}  // namespace sluice
