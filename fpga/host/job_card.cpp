#include "fpga/host/job_card.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <random>

#include "config/error.h"

namespace sluice::fpga {
namespace {

constexpr size_t kMostIdleChannels = 8;
constexpr size_t kFirstFetchBytes = 8192;  // brings a short output along with the status

template <class T>
T read_at(Bytes bytes, size_t beat) {
  T value{};
  std::memcpy(&value, &bytes[beat * kBeatBytes], sizeof value);
  return value;
}

constexpr size_t beats_for(size_t bytes) { return (bytes + kBeatBytes - 1) / kBeatBytes; }

// Tells this run's status from one that any process has left in the card's memory.
uint32_t next_tag() {
  static std::atomic<uint32_t> tag = std::random_device()();
  return tag++;
}

// The encoder goes by the length in the plan, so a wrong one would leave it waiting.
bool is_sound(const FpgaJob& job, bool decode) {
  if (job.input.empty()) return false;
  if (decode) return job.plan.empty() && job.input.size() <= kLongestFrame;
  return job.plan.size() == kFpgaPlanBytes && job.input.size() <= kChunkBytes &&
         read_at<uint32_t>(job.plan, 0) == job.input.size();
}

void check(std::span<const FpgaJob> jobs) {
  const auto sound = [&](const FpgaJob& job) { return is_sound(job, jobs[0].plan.empty()); };
  if (jobs.empty() || jobs.size() > kFpgaRunJobs || !std::ranges::all_of(jobs, sound)) {
    throw Error(Cause::bad_input, "a run of the FPGA takes 1 to " + std::to_string(kFpgaRunJobs) +
                                      " frames, or as many chunks with their plans");
  }
}

Arguments lay_out(std::span<const FpgaJob> jobs, MutableBytes source) {
  size_t beats = 0;
  const auto append = [&](Bytes bytes) {
    std::byte* end = std::ranges::copy(bytes, &source[beats * kBeatBytes]).out;
    beats += beats_for(bytes.size());
    std::fill(end, &source[beats * kBeatBytes], std::byte{0});
  };
  for (const FpgaJob& job : jobs) {
    const auto length = static_cast<uint32_t>(beats_for(job.plan.size() + job.input.size()));
    append(std::as_bytes(std::span(&length, 1)));
    append(job.plan);
    append(job.input);
  }
  return {.source_beats = static_cast<uint32_t>(beats),
          .target_beats = kBufferBytes / kBeatBytes - 1,
          .jobs = static_cast<uint32_t>(jobs.size()),
          .decode = jobs[0].plan.empty() ? 1U : 0U,
          .tag = next_tag()};
}

void expect(bool holds, const char* otherwise) {
  if (!holds) throw Error(Cause::device, otherwise);
}

void check(const Status& status, const Arguments& arguments) {
  expect(status.magic == Status::kMagic && status.tag == arguments.tag,
         "it left no status; its memory fails, or the xclbin is of another version of Sluice");
  expect((status.faults & Status::kReadFault) == 0, "its memory answered a read with an error");
  expect((status.faults & Status::kWriteFault) == 0, "its memory answered a write with an error");
  expect(status.faults == 0 && status.beats <= arguments.target_beats, "its output is too long");
}

// Each trailer says where the one before it lies.
void read_results(Bytes output, std::span<FpgaResult> results) {
  constexpr const char* kGarbled = "its output is garbled";
  size_t end = output.size() / kBeatBytes;
  for (size_t job = results.size(); job-- > 0;) {
    expect(end > 0, kGarbled);
    const auto trailer = read_at<Trailer>(output, --end);
    expect(trailer.beats <= end && beats_for(trailer.bytes) <= trailer.beats, kGarbled);
    end -= trailer.beats;
    const bool refused = trailer.refused != 0;
    results[job] = {output.subspan(end * kBeatBytes, refused ? 0 : trailer.bytes), trailer.listed,
                    refused};
  }
  expect(end == 0, kGarbled);
}

}  // namespace

template <class Work>
auto JobCard::guarded(const Work& work) {
  if (const std::lock_guard lock(mutex_); !failure_.empty()) throw Error(Cause::device, failure_);
  try {
    return work();
  } catch (const std::exception& failure) {
    const std::lock_guard lock(mutex_);
    if (failure_.empty()) failure_ = std::string("the FPGA failed: ") + failure.what();
    throw Error(Cause::device, failure_);
  }
}

class JobCard::Run final : public FpgaRun {
 public:
  Run(JobCard& card, std::span<const FpgaJob> jobs)
      : card_(card), channel_(card.borrow()), results_(jobs.size()) {
    arguments_ = lay_out(jobs, channel_->source());
    channel_->launch(arguments_);
  }

  ~Run() override {
    try {
      if (under_way_) card_.guarded([this] { channel_->wait(); });
      card_.give_back(std::move(channel_));
    } catch (const Error&) {
      // The card may yet write to these buffers, so nobody else may ever get them.
      [[maybe_unused]] const Channel* abandoned = channel_.release();
    }
  }

  FpgaResults finish() override {
    return card_.guarded([this] {
      if (under_way_) channel_->wait();
      under_way_ = false;
      const Bytes target = channel_->fetch(0, kFirstFetchBytes);
      const auto status = read_at<Status>(target, 0);
      check(status, arguments_);
      const size_t end = (size_t{status.beats} + 1) * kBeatBytes;
      if (end > kFirstFetchBytes) channel_->fetch(kFirstFetchBytes, end - kFirstFetchBytes);
      read_results(target.first(end).subspan(kBeatBytes), results_);
      return FpgaResults{results_, status.cycles};
    });
  }

 private:
  JobCard& card_;
  std::unique_ptr<Channel> channel_;
  std::vector<FpgaResult> results_;
  Arguments arguments_;
  bool under_way_ = true;
};

std::unique_ptr<FpgaRun> JobCard::start(std::span<const FpgaJob> jobs) {
  check(jobs);
  return guarded([&] { return std::make_unique<Run>(*this, jobs); });
}

// Never waits for a channel: a thread that holds runs and starts another would deadlock.
std::unique_ptr<Channel> JobCard::borrow() {
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    std::unique_ptr<Channel> channel = std::move(idle_.back());
    idle_.pop_back();
    return channel;
  }
  return open_channel();
}

void JobCard::give_back(std::unique_ptr<Channel> channel) {
  const std::lock_guard lock(mutex_);
  if (idle_.size() < kMostIdleChannels) idle_.push_back(std::move(channel));
}

}  // namespace sluice::fpga
