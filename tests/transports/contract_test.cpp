// What every Transport promises, between two ranks. The one argument names the transport.
// Both ranks run each test to its end: use EXPECT, not ASSERT.
#include <gtest/gtest.h>
#include <mpi.h>

#include <algorithm>
#include <fstream>
#include <list>
#include <optional>
#include <thread>

#include "config/error.h"
#include "transports/batch.h"
#include "transports/fabric_transport.h"
#include "transports/mpi_transport.h"

namespace sluice {
namespace {

using Delivery = Transport::Delivery;

constexpr int kTag = 7;

std::string_view name;
int rank = 0;
int peer = 0;
std::unique_ptr<Transport> transport;

int64_t sum(int64_t mine) {
  MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  return mine;
}

std::unique_ptr<Transport> start(double patience_seconds) {
  if (name == "mpi") {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return make_mpi_transport(comm, 32767);
  }
  auto fabric = open_fabric(name == "ucx" ? TransportKind::ucx : TransportKind::ofi, {.ranks = 2});
  const std::vector<std::byte> mine = fabric->address();
  std::vector<std::vector<std::byte>> addresses(2, mine);
  addresses[peer].resize(sum(std::ssize(mine)) - mine.size());
  MPI_Sendrecv(mine.data(), static_cast<int>(mine.size()), MPI_BYTE, peer, 0,
               addresses[peer].data(), static_cast<int>(addresses[peer].size()), MPI_BYTE, peer, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return make_fabric_transport(std::move(fabric),
                               {rank, std::move(addresses), sum, patience_seconds});
}

// Every byte of a piece is its mark, which is never 0.
class Piece {
 public:
  static Piece sent(int tag, size_t bytes, size_t mark, Delivery delivery = Delivery::any,
                    int to = peer) {
    Piece piece(bytes, bytes, mark);
    std::ranges::fill(piece.memory_.first(bytes), piece.mark_);
    piece.transfer_ = transport->send(to, tag, piece.memory_.first(bytes), delivery);
    return piece;
  }

  static Piece expected(int tag, size_t bytes, size_t mark, int from = peer) {
    Piece piece(bytes, bytes + 1, mark);
    std::ranges::fill(piece.memory_.first(piece.room_), std::byte{0});
    piece.transfer_ = transport->receive(from, tag, piece.memory_.first(piece.room_));
    return piece;
  }

  bool done() { return done_ = done_ || transport->done(transfer_); }

  // Waits. Afterwards it spoils the memory, which the transport must no longer read.
  void finish() {
    while (!done()) std::this_thread::yield();
    EXPECT_EQ(std::ranges::count(memory_.first(room_), mark_), std::ssize(memory_.first(bytes_)));
    std::ranges::fill(memory_.first(room_), std::byte{0});
  }

 private:
  Piece(size_t bytes, size_t room, size_t mark)
      : memory_(room), bytes_(bytes), room_(room), mark_(static_cast<std::byte>(1 + mark % 255)) {}

  Buffer memory_;
  size_t bytes_;
  size_t room_;
  std::byte mark_;
  Transport::Transfer transfer_ = 0;
  bool done_ = false;
};

void finish(std::list<Piece>& pieces) {
  for (Piece& piece : pieces) piece.finish();
}

// Lets the transport take in whatever is sent, without receiving it.
void be_late() {
  Credit credit;
  for (const double end = MPI_Wtime() + 0.1; MPI_Wtime() < end; std::this_thread::yield()) {
    EXPECT_FALSE(transport->try_receive(kCreditTag, std::as_writable_bytes(std::span(&credit, 1))));
  }
}

int64_t resident_bytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

class Contract : public testing::Test {
  void TearDown() override { MPI_Barrier(MPI_COMM_WORLD); }
};

// Providers change their protocol with the length, and must keep the order across that.
TEST_F(Contract, PiecesOfAllLengthsKeepTheirOrder) {
  const std::vector<size_t> lengths = {kLargestBatch, 1,   kPieceBytes, 0,     200'000,
                                       4097,          128, 16'385,      16'384};
  for (const bool late : {false, true}) {
    std::list<Piece> pieces;
    for (const bool sending : {late, !late}) {
      for (size_t i = 0; i < lengths.size(); ++i) {
        pieces.push_back(sending ? Piece::sent(kTag, lengths[i], i + rank)
                                 : Piece::expected(kTag, lengths[i], i + peer));
      }
      if (late && sending) be_late();
    }
    finish(pieces);
  }
}

TEST_F(Contract, TagsAndSendersAreKeptApart) {
  std::list<Piece> pieces;
  for (const int tag : {kTag, transport->tags(), transport->tags() / 2}) {
    pieces.push_back(Piece::sent(tag, 100, 1 + tag % 100, Delivery::any, rank));
    pieces.push_back(Piece::sent(tag, 200, 2 + tag % 100));
  }
  be_late();
  for (const int tag : {transport->tags() / 2, transport->tags(), kTag}) {
    Piece::expected(tag, 200, 2 + tag % 100).finish();
    Piece::expected(tag, 100, 1 + tag % 100, rank).finish();
  }
  finish(pieces);
}

TEST_F(Contract, AConfirmedSendWaitsForItsReceive) {
  Piece piece = Piece::sent(kTag, 100, 1, Delivery::confirmed);
  be_late();
  EXPECT_FALSE(piece.done());
  MPI_Barrier(MPI_COMM_WORLD);
  Piece::expected(kTag, 100, 1).finish();
  piece.finish();
}

void exchange_credits() {
  constexpr uint32_t kCredits = 300;
  for (uint32_t i = 0; i < kCredits; ++i) {
    const Credit credit{i, 2 * i};
    const auto bytes = std::as_bytes(std::span(&credit, 1));
    const Transport::Transfer transfer = transport->send(peer, kCreditTag, bytes, Delivery::any);
    while (!transport->done(transfer)) std::this_thread::yield();
  }
  for (uint32_t i = 0; i < kCredits;) {
    Credit credit;
    if (!transport->try_receive(kCreditTag, std::as_writable_bytes(std::span(&credit, 1))))
      continue;
    EXPECT_EQ(credit.number, i);
    EXPECT_EQ(credit.batches, 2 * i++);
  }
}

TEST_F(Contract, CreditsComeUnaskedAndInOrder) { exchange_credits(); }

// The receives that wait for room must not keep notes and flow control from theirs.
TEST_F(Contract, MorePostsThanAProviderHasRoomFor) {
  constexpr size_t kPieces = 3000;
  std::list<Piece> pieces;
  for (size_t i = 0; i < kPieces; ++i) pieces.push_back(Piece::expected(kTag, 50, i));
  exchange_credits();
  for (size_t i = 0; i < kPieces; ++i) pieces.push_back(Piece::sent(kTag, 50, i));
  finish(pieces);
}

// The program may receive its messages in any order, so none may stand in another's way.
TEST_F(Contract, APieceOvertakesThoseThatNobodyAsksFor) {
  constexpr int kPieces = 200;
  for (const size_t bytes : {size_t{100}, size_t{10'000}, kPieceBytes}) {
    std::list<Piece> pieces;
    for (int i = 0; i < kPieces; ++i) pieces.push_back(Piece::sent(kTag + i, bytes, i));
    for (int i = kPieces; i-- > 0;) Piece::expected(kTag + i, bytes, i).finish();
    finish(pieces);
  }
}

TEST_F(Contract, AFloodTakesLittleOfTheReceiversMemory) {
  if (!transport->independent()) GTEST_SKIP() << "MPI keeps whatever it is sent";
  constexpr int kPieces = 8000;
  constexpr size_t kBytes = 12'000;  // short enough that providers send it unasked
  std::list<Piece> pieces;
  const int64_t before = resident_bytes();
  for (int i = 0; rank == 0 && i < kPieces; ++i) pieces.push_back(Piece::sent(kTag, kBytes, i));
  MPI_Barrier(MPI_COMM_WORLD);
  be_late();
  if (rank == 1) {
    EXPECT_LT(resident_bytes() - before, kPieces * kBytes / 4);
    for (int i = 0; i < kPieces; ++i) Piece::expected(kTag, kBytes, i).finish();
  }
  finish(pieces);
}

TEST_F(Contract, PiecesMoveWhileTheSenderIsInANativeCall) {
  std::list<Piece> pieces;
  for (int i = 0; rank == 0 && i < 20; ++i) pieces.push_back(Piece::sent(kTag, kLargestBatch, i));
  for (int i = 0; rank == 1 && i < 20; ++i) Piece::expected(kTag, kLargestBatch, i).finish();
  MPI_Barrier(MPI_COMM_WORLD);
  finish(pieces);
}

// Nothing may be sent afterwards.
TEST_F(Contract, DrainDiscardsWhatNobodyAskedFor) {
  std::list<Piece> pieces;
  for (int i = 0; i < 24; ++i) {
    pieces.push_back(Piece::sent(kTag + i % 3, i % 2 == 0 ? kLargestBatch : 10, i));
  }
  transport->drain();
  finish(pieces);
}

TEST_F(Contract, APeerThatIsGoneGivesAnError) {
  if (!transport->independent()) GTEST_SKIP() << "MPI itself ends the job";
  for (const bool sending : {false, true}) {
    transport = start(0.5);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
      // If the peer has gone before the connection is made, posting fails already.
      std::optional<Piece> piece;
      const auto post_and_finish = [&] {
        piece.emplace(sending ? Piece::sent(kTag, 100, 1, Delivery::confirmed)
                              : Piece::expected(kTag, 100, 1));
        piece->finish();
      };
      EXPECT_THROW(post_and_finish(), Error);
      transport.reset();  // while the piece's memory is there
    }
    transport.reset();
  }
}

}  // namespace
}  // namespace sluice

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &sluice::rank);
  sluice::peer = 1 - sluice::rank;
  sluice::name = argc > 1 ? argv[1] : "mpi";
  sluice::transport = sluice::start(60);
  const int failed = RUN_ALL_TESTS();
  sluice::transport.reset();
  MPI_Finalize();
  return failed;
}
