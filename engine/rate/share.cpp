#include "engine/rate/share.h"

#include <algorithm>
#include <utility>

#include "engine/rate/survey.h"
#include "engine/rate/trial.h"

namespace sluice {
namespace {

int exponent_of(int level) { return (level & -kLevels) / kLevels; }

// Sizes fall as levels rise.
class LevelSearch {
 public:
  LevelSearch(const ChunkCoder& coder, const pack::Estimate& estimate)
      : coder_(coder),
        estimate_(estimate),
        elements_(signed_size(coder.chunk.size() / pack::element_bytes(estimate.plan.mapping))),
        stride_(coder.planner.tapers() ? kLevels : 1) {}

  // Returns the payload's size.
  int64_t code(int level) {
    level_ = level & -stride_;
    pack::Estimate estimate = estimate_;
    estimate.plan = coder_.planner.with_exponent(exponent_of(level_));
    if (pack::is_grid(estimate.plan.mapping) && !estimate.plan.exact) {
      estimate.plan.coarse_tiles =
          divide_up(elements_, pack::kTile) * (level_ & (kLevels - 1)) / kLevels;
    }
    coded_ = coder_.code(estimate);
    return size();
  }

  // Goes on from the last code(), until the payload lies in [least, most] or no level is left.
  void run(int finest, int coarsest, int64_t least, int64_t most) {
    const int64_t aim = (least + 2 * most) / 3;
    coarsest = std::max(coarsest, level_);
    over_ = {finest - stride_};
    under_ = {coarsest + stride_};
    for (int round = 0;; ++round) {
      const int64_t bytes = size();
      if (bytes <= most && (bytes >= least || coded_.bound() == 0)) return;
      const Trial before = std::exchange(bytes > most ? over_ : under_, {level_, bytes});
      if (under_.level - over_.level == stride_) {
        if (bytes > most && level_ != coarsest) code(under_.level);
        return;
      }
      code(std::clamp(next(bytes, before, aim, round), over_.level + stride_,
                      under_.level - stride_));
    }
  }

  [[nodiscard]] const Coded& coded() const { return coded_; }

 private:
  struct Trial {
    int level = 0;
    int64_t bytes = 0;  // 0 if not tried
  };

  [[nodiscard]] int64_t size() const {
    return signed_size(coded_.bytes == 0 ? coder_.chunk.size() : coded_.bytes);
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
  int level_ = 0;
  Coded coded_;
};

class ShareCoder {
 public:
  // It plans on a copy, so that the encoder's planner learns only what the survey's did.
  ShareCoder(const ChunkCoder& coder, const Share& share)
      : share_(share),
        exact_(coder.planner.estimate(std::nullopt)),
        planner_(coder.planner),
        coder_{coder.device, planner_, coder.chunk, coder.payload, coder.huffman, coder.fpga},
        size_(signed_size(coder.chunk.size())),
        finest_(pack::min_exponent(width_of(share.type)) * kLevels) {}

  // As the survey did, since its sizes hold only with the axes that it found.
  void study() {
    if (coder_.huffman == nullptr || !coder_.huffman->studies()) return;
    const bool exact = share_.surveyed ? share_.some_exact : may_be_exact(exact_room());
    const int level = std::clamp(share_.surveyed ? *share_.surveyed * kLevels : first_level(),
                                 finest_, coarsest());
    coder_.huffman->encode(exact ? exact_.plan : planner_.estimate(exponent_of(level)).plan,
                           coder_.chunk, {});
  }

  Coded code() {
    if (const auto coded = exact_within(exact_room())) return *coded;
    const int level = first_level();
    LevelSearch search(coder_, planner_.estimate(exponent_of(level)));
    const int64_t bytes = search.code(level);
    const auto [least, most] = window_after(bytes);
    if (bytes >= least && bytes <= most) return search.coded();
    if (most > exact_room() && may_be_exact(most)) {
      if (const auto coded = exact_within(most)) return *coded;
      search.code(level);
    }
    search.run(finest_, std::min(coarsest(), all_zero()), least, most);
    return search.coded();
  }

 private:
  [[nodiscard]] int coarsest() const { return share_.coarsest.value_or(0) * kLevels; }

  int all_zero() { return exponent_of_zeros(planner_, width_of(share_.type)) * kLevels; }

  // Without a hint, from a sample at 12 bits, and the rule that doubling the step saves one.
  int first_level() {
    if (share_.level) return std::clamp(*share_.level, finest_, coarsest());
    const int top = std::min(coarsest(), all_zero());
    const int start = std::clamp(all_zero() - 12 * kLevels, finest_, top);
    const int64_t excess = signed_size(planner_.estimate(exponent_of(start)).bytes) - share_.aim;
    const int64_t move = excess * 8 * kLevels * signed_size(width_of(share_.type)) / size_;
    return static_cast<int>(std::clamp<int64_t>(start + move, finest_, top));
  }

  // Exact values are worth a little more than the share.
  [[nodiscard]] int64_t exact_room() const {
    return share_.way == Share::Way::exact ? share_.most
                                           : std::min(share_.most, share_.aim + share_.aim / 16);
  }

  [[nodiscard]] bool may_be_exact(int64_t room) const {
    if (share_.exact > 0) return share_.exact <= room + room / 16;
    return room >= size_ ||
           may_fit(coder_.huffman != nullptr ? Codec::huffman : Codec::pack, exact_.bytes, room);
  }

  [[nodiscard]] std::optional<Coded> exact_within(int64_t room) const {
    if (room >= size_) return coder_.code(std::nullopt);
    if (!may_be_exact(room)) return std::nullopt;
    const Coded coded = coder_.code(exact_);
    if (coded.bytes != 0 && signed_size(coded.bytes) <= room) return coded;
    return std::nullopt;
  }

  // The sizes that will do, once the first level has given `bytes`. What that misses the aim by is
  // spread over this chunk and the later ones, in proportion.
  [[nodiscard]] std::pair<int64_t, int64_t> window_after(int64_t bytes) const {
    int64_t aim = share_.aim;
    if (share_.way == Share::Way::step) {
      const auto own = static_cast<double>(std::max<int64_t>(bytes - share_.reserved, 1));
      const double part = own / (own + static_cast<double>(share_.later));
      aim = bytes + static_cast<int64_t>(static_cast<double>(share_.aim - bytes) * part);
      aim = std::max(aim, share_.least);
    }
    const int64_t slack = std::max<int64_t>(aim - share_.reserved, 0) / 32 + kFrameAlignment;
    const int64_t most = std::min(aim + slack, share_.most);
    return {std::min(aim, most) - slack, most};
  }

  const Share& share_;
  pack::Estimate exact_;
  pack::Planner planner_;
  ChunkCoder coder_;
  int64_t size_;
  int finest_;
};

}  // namespace

void study_for_share(const ChunkCoder& coder, const Share& share) {
  if (share.way == Share::Way::bound) return coder.study(share.coarsest);
  ShareCoder(coder, share).study();
}

Coded code_to_share(const ChunkCoder& coder, const Share& share) {
  if (share.way == Share::Way::bound) return coder.code(share.coarsest);
  ShareCoder chunk(coder, share);
  chunk.study();
  return chunk.code();
}

}  // namespace sluice
