#include "pmpi/p2p/announcements.h"

#include <map>
#include <set>
#include <vector>

namespace sluice::pmpi::announcements {
namespace {

// Of original bytes, since nobody knows beforehand how far a message will shrink.
constexpr uint64_t kBudget = 256 << 20;

using Id = std::pair<uint64_t, uint32_t>;  // sender and message number

struct Entry {
  Announcement announcement;
  std::shared_ptr<Inlet> inlet;  // once it is admitted
};

struct Board {
  std::map<Id, Entry> open;
  std::map<Slot, Id> by_slot;
  std::set<Id> overtaken;  // matched before their announcement came
  std::vector<std::shared_ptr<Inlet>> storing;
  uint64_t admitted_bytes = 0;
};

Board& board = *new Board;

Id id_of(const Announcement& announcement) {
  return {announcement.slot.channel.sender, announcement.number};
}

// Counts `charge` against the budget for as long as it lives.
std::shared_ptr<Inlet> open_inlet(const Announcement& announcement, uint64_t charge) {
  const auto sender = static_cast<int>(announcement.slot.channel.sender);
  board.admitted_bytes += charge;
  return {new Inlet(*job.transport, sender, announcement.number, announcement.batches),
          [charge](const Inlet* inlet) {
            board.admitted_bytes -= charge;
            delete inlet;
          }};
}

std::shared_ptr<Inlet> remove(Id id) {
  const Entry entry = std::move(board.open.extract(id).mapped());
  board.by_slot.erase(entry.announcement.slot);
  return entry.inlet ? entry.inlet : open_inlet(entry.announcement, 0);
}

}  // namespace

void send(int job_rank, const Announcement& announcement) {
  static_assert(sizeof announcement <= kLargestNote);
  job.transport->send(job_rank, kAnnouncementTag, std::as_bytes(std::span(&announcement, 1)),
                      Transport::Delivery::any);
}

void collect() {
  Announcement got;
  while (job.transport->try_receive(kAnnouncementTag, std::as_writable_bytes(std::span(&got, 1)))) {
    if (board.overtaken.erase(id_of(got)) > 0) continue;
    board.open[id_of(got)] = {got, nullptr};
    if (got.slot.position > 0) board.by_slot[got.slot] = id_of(got);
  }
}

std::shared_ptr<Inlet> take(const Announcement& announcement) {
  collect();
  if (board.open.contains(id_of(announcement))) return remove(id_of(announcement));
  board.overtaken.insert(id_of(announcement));
  return open_inlet(announcement, 0);
}

std::shared_ptr<Inlet> claim(const Slot& slot) {
  const auto found = board.by_slot.find(slot);
  return found == board.by_slot.end() ? nullptr : remove(found->second);
}

void admit() {
  for (auto& [id, entry] : board.open) {
    const uint64_t bytes = entry.announcement.message_bytes;
    if (entry.inlet || board.admitted_bytes + bytes > kBudget) continue;
    entry.inlet = open_inlet(entry.announcement, bytes);
    entry.inlet->stay();
    board.storing.push_back(entry.inlet);
  }
}

bool storing() { return !board.storing.empty(); }

bool store() {
  bool any = false;
  for (const auto& inlet : board.storing) any = inlet->store() || any;
  std::erase_if(board.storing, [](const auto& inlet) { return inlet->all_arrived(); });
  return any;
}

}  // namespace sluice::pmpi::announcements
