// Inlets and outlets, joined by a transport in memory.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <map>
#include <vector>

#include "config/error.h"
#include "transports/fabric_transport.h"
#include "transports/inlet.h"
#include "transports/outlet.h"

namespace sluice {
namespace {

// Pieces meet their receives in order, by tag. A send is done only once it has been received, so
// memory that is freed too soon shows.
class Loopback final : public Transport {
 public:
  [[nodiscard]] int tags() const override { return 32767; }

  Transfer send(int /*rank*/, int tag, std::span<const std::byte> piece,
                Delivery /*any*/) override {
    EXPECT_LE(piece.size(), kPieceBytes);
    sends_[tag].push_back({++latest_, {const_cast<std::byte*>(piece.data()), piece.size()}});
    return begin(tag);
  }

  Transfer receive(int /*rank*/, int tag, std::span<std::byte> room) override {
    receives_[tag].push_back({++latest_, room});
    return begin(tag);
  }

  bool done(Transfer transfer) override {
    return finished_.at(transfer) && finished_.erase(transfer);
  }

  bool try_receive(int tag, std::span<std::byte> room) override {
    return !sends_[tag].empty() && done(receive(0, tag, room));
  }

  void drain() override {}

  [[nodiscard]] size_t open_transfers() const { return finished_.size(); }

 private:
  struct Side {
    Transfer transfer;
    std::span<std::byte> memory;
  };

  Transfer begin(int tag) {
    finished_[latest_] = false;
    if (sends_[tag].empty() || receives_[tag].empty()) return latest_;
    const Side from = sends_[tag].front();
    const Side to = receives_[tag].front();
    sends_[tag].pop_front();
    receives_[tag].pop_front();
    if (from.memory.size() > to.memory.size()) throw std::length_error("a piece was truncated");
    std::ranges::copy(from.memory, to.memory.begin());
    finished_[from.transfer] = finished_[to.transfer] = true;
    return latest_;
  }

  Transfer latest_ = 0;
  std::map<int, std::deque<Side>> sends_;
  std::map<int, std::deque<Side>> receives_;
  std::map<Transfer, bool> finished_;
};

std::shared_ptr<Buffer> make_batch(uint32_t number, uint32_t bytes, bool last) {
  const auto batch = std::make_shared<Buffer>(bytes);
  for (uint32_t i = 0; i < bytes; ++i)
    batch->data()[i] = static_cast<std::byte>((i + number) % 251);
  set_header(*batch, {.number = number, .bytes = bytes, .ahead = static_cast<uint16_t>(!last)});
  return batch;
}

TEST(Transports, BatchesOfTwoMessagesArriveWholeAndInOrder) {
  const std::vector<uint32_t> lengths = {sizeof(BatchHeader), kPieceBytes - 1, kPieceBytes,
                                         kPieceBytes + 1,     2 * kPieceBytes, kLargestBatch};
  Loopback wire;
  Outlet first(wire, 0, 7);
  Outlet second(wire, 0, UINT32_MAX);
  for (const uint32_t bytes : lengths) {
    first.post(make_batch(7, bytes, bytes == lengths.back()));
    second.post(make_batch(UINT32_MAX, bytes, bytes == lengths.back()));
  }
  EXPECT_FALSE(first.reap());
  EXPECT_EQ(first.unsent(), lengths.size());

  for (const uint32_t number : {UINT32_MAX, 7U}) {
    Inlet inlet(wire, 0, number, 3);
    for (const uint32_t bytes : lengths) {
      EXPECT_FALSE(inlet.finished());
      const std::optional<Buffer> got = inlet.poll();
      ASSERT_TRUE(got);
      const auto sent = make_batch(number, bytes, bytes == lengths.back());
      EXPECT_TRUE(std::ranges::equal(got->first(bytes), sent->first(bytes))) << bytes;
    }
    EXPECT_TRUE(inlet.finished());
  }
  EXPECT_TRUE(first.reap() && second.reap());
  EXPECT_EQ(first.unsent() + second.unsent(), 0U);
  EXPECT_EQ(wire.open_transfers(), 0U);
}

TEST(Transports, CreditsKeepTheSenderOneWindowAhead) {
  constexpr uint64_t kBatches = 4 * kWindowBatches;
  Loopback wire;
  Outlet outlet(wire, 0, 1);
  Inlet inlet(wire, 0, 1, 1);
  outlet.listen();
  EXPECT_FALSE(outlet.receiver_stays());
  inlet.stay();
  uint64_t taken = 0;
  uint64_t lead = 0;
  for (uint64_t turn = 0; turn < 2 * kBatches && !inlet.finished(); ++turn) {
    outlet.listen();
    while (outlet.posted() < kBatches && outlet.receiver_has_room()) {
      outlet.post(make_batch(1, 100, outlet.posted() + 1 == kBatches));
    }
    lead = std::max(lead, outlet.posted() - taken);
    if (inlet.poll()) ++taken;
  }
  EXPECT_EQ(taken, kBatches);
  EXPECT_EQ(lead, kWindowBatches);
}

TEST(Transports, ABatchThatDoesNotBelongIsRefused) {
  for (const BatchHeader header : {BatchHeader{.number = 2, .bytes = 100},
                                   BatchHeader{.number = 1, .bytes = sizeof(BatchHeader) - 1},
                                   BatchHeader{.number = 1, .bytes = kLargestBatch + 1}}) {
    Loopback wire;
    Inlet inlet(wire, 0, 1, 1);
    wire.send(0, head_tag(1, wire.tags()), std::as_bytes(std::span(&header, 1)),
              Transport::Delivery::any);
    EXPECT_THROW(inlet.poll(), Error);
  }
}

TEST(Transports, TagsStayWithinTheLimitAndApartFromCredits) {
  for (const int tags : {32767, INT32_MAX}) {
    const auto wrap = static_cast<uint32_t>(numbers_in(tags));
    for (const uint32_t number : {0U, wrap - 1, wrap, UINT32_MAX}) {
      EXPECT_GT(head_tag(number, tags), kCreditTag);
      EXPECT_LT(tail_tag(number, tags), tags);
      EXPECT_NE(tail_tag(number, tags), head_tag(number + 1, tags));
    }
  }
}

// Like a card whose peer has lost power: sends leave, and nothing ever comes, not even an error.
// It has no room for every other post.
class DeafFabric final : public Fabric {
 public:
  struct Record {
    int connections = 0;
    int keys_made = 0;
    int keys_freed = 0;
    std::vector<size_t> lengths;  // of the pieces sent
  };

  explicit DeafFabric(Record& record) : record_(record) {}

  static std::unique_ptr<Transport> transport(Record& record, double patience_seconds) {
    return make_fabric_transport(std::make_unique<DeafFabric>(record),
                                 {0, std::vector<std::vector<std::byte>>(2), {}, patience_seconds});
  }

  [[nodiscard]] FabricDescription describe() const override { return {}; }
  [[nodiscard]] std::vector<std::byte> address() const override { return {}; }
  void connect(int /*peer*/, std::span<const std::byte> /*address*/) override {
    ++record_.connections;
  }
  Key register_memory(std::span<std::byte> memory) override {
    ++record_.keys_made;
    return memory.data();
  }
  void release_memory(Key /*key*/) override { ++record_.keys_freed; }
  bool send(int /*peer*/, uint64_t /*tag*/, std::span<const std::byte> piece, Key /*key*/,
            Work& work) override {
    if (++offers_ % 2 == 1) return false;
    record_.lengths.push_back(piece.size());
    ended_.push_back(&work);
    return true;
  }
  bool receive(uint64_t /*tag*/, uint64_t /*ignored*/, std::span<std::byte> /*room*/, Key /*key*/,
               Work& /*work*/) override {
    return true;
  }
  void poll(std::vector<Event>& events) override {
    for (Work* work : std::exchange(ended_, {})) events.push_back({.work = work, .error = {}});
  }
  bool arm() override { return ended_.empty(); }
  [[nodiscard]] int descriptor() const override { return -1; }

 private:
  Record& record_;
  int offers_ = 0;
  std::vector<Work*> ended_;
};

TEST(FabricTransport, ConnectsAndRegistersOnceAndKeepsOrderPastAFullQueue) {
  DeafFabric::Record record;
  auto transport = DeafFabric::transport(record, 60);
  EXPECT_EQ(record.connections, 0);
  const int keys_at_start = record.keys_made;
  const Buffer pooled(100'000);
  const std::vector<std::byte> other(400);
  std::vector<Transport::Transfer> transfers;
  for (const size_t bytes : {100, 200, 300}) {
    transfers.push_back(transport->send(1, 9, pooled.first(bytes), Transport::Delivery::any));
  }
  transfers.push_back(transport->send(1, 9, other, Transport::Delivery::any));
  for (const Transport::Transfer transfer : transfers) {
    while (!transport->done(transfer)) transport->sleep(std::chrono::milliseconds(1));
  }
  transport.reset();
  EXPECT_EQ(record.lengths, (std::vector<size_t>{100, 200, 300, 400}));
  EXPECT_EQ(record.connections, 1);
  EXPECT_EQ(record.keys_made - keys_at_start, 2);
  EXPECT_EQ(record.keys_freed, 1);
}

TEST(FabricTransport, APeerThatNeverAnswersGetsOneWindowAndIsGivenUp) {
  DeafFabric::Record record;
  auto transport = DeafFabric::transport(record, 0.2);
  const Buffer batch(kLargestBatch);
  Transport::Transfer last = 0;
  for (int i = 0; i < 20; ++i) {
    last = transport->send(1, 9, batch.from(0), Transport::Delivery::any);
  }
  try {
    while (!transport->done(last)) transport->sleep(std::chrono::seconds(1));
    ADD_FAILURE() << "a piece went past the window";
  } catch (const Error& error) {
    EXPECT_TRUE(std::string(error.what()).starts_with("the transport lost rank 1")) << error.what();
  }
  transport.reset();
  EXPECT_EQ(std::ranges::count(record.lengths, kLargestBatch), kUnaskedBytes / kLargestBatch);
}

TEST(Transports, ThePoolGivesBackTheLatestBlock) {
  const std::byte* freed = Buffer(5000).data();
  const Buffer again(6000);
  EXPECT_EQ(again.data(), freed);
  EXPECT_GE(again.capacity(), 6000U);
  EXPECT_NE(Buffer(6000).data(), again.data());
}

}  // namespace
}  // namespace sluice
