#include "engine/rate/control.h"

#include <algorithm>
#include <cmath>

namespace sluice {
namespace {

// Set aside for each chunk, so that a short last one can pay for its header.
constexpr int64_t kLeastFrame = 64;
constexpr int64_t kLeastPayload = kLeastFrame - kFrameHeaderBytes;
constexpr size_t kMostPending = 32;
constexpr int kTrustedOffset = 4 * kLevels;  // from the middle of a curve

int64_t part_of(int64_t whole, double own, double others) {
  return own > 0 ? static_cast<int64_t>(static_cast<double>(whole) * (own / (own + others))) : 0;
}

// What all frames of a message may take together; below 0 if the overheads alone are too much.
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

}  // namespace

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
  survey_ = survey_message(coding_, message_bytes_, source, remote, budget, *coarsest_);
  cushion_ = std::min(budget / 64, signed_size(message_bytes_ / width_of(coding_.type) / 256));
  // The curves count as right until a few chunks have said otherwise.
  calibration_.real = calibration_.expected =
      2 * static_cast<double>(budget) / static_cast<double>(chunks);
}

// Without a survey, shares are even.
Claim RateControl::claim_from(uint64_t offset) const {
  if (!survey_.claims.empty())
    return survey_.claims[divide_up(std::min(offset, message_bytes_), kChunkBytes)];
  const int64_t left = signed_size(message_bytes_ - std::min(offset, message_bytes_));
  return {0, SizeCurve::flat(left), left};
}

bool RateControl::exceeded(const EncodeTotals& so_far) const {
  return signed_size(so_far.frame_bytes) > allowed_;
}

// The later chunks make up for what the pending ones miss their aims by, and must outweigh them.
size_t RateControl::reports_needed() const {
  const size_t next = counted_ + pending_.size();
  if (survey_.claims.empty()) return next;
  const int64_t later = survey_.claims[next + 1].open.weight();
  size_t oldest = std::max(counted_, next - std::min(next, kMostPending));
  while (oldest < next && survey_.claims[oldest].open.weight() - later > later / 2) ++oldest;
  return oldest;
}

void RateControl::report(size_t frame_bytes) {
  pending_[reported_++ - counted_].frame_bytes = signed_size(frame_bytes);
}

void RateControl::count_oldest() {
  const auto& [share, expected, frame_bytes] = pending_.front();
  spent_ += frame_bytes;
  if (expected > 0) {
    calibration_.real +=
        static_cast<double>(frame_bytes - signed_size(kFrameHeaderBytes) - share.reserved);
    calibration_.expected += expected;
  }
  pending_.erase(pending_.begin());
  ++counted_;
}

// What the chunks from `offset` on have beyond their reserves, if the pending ones take that much.
int64_t RateControl::spare_from(uint64_t offset, int64_t Share::*pending) const {
  int64_t spare = allowed_ - spent_ - claim_from(offset).reserved -
                  kLeastFrame * signed_size(divide_up(message_bytes_ - offset, kChunkBytes));
  for (const Pending& each : pending_) {
    spare -= std::max(each.share.*pending, each.share.reserved) + signed_size(kFrameHeaderBytes);
  }
  // A bound may cost a later chunk a little more than it did in the survey.
  const Claim later = claim_from(offset + kChunkBytes);
  const int64_t guard = later.open.weight() > 0 ? std::min(later.reserved / 16, allowed_ / 64) : 0;
  return spare - std::max<int64_t>(std::min(guard, spare), 0);
}

RateControl::Pending RateControl::share_at(uint64_t offset) const {
  const Claim all = claim_from(offset);
  const Claim later = claim_from(offset + kChunkBytes);
  const SizeCurve own = all.open - later.open;
  Share share{.type = coding_.type,
              .coarsest = coarsest_,
              .reserved = all.reserved - later.reserved,
              .exact = all.first_exact,
              .some_exact = all.some_exact};
  const int64_t left = spare_from(offset, &Share::aim);
  const int64_t for_later = part_of(left, later.open.at(0), own.at(0));
  const int64_t spare = left - std::clamp<int64_t>(for_later / 3, 0, cushion_);
  const int from_middle =
      all.open.offset_for(static_cast<double>(spare) / calibration_.factor(), kTrustedOffset);
  const int64_t unusable = own.weight() > 0 ? left - later.usable : 0;  // by the later chunks
  int64_t part = part_of(spare, own.at(from_middle), later.open.at(from_middle));
  if (unusable > 0) part = std::max(part, unusable);
  share.later = std::max<int64_t>(spare - part, 0);

  // Whatever the pending chunks turn out to take, the size holds.
  const int64_t certain = spare_from(offset, &Share::most);
  const bool is_last = own.weight() > 0 && later.open.weight() == 0;
  const int64_t leeway = is_last ? 0
                                 : std::min((certain - part) / 2,
                                            part / 2 + share.later / signed_size(4 * kMostPending));
  const int64_t base = kLeastPayload + share.reserved;
  share.most = (base + std::min(part + std::max<int64_t>(leeway, 0), certain)) &
               -signed_size(kFrameAlignment);
  share.aim = std::min(base + part, share.most);
  share.least = std::min(base + unusable, share.aim);

  share.way = own.weight() == 0 ? Share::Way::exact : Share::Way::size;
  if (!survey_.claims.empty()) share.surveyed = survey_.exponent;
  if (!share.surveyed || own.weight() == 0) return {share};
  share.level = survey_.exponent * kLevels + from_middle;
  if (!all.open.is_steep() || std::abs(from_middle) == kTrustedOffset) return {share};
  share.way = Share::Way::step;
  return {share, own.at(from_middle)};
}

Share RateControl::next_share() {
  for (const size_t needed = reports_needed(); counted_ < needed;) count_oldest();
  Share& share = pending_.emplace_back(share_at((counted_ + pending_.size()) * kChunkBytes)).share;
  // Where not even a frame of zeros would fit, losing the values would gain nothing.
  const bool hopeless = allowed_ < signed_size(kFrameHeaderBytes + kFrameAlignment);
  if (hopeless || !coarsest_) share.way = Share::Way::bound;
  if (hopeless && coarsest_ == pack::max_exponent(width_of(coding_.type))) share.coarsest = {};
  return share;
}

int64_t RateControl::block_share(size_t block_bytes, const EncodeTotals& so_far) const {
  const int64_t left = allowed_ - signed_size(so_far.frame_bytes);
  const uint64_t end = so_far.raw_bytes + block_bytes;
  if (end == message_bytes_) return left;
  const Claim all = claim_from(so_far.raw_bytes);
  const Claim later = claim_from(end);
  const int64_t spare =
      left - all.reserved - kLeastFrame * signed_size(divide_up(message_bytes_ - end, kChunkBytes));
  // A block that is exact for huffman has no weight, and yet may need more than its reserve.
  const auto weight = static_cast<double>((all.open - later.open).weight() + 1);
  return all.reserved - later.reserved +
         part_of(spare, weight, static_cast<double>(later.open.weight()));
}

}  // namespace sluice
