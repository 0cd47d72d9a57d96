#include "transports/fabric_transport.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <system_error>
#include <thread>

#include "config/blocked_signals.h"
#include "config/error.h"
#include "transports/batch.h"
#include "transports/exchange.h"

namespace sluice {
namespace {

using std::chrono::microseconds;

constexpr microseconds kTakeOver{2000};  // without a call, before the keeper moves the pieces
constexpr microseconds kTimer{1000};     // between polls where no descriptor tells when
constexpr microseconds kLongestRest{250'000};

// Wakes a thread that waits for a descriptor.
class Bell {
 public:
  Bell() {
    if (own_ < 0) throw Error(Cause::io, "no eventfd: " + std::generic_category().message(errno));
  }
  ~Bell() { close(own_); }
  Bell(const Bell&) = delete;
  Bell& operator=(const Bell&) = delete;

  void ring() const { eventfd_write(own_, 1); }

  // Returns whether it has rung. A negative `other` is left out.
  bool wait(int other, microseconds at_most) const {
    std::array<pollfd, 2> watched{{{own_, POLLIN, 0}, {other, POLLIN, 0}}};
    const timespec limit{at_most.count() / 1'000'000, at_most.count() % 1'000'000 * 1000};
    ppoll(watched.data(), watched.size(), &limit, nullptr);
    eventfd_t rings = 0;
    return watched[0].revents != 0 && eventfd_read(own_, &rings) == 0;
  }

 private:
  int own_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
};

template <class Work>
std::thread thread_without_signals(Work work) {
  const BlockedSignals blocked;
  try {
    return std::thread(work);
  } catch (const std::system_error& error) {
    throw Error(Cause::io, std::string("cannot start a thread: ") + error.what());
  }
}

// A provider moves nothing unless it is polled, and a rank may sit in a native MPI call that waits
// for the very peer that needs its pieces. So a keeper thread polls whenever nobody else does.
class FabricTransport final : public Transport {
 public:
  FabricTransport(std::unique_ptr<Fabric> fabric, FabricJob job)
      : sum_(job.sum),
        exchange_(std::move(fabric), std::move(job)),
        keeper_(thread_without_signals([this] { keep(); })) {
    pthread_setname_np(keeper_.native_handle(), "sluice-keeper");
  }
  ~FabricTransport() override {
    stopping_ = true;
    keeper_bell_.ring();
    keeper_.join();
  }

  [[nodiscard]] int tags() const override { return (1 << Exchange::kChannelBits) - 1; }
  [[nodiscard]] size_t piece_bytes() const override { return kLargestBatch; }
  [[nodiscard]] bool independent() const override { return true; }

  Transfer send(int rank, int tag, std::span<const std::byte> piece, Delivery delivery) override {
    const Call call(*this);
    return exchange_.send(rank, tag, piece, delivery);
  }

  Transfer receive(int rank, int tag, std::span<std::byte> room) override {
    const Call call(*this);
    return exchange_.receive(rank, tag, room);
  }

  bool done(Transfer transfer) override {
    return poll_for([&] { return exchange_.collect(transfer); });
  }

  bool try_receive(int tag, std::span<std::byte> room) override {
    return poll_for([&] { return exchange_.take_note(tag, room); });
  }

  void sleep(microseconds at_most) override {
    const auto start = std::chrono::steady_clock::now();
    Call call(*this);
    for (bool rung = false;;) {
      exchange_.poll();
      const auto spent = std::chrono::steady_clock::now() - start;
      const auto left = at_most - std::chrono::duration_cast<microseconds>(spent);
      if (exchange_.take_news() || rung || left.count() <= 0) return;
      sleeping_ = true;
      rung = rest(call.lock, sleeper_bell_, left);
      sleeping_ = false;
    }
  }

  void wake() override { sleeper_bell_.ring(); }

  // Each sum is also a barrier, during which the keeper works.
  void drain() override {
    sum_(0);
    after_poll([&] { exchange_.announce_leftovers(); });
    while (sum_(after_poll([&] { return exchange_.unreceived(); })) != 0) pause();
    while (after_poll([&] { return exchange_.sending(); })) pause();
    after_poll([&] { exchange_.let_peers_leave(); });
    sum_(0);
  }

 private:
  // Holds the lock, and tells the other two threads what they need to know afterwards.
  struct Call {
    explicit Call(FabricTransport& transport) : of(transport), lock(transport.mutex_) {}
    ~Call() {
      of.called_.store(true, std::memory_order_relaxed);
      of.tell_sleeper();
      if (of.exchange_.busy() && std::exchange(of.keeper_rests_, false)) of.keeper_bell_.ring();
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

    FabricTransport& of;
    std::unique_lock<std::mutex> lock;
  };

  template <class Condition>
  bool poll_for(Condition condition) {
    const Call call(*this);
    if (condition()) return true;
    exchange_.poll();
    if (condition()) return true;
    exchange_.check();
    return false;
  }

  template <class Step>
  std::invoke_result_t<Step> after_poll(Step step) {
    const Call call(*this);
    exchange_.poll();
    exchange_.check();
    return step();
  }

  static void pause() { std::this_thread::sleep_for(2 * kTakeOver); }

  void tell_sleeper() {
    if (sleeping_ && exchange_.has_news()) {
      sleeping_ = false;
      sleeper_bell_.ring();
    }
  }

  // Waits, without the lock, until there may be something to poll. Returns whether the bell rang.
  bool rest(std::unique_lock<std::mutex>& lock, const Bell& bell, microseconds at_most) {
    Port& port = exchange_.port();
    const int descriptor = port.descriptor();
    const microseconds limit =
        exchange_.arm() ? (port.signals() ? kLongestRest : kTimer) : microseconds(0);
    lock.unlock();
    const bool rung = bell.wait(descriptor, std::min(at_most, limit));
    lock.lock();
    return rung;
  }

  void keep() {
    while (!stopping_) {
      if (called_.exchange(false, std::memory_order_relaxed)) {
        keeper_bell_.wait(-1, kTakeOver);
        continue;
      }
      std::unique_lock lock(mutex_);
      exchange_.poll();
      tell_sleeper();
      keeper_rests_ = true;
      rest(lock, keeper_bell_, kLongestRest);
      keeper_rests_ = false;
    }
  }

  std::function<int64_t(int64_t)> sum_;
  std::mutex mutex_;
  Exchange exchange_;
  bool sleeping_ = false;  // and not yet told of news
  bool keeper_rests_ = false;
  std::atomic<bool> called_ = false;
  std::atomic<bool> stopping_ = false;
  Bell sleeper_bell_;
  Bell keeper_bell_;
  std::thread keeper_;
};

}  // namespace

std::unique_ptr<Transport> make_fabric_transport(std::unique_ptr<Fabric> fabric, FabricJob job) {
  return std::make_unique<FabricTransport>(std::move(fabric), std::move(job));
}

}  // namespace sluice
