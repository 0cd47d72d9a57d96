#include "transports/exchange.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "config/error.h"

namespace sluice {
namespace {

// A fabric's tag holds the channel, the sender's rank and two flags.
constexpr int kRankShift = Exchange::kChannelBits;
constexpr uint64_t kChannelMask = (uint64_t{1} << kRankShift) - 1;
constexpr uint64_t kSignalFlag = uint64_t{1} << (Fabric::kTagBits - 1);
constexpr uint64_t kConfirmFlag = kSignalFlag >> 1;
constexpr uint64_t kRankMask = (kConfirmFlag - 1) & ~kChannelMask;

uint64_t fabric_tag(int sender, int channel) {
  return static_cast<uint64_t>(sender) << kRankShift | static_cast<uint64_t>(channel);
}
int sender_in(uint64_t tag) { return static_cast<int>((tag & kRankMask) >> kRankShift); }

constexpr size_t kLongestPiece = 1 << 20;
constexpr uint64_t kCreditStep = 1 << 20;
static_assert(kCreditStep + kLongestPiece <= kUnaskedBytes, "credits alone must let a piece go");

// A provider sets aside a whole buffer for even a short piece.
uint64_t weight_of(size_t bytes) { return std::max<uint64_t>(bytes, 64 << 10); }

constexpr int kListeners = 32;
constexpr Transport::Transfer kNoteTransfer = 0;

}  // namespace

Exchange::Exchange(std::unique_ptr<Fabric> fabric, FabricJob job)
    : rank_(job.rank),
      round_(std::min(1.0, job.patience_seconds / 4)),
      patience_rounds_(static_cast<int>(std::min(job.patience_seconds / round_.count(), 1e9))),
      port_(std::move(fabric), std::move(job.addresses)) {
  if (port_.ranks() > (kRankMask >> kRankShift) + 1) {
    throw Error(Cause::unsupported, "the job has over 4,194,304 ranks");
  }
  for (int posted = 0; posted < kListeners; ++posted) {
    Task& task = tasks_.emplace_back();
    task.role = Role::signal_in;
    task.own = Buffer(sizeof(Signal) + kLargestNote);
    listen(task);
  }
}

Exchange::Task& Exchange::new_task(Role role, int rank, int channel) {
  if (spare_tasks_.empty()) spare_tasks_.push_back(&tasks_.emplace_back());
  Task& task = *spare_tasks_.back();
  spare_tasks_.pop_back();
  task.role = role;
  task.peer = rank;
  task.channel = channel;
  ++under_way_;
  if (role != Role::signal_out) ++peers_[rank].awaited;
  return task;
}

void Exchange::recycle(Task& task) {
  task = {};
  spare_tasks_.push_back(&task);
}

void Exchange::advance(Task& task) {
  if (--task.steps > 0) return;
  --under_way_;
  if (task.role != Role::signal_out) --peers_[task.peer].awaited;
  if (task.role == Role::piece_out) --unfinished_sends_;
  if (task.role == Role::piece_out || task.role == Role::piece_in) {
    news_ = true;
  } else {
    recycle(task);
  }
}

void Exchange::signal(int rank, const Signal& signal, std::span<const std::byte> note) {
  Task& task = new_task(Role::signal_out, rank, 0);
  task.own = Buffer(sizeof signal + note.size());
  std::memcpy(task.own.data(), &signal, sizeof signal);
  std::ranges::copy(note, task.own.data() + sizeof signal);
  task.memory = task.own.first(sizeof signal + note.size());
  task.tag = kSignalFlag | fabric_tag(rank_, 0);
  port_.send(task);
}

void Exchange::listen(Task& task) {
  task.memory = task.own.from(0);
  task.tag = kSignalFlag;
  task.ignored = kRankMask;
  port_.receive_first(task);  // the pieces that others wait for may need a signal first
}

Exchange::Transfer Exchange::send(int rank, int tag, std::span<const std::byte> piece,
                                  Transport::Delivery delivery) {
  check();
  if (piece.size() > (tag < kNoteTags ? kLargestNote : kLongestPiece)) {
    throw Error(Cause::bad_input, "a piece is too long for the transport");
  }
  ++unreceived_;
  if (tag < kNoteTags) {
    signal(rank, {Signal::Kind::note, tag}, piece);
    return kNoteTransfer;
  }
  Task& task = new_task(Role::piece_out, rank, tag);
  task.memory = {const_cast<std::byte*>(piece.data()), piece.size()};
  task.tag = fabric_tag(rank_, tag);
  Peer& peer = peers_[rank];
  ++peer.pieces_sent;
  ++unfinished_sends_;
  if (delivery == Transport::Delivery::confirmed) {
    task.tag |= kConfirmFlag;
    ++task.steps;
  }
  const auto held = peer.held.find(tag);
  const bool knocked = held != peer.held.end();
  if ((!knocked || held->second.empty()) &&
      peer.uncredited + weight_of(piece.size()) <= kUnaskedBytes) {
    admit(peer, task);
  } else {
    peer.held[tag].push_back(&task);
    if (!knocked) signal(rank, {Signal::Kind::knock, tag});
  }
  return reinterpret_cast<Transfer>(&task);
}

Exchange::Transfer Exchange::receive(int rank, int tag, std::span<std::byte> room) {
  check();
  Task& task = new_task(Role::piece_in, rank, tag);
  task.memory = room;
  task.tag = fabric_tag(rank, tag);
  task.ignored = kConfirmFlag;
  port_.receive(task);
  Peer& peer = peers_[rank];
  ++peer.pieces_asked;
  ++peer.open_receives[tag];
  if (peer.knocks.erase(tag) > 0) on_knock(rank, tag);
  return reinterpret_cast<Transfer>(&task);
}

bool Exchange::collect(Transfer transfer) {
  if (transfer == kNoteTransfer) return true;
  Task& task = *reinterpret_cast<Task*>(transfer);  // NOLINT(performance-no-int-to-ptr)
  if (task.steps > 0) return false;
  recycle(task);
  return true;
}

bool Exchange::take_note(int tag, std::span<std::byte> room) {
  auto& notes = notes_.at(tag);
  if (notes.empty()) return false;
  if (notes.front().size() > room.size()) throw Error(Cause::damaged, "a note is too long");
  std::ranges::copy(notes.front(), room.begin());
  notes.pop_front();
  return true;
}

void Exchange::admit(Peer& peer, Task& task) {
  peer.uncredited += weight_of(task.memory.size());
  if ((task.tag & kConfirmFlag) != 0) peer.unconfirmed.push_back(&task);
  port_.send(task);
}

void Exchange::on_credit(Peer& peer, uint64_t bytes) {
  peer.uncredited -= bytes;
  for (auto& [channel, tasks] : peer.held) {
    for (; !tasks.empty(); tasks.pop_front()) {
      if (peer.uncredited + weight_of(tasks.front()->memory.size()) > kUnaskedBytes) return;
      admit(peer, *tasks.front());
    }
  }
}

// Pieces that nobody asks for may fill the window for good, so those asked for go past it.
void Exchange::on_knock(int rank, int channel) {
  Peer& peer = peers_[rank];
  if (const auto open = peer.open_receives.find(channel); open != peer.open_receives.end()) {
    signal(rank, {Signal::Kind::grant, channel, open->second});
  } else {
    peer.knocks.insert(channel);
  }
}

void Exchange::on_grant(int rank, int channel, uint64_t pieces) {
  Peer& peer = peers_[rank];
  std::deque<Task*>& tasks = peer.held[channel];
  for (; pieces > 0 && !tasks.empty(); --pieces, tasks.pop_front()) admit(peer, *tasks.front());
  if (tasks.empty()) {
    peer.held.erase(channel);
  } else {
    signal(rank, {Signal::Kind::knock, channel});
  }
}

void Exchange::on_confirm(Peer& peer, int channel) {
  const auto task = std::ranges::find(peer.unconfirmed, channel, &Task::channel);
  if (task == peer.unconfirmed.end()) throw Error(Cause::damaged, "a peer confirmed no piece");
  advance(**task);
  peer.unconfirmed.erase(task);
}

void Exchange::on_signal(int rank, std::span<const std::byte> bytes) {
  Signal got;
  if (bytes.size() < sizeof got) throw Error(Cause::damaged, "a peer's signal is cut short");
  std::memcpy(&got, bytes.data(), sizeof got);
  Peer& peer = peers_[rank];
  peer.silent_rounds = 0;
  switch (got.kind) {
    case Signal::Kind::note:
      notes_.at(got.channel).emplace_back(bytes.begin() + sizeof got, bytes.end());
      --unreceived_;
      news_ = true;
      return;
    case Signal::Kind::credit:
      return on_credit(peer, got.count);
    case Signal::Kind::knock:
      return on_knock(rank, got.channel);
    case Signal::Kind::grant:
      return on_grant(rank, got.channel, got.count);
    case Signal::Kind::confirm:
      return on_confirm(peer, got.channel);
    case Signal::Kind::leftovers:
      peer.leftovers_end = got.count;
      return discard_next(rank);
    case Signal::Kind::ping:
      return signal(rank, {Signal::Kind::pong});
    case Signal::Kind::pong:
      return;
  }
}

void Exchange::on_piece(Task& task, const Fabric::Event& event) {
  Peer& peer = peers_[task.peer];
  peer.silent_rounds = 0;
  --unreceived_;
  if ((event.tag & kConfirmFlag) != 0) {
    signal(task.peer, {Signal::Kind::confirm, static_cast<int32_t>(event.tag & kChannelMask)});
  }
  peer.owed += weight_of(event.bytes);
  if (peer.owed >= kCreditStep) {
    signal(task.peer, {Signal::Kind::credit, 0, std::exchange(peer.owed, 0)});
  }
  if (task.role == Role::leftover_in) {
    discard_next(task.peer);
  } else if (--peer.open_receives[task.channel] == 0) {
    peer.open_receives.erase(task.channel);
  }
}

void Exchange::on_event(const Fabric::Event& event) {
  auto* task = static_cast<Task*>(event.work);
  if (!event.error.empty()) return lose(task == nullptr ? event.peer : task->peer, event.error);
  if (task->role == Role::signal_in) {
    on_signal(sender_in(event.tag), task->memory.first(event.bytes));
    return listen(*task);
  }
  if (task->role == Role::piece_in || task->role == Role::leftover_in) on_piece(*task, event);
  advance(*task);
}

void Exchange::poll() {
  try {
    for (const Fabric::Event& event : port_.poll()) on_event(event);
    watch_peers();
  } catch (const std::exception& error) {
    lose(-1, error.what());
  }
}

bool Exchange::arm() {
  try {
    return port_.arm();
  } catch (const Error& error) {
    lose(-1, error.what());
    return true;
  }
}

void Exchange::announce_leftovers() {
  for (const auto& [rank, peer] : peers_) {
    if (peer.pieces_sent > 0) signal(rank, {Signal::Kind::leftovers, 0, peer.pieces_sent});
  }
}

void Exchange::discard_next(int rank) {
  Peer& peer = peers_[rank];
  if (peer.pieces_asked >= peer.leftovers_end) return;
  ++peer.pieces_asked;
  Task& task = new_task(Role::leftover_in, rank, 0);
  task.own = Buffer(kLongestPiece);
  task.memory = task.own.from(0);
  task.tag = fabric_tag(rank, 0);
  task.ignored = kConfirmFlag | kChannelMask;
  port_.receive(task);
}

void Exchange::let_peers_leave() {
  peers_may_leave_ = true;
  for (auto& notes : notes_) notes.clear();
}

// A provider notices a dead peer only when it sends to it, if at all. Rounds are counted, not
// seconds, so that a job which was suspended as a whole goes on.
void Exchange::watch_peers() {
  const auto now = std::chrono::steady_clock::now();
  if (now - last_round_ < round_ || !failure_.empty()) return;
  last_round_ = now;
  for (auto& [rank, peer] : peers_) {
    if (peer.awaited == 0 && peer.uncredited < kCreditStep) {
      peer.silent_rounds = 0;
    } else if (++peer.silent_rounds > patience_rounds_) {
      const long seconds = std::lround(patience_rounds_ * round_.count());
      lose(rank, "it has not answered for " + std::to_string(seconds) + " s");
    } else if (peer.silent_rounds > 1) {
      signal(rank, {Signal::Kind::ping});
    }
  }
}

void Exchange::lose(int rank, const std::string& why) {
  if (!failure_.empty()) return;
  if (peers_may_leave_ && rank >= 0 && peers_[rank].awaited == 0) return;
  failure_ = rank < 0 ? "the transport failed: " + why
                      : "the transport lost rank " + std::to_string(rank) + ": " + why;
  news_ = true;
}

void Exchange::check() const {
  if (!failure_.empty()) throw Error(Cause::io, failure_);
}

}  // namespace sluice
