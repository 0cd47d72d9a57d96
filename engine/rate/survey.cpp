#include "engine/rate/survey.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "engine/rate/trial.h"
#include "engine/workers.h"

namespace sluice {
namespace {

constexpr int kMostPasses = 8;
constexpr size_t kChunksForAProbe = 8;
constexpr size_t kMostProbes = 8;
constexpr unsigned kMostSurveyThreads = 16;

// Payload sizes of one chunk.
struct Needs {
  size_t raw_bytes = kChunkBytes;
  size_t estimate = 0;           // when exact, from a sample
  std::optional<int64_t> exact;  // measured
  int64_t least = 0;             // at the coarsest step
  SizeCurve curve;               // on top of that
  int all_zero = 0;              // the exponent beyond which no step saves more
  // Offered besides. Samples misjudge a nearly empty chunk, and little is saved on it.
  int64_t trifle = 0;

  [[nodiscard]] SizeCurve sizes() const {
    SizeCurve whole = curve + SizeCurve::flat(least);
    for (int64_t& size : whole.bytes) size = std::min(size, exact.value_or(size));
    return whole;
  }
  [[nodiscard]] int64_t offer(double rate) const {
    return least + static_cast<int64_t>(rate * static_cast<double>(curve.weight()));
  }
  [[nodiscard]] int64_t offer_if_exact(double rate) const {
    return offer(rate) + (rate > 0 ? trifle : 0);
  }
  [[nodiscard]] bool is_exact(double rate) const { return exact && *exact <= offer_if_exact(rate); }
  // Some chunks cannot use more, though their exact plan would take it.
  [[nodiscard]] int64_t take(double rate) const {
    return is_exact(rate)
               ? *exact
               : std::min(offer(rate), least + static_cast<int64_t>(curve.at(-8 * kLevels)));
  }
  [[nodiscard]] bool worth_measuring(Codec codec, double rate) const {
    return !exact && may_fit(codec, estimate, offer_if_exact(rate));
  }
};

class Surveyor {
 public:
  Surveyor(const Coding& coding, uint64_t message_bytes, const ChunkSource& source,
           pack::RemoteChunk* remote, int64_t budget, int coarsest)
      : coding_(coding),
        message_bytes_(message_bytes),
        source_(source),
        remote_(remote),
        budget_(budget),
        coarsest_(coarsest),
        chunks_(divide_up(message_bytes, kChunkBytes)),
        threads_(remote != nullptr
                     ? 1
                     : std::min(threads_for_chunks(coding, message_bytes), kMostSurveyThreads)) {
    for (Needs& chunk : chunks_) chunk.trifle = budget / signed_size(32 * chunks_.size());
    chunks_.back().raw_bytes = message_bytes - (chunks_.size() - 1) * kChunkBytes;
  }

  Survey run() {
    centre_on(guess_exponent());
    pass(Depth::all, 1);
    coarse_end_ = std::ranges::max(chunks_, {}, &Needs::all_zero).all_zero;
    for (int passes = 1;; ++passes) {
      const double rate = highest_rate();
      add_up_claims(rate);
      if (passes == kMostPasses) return std::move(survey_);
      // What easy chunks leave may be enough to make others exact.
      const auto unsure = [&](const Needs& each) {
        return each.worth_measuring(coding_.codec, rate);
      };
      if (passes + 1 < kMostPasses && centre_again(passes)) {
        pass(Depth::all, 1);
      } else if (std::ranges::any_of(chunks_, unsure)) {
        pass(Depth::exact, rate + rate / 4);
      } else {
        return std::move(survey_);
      }
    }
  }

 private:
  enum class Depth : uint8_t { exact, all };

  struct Room {
    std::array<std::byte, kChunkBytes> chunk;
    std::array<std::byte, kChunkBytes> payload;
  };

  Room& room(size_t index) {
    if (index == rooms_.size()) rooms_.push_back(std::make_unique_for_overwrite<Room>());
    return *rooms_[index];
  }

  Bytes read(size_t chunk, Room& room) {
    return source_(chunk * kChunkBytes, MutableBytes(room.chunk).first(chunks_[chunk].raw_bytes));
  }

  // The median of the steps at which some chunks would take an even share.
  int guess_exponent() {
    ChunkTrial trial(coding_, message_bytes_, coarsest_);
    int64_t share = budget_ / static_cast<int64_t>(chunks_.size());
    if (coding_.codec == Codec::huffman) share += share / 3;  // samples stand for pack
    std::vector<int> found;
    const auto ask = [&](size_t chunk) {
      trial.look_at(read(chunk, room(0)), remote_);
      if (const auto exponent = trial.exponent_for(share)) found.push_back(*exponent);
    };
    const size_t probes = std::clamp<size_t>(chunks_.size() / kChunksForAProbe, 1, kMostProbes);
    for (size_t i = 0; i < probes; ++i) ask((2 * i + 1) * (chunks_.size() - 1) / (2 * probes));
    for (size_t i = 0; i < chunks_.size() && found.empty(); ++i) ask(i);
    if (found.empty()) return 0;
    std::ranges::sort(found);
    return (found[(found.size() - 1) / 2] + found[found.size() / 2]) / 2;
  }

  void centre_on(int exponent) {
    survey_.exponent = std::min(exponent, coarsest_ - SizeCurve::kSpacing);
  }

  // If the step that fills the size lies off the curves. Each pass narrows where it can be.
  bool centre_again(int passes) {
    constexpr int kSpacing = SizeCurve::kSpacing;
    if (survey_.claims.front().open.weight() == 0) return false;
    SizeCurve total;
    for (const Needs& chunk : chunks_) total = total + chunk.sizes();
    const int before = survey_.exponent;
    const auto [fine, middle, coarse] = total.bytes;
    std::optional<int> next;
    if (coarse > budget_) {
      fine_end_ = before + kSpacing;
      if (middle > coarse) next = *fine_end_ + 1 + exponents_for(coarse - budget_, middle - coarse);
    } else if (fine < budget_) {
      coarse_end_ = std::min(coarse_end_, before - kSpacing);
      if (fine > middle) next = coarse_end_ - exponents_for(budget_ - fine, fine - middle);
    } else {
      return false;
    }
    // Sizes are flat at steps that are finer than the values, or coarser, however far.
    const int lowest = fine_end_.value_or(coarse_end_ - 16 * passes);
    if (lowest >= coarse_end_) return false;
    centre_on(next && *next > lowest && *next < coarse_end_ ? *next
                                                            : std::midpoint(lowest, coarse_end_));
    return survey_.exponent != before;
  }

  static int exponents_for(int64_t bytes, int64_t fall) {
    return static_cast<int>(std::min<int64_t>(bytes * SizeCurve::kSpacing / fall, 4096));
  }

  // Also measures the chunk's exact size, if that may fit at `rate`.
  void measure(ChunkTrial trial, Depth depth, double rate, Needs& chunk, MutableBytes room) const {
    chunk.estimate = trial.exact_estimate();
    if (depth == Depth::all) {
      chunk.all_zero = trial.all_zero();
      chunk.least = trial.least(room);
      chunk.curve = trial.curve_around(survey_.exponent, chunk.least, room);
    }
    if (chunk.worth_measuring(coding_.codec, rate)) chunk.exact = trial.exact(room);
  }

  void pass(Depth depth, double rate) {
    ChunkTrial trial(coding_, message_bytes_, coarsest_);
    Workers workers(threads_);
    const size_t window = threads_ > 1 ? workers.window() : 1;
    for (size_t i = 0; i < chunks_.size(); ++i) {
      if (i >= window) workers.finish_oldest();
      Room& own = room(i % window);
      trial.look_at(read(i, own), remote_);
      trial.study(survey_.exponent);
      const MutableBytes payload = std::span(own.payload).first(chunks_[i].raw_bytes);
      workers.add([=, this] { measure(trial, depth, rate, chunks_[i], payload); });
    }
    workers.finish_all();
    // If the size is out of reach, starving the other chunks would gain nothing.
    if (total_at(0) > budget_) {
      for (Needs& chunk : chunks_)
        chunk.curve = chunk.curve + SizeCurve::flat(std::exchange(chunk.least, 0));
    }
  }

  [[nodiscard]] int64_t total_at(double rate) const {
    int64_t total = 0;
    for (const Needs& chunk : chunks_) total += chunk.take(rate);
    return total;
  }

  // The chunks may take so many times their weights. From 2^13, each is offered its raw size.
  [[nodiscard]] double highest_rate() const {
    double rate = 0;
    for (int bit = 13; bit > -16; --bit) {
      const double higher = rate + power_of_two(bit);
      if (total_at(higher) <= budget_) rate = higher;
    }
    return rate;
  }

  void add_up_claims(double rate) {
    std::vector<Claim>& claims = survey_.claims;
    claims.assign(chunks_.size() + 1, {});
    for (size_t i = chunks_.size(); i-- > 0;) {
      const Needs& chunk = chunks_[i];
      const Claim& later = claims[i + 1];
      const bool exact = chunk.is_exact(rate);
      const int64_t reserved = exact ? chunk.take(rate) : chunk.least;
      const int64_t whole = chunk.exact.value_or(signed_size(chunk.raw_bytes));
      claims[i] = {later.reserved + reserved, exact ? later.open : later.open + chunk.curve,
                   later.usable + std::max<int64_t>(whole - reserved, 0), chunk.exact.value_or(0),
                   later.some_exact || exact};
    }
  }

  const Coding& coding_;
  uint64_t message_bytes_;
  const ChunkSource& source_;
  pack::RemoteChunk* remote_;
  int64_t budget_;
  int coarsest_;
  std::vector<Needs> chunks_;
  unsigned threads_;
  std::vector<std::unique_ptr<Room>> rooms_;  // for the chunks that are under way
  Survey survey_;
  // The exponent that fills the size lies between these.
  std::optional<int> fine_end_;
  int coarse_end_ = 0;
};

}  // namespace

// A sample can be far off on mixed data. It also stands for pack, which huffman beats.
bool may_fit(Codec codec, size_t estimate, int64_t payload) {
  const int64_t reach = codec == Codec::huffman ? 5 * payload / 2 : 2 * payload;
  return static_cast<int64_t>(estimate) <= reach;
}

Survey survey_message(const Coding& coding, uint64_t message_bytes, const ChunkSource& source,
                      pack::RemoteChunk* remote, int64_t budget, int coarsest) {
  return Surveyor(coding, message_bytes, source, remote, budget, coarsest).run();
}

}  // namespace sluice
