#include "pmpi/p2p/order.h"

#include <array>
#include <string_view>

namespace sluice::pmpi {
namespace {

constexpr size_t kMostLines = 16384;  // about 1 MiB

// All ranks know these two by the same serial, and their ranks are those of the job.
constexpr uint64_t kWorldSerial = 0;
constexpr uint64_t kOwnSerial = 1;

uint64_t serial_for(MPI_Comm comm) {
  static uint64_t latest = kOwnSerial;
  if (comm == MPI_COMM_WORLD) return kWorldSerial;
  return comm == job.own_comm ? kOwnSerial : ++latest;
}

bool is_wildcard(int source, int tag) { return source == MPI_ANY_SOURCE || tag == MPI_ANY_TAG; }

bool allows_overtaking(MPI_Comm comm) {
  MPI_Info hints = MPI_INFO_NULL;
  PMPI_Comm_get_info(comm, &hints);
  std::array<char, 8> value{};
  int found = 0;
  PMPI_Info_get(hints, "mpi_assert_allow_overtaking", value.size() - 1, value.data(), &found);
  PMPI_Info_free(&hints);
  return found != 0 && std::string_view(value.data()) != "false";
}

}  // namespace

const std::shared_ptr<Order>& Order::of(Communicator& comm) {
  if (!comm.order) comm.order = std::make_shared<Order>(comm.handle());
  return comm.order;
}

Order::Order(MPI_Comm comm) : serial_(serial_for(comm)) {}

Order::Line* Order::find(Lines& lines, int peer, int tag) {
  const uint64_t key = static_cast<uint64_t>(peer) << 32 | static_cast<uint32_t>(tag);
  if (lines.size() < kMostLines) return &lines[key];
  const auto found = lines.find(key);
  return found == lines.end() ? nullptr : &found->second;
}

Slot Order::slot_of_send(Communicator& comm, int peer, int tag) {
  Order& order = *of(comm);
  const Line* line = kept() ? find(order.sends_, peer, tag) : nullptr;
  const bool certain = line != nullptr && !line->lost && !order.lost_ && !sends_lost_;
  return {{static_cast<uint64_t>(job.rank), order.serial_}, tag, certain ? line->count : 0};
}

void Order::skip_sends(const Message& send) {
  if (!applies_to(send)) return;
  Line* line = find(of(*Communicator::of(send.comm))->sends_, send.peer, send.tag);
  if (line != nullptr) line->lost = true;
}

void Order::skip_receive(const Message& receive) {
  if (applies_to(receive)) of(*Communicator::of(receive.comm))->lost_ = true;
}

bool Order::allow_cancel_of_send() {
  if (unmatched_positions > 0) return false;
  sends_lost_ = true;
  return true;
}

Place::Place(Communicator& comm, int source, int tag) : source_(source), tag_(tag) {
  if (!Order::kept()) return;
  order_ = Order::of(comm);
  if (is_wildcard(source, tag)) {
    ++order_->open_wildcards_;
    return;
  }
  line_ = Order::find(order_->receives_, source, tag);
  if (line_ == nullptr) return;
  position_ = ++line_->count;
  certain_ = order_->open_wildcards_ == 0 && !order_->lost_;
}

Place::Place(const Message& receive) {
  if (Order::applies_to(receive)) {
    *this = Place(*Communicator::of(receive.comm), receive.peer, receive.tag);
  }
}

void Place::settle(const MPI_Status& status, int code) {
  if (!order_) return;
  if (code != MPI_SUCCESS) order_->lost_ = true;
  if (code != MPI_SUCCESS || !is_wildcard(source_, tag_)) return;
  --order_->open_wildcards_;
  if (was_cancelled(status)) return;
  Order::Line* line = Order::find(order_->receives_, status.MPI_SOURCE, status.MPI_TAG);
  if (line != nullptr) ++line->count;
}

void Place::learn(int source, const Slot& slot) const {
  if (!order_ || order_->serial_ <= kOwnSerial) return;
  if (certain_ && !line_->lost && slot.position > 0 && slot.position != position_) {
    order_->lost_ = true;
  }
  order_->channels_[source] = slot.channel;
}

void Place::locate(MPI_Comm comm) {
  if (!certain_ || comm == MPI_COMM_NULL) return;
  Channel channel{static_cast<uint64_t>(source_), order_->serial_};
  if (order_->serial_ > kOwnSerial) {
    const auto known = order_->channels_.find(source_);
    if (known == order_->channels_.end()) return;
    channel = known->second;
  }
  if (!allows_overtaking(comm)) slot_ = {channel, tag_, position_};
}

bool Place::allow_cancel() const {
  if (line_ == nullptr) return true;
  if (position_ <= line_->claimed) return false;
  line_->lost = true;
  return true;
}

}  // namespace sluice::pmpi
