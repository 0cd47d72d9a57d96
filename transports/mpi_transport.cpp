#include "transports/mpi_transport.h"

#include <array>
#include <string>

#include "config/error.h"
#include "transports/buffer.h"

namespace sluice {
namespace {

void check(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  PMPI_Error_string(code, text.data(), &length);
  throw Error(Cause::io, std::string("MPI failed to carry a frame: ") + text.data());
}

// A request is an int in one family of MPIs and a pointer in the other.
union Handle {
  Transport::Transfer transfer = 0;
  MPI_Request request;
};

class MpiTransport final : public Transport {
 public:
  MpiTransport(MPI_Comm comm, int largest_tag) : comm_(comm), largest_tag_(largest_tag) {}
  ~MpiTransport() override { PMPI_Comm_free(&comm_); }

  [[nodiscard]] int tags() const override { return largest_tag_; }

  Transfer send(int rank, int tag, std::span<const std::byte> piece, Delivery delivery) override {
    Handle handle;
    const auto post = delivery == Delivery::confirmed ? PMPI_Issend : PMPI_Isend;
    check(post(piece.data(), static_cast<int>(piece.size()), MPI_BYTE, rank, tag, comm_,
               &handle.request));
    ++unreceived_;
    return handle.transfer;
  }

  Transfer receive(int rank, int tag, std::span<std::byte> room) override {
    Handle handle;
    check(PMPI_Irecv(room.data(), static_cast<int>(room.size()), MPI_BYTE, rank, tag, comm_,
                     &handle.request));
    --unreceived_;
    return handle.transfer;
  }

  bool done(Transfer transfer) override {
    Handle handle{transfer};
    int flag = 0;
    check(PMPI_Test(&handle.request, &flag, MPI_STATUS_IGNORE));
    return flag != 0;
  }

  bool try_receive(int tag, std::span<std::byte> room) override {
    MPI_Message message = MPI_MESSAGE_NULL;
    int found = 0;
    check(PMPI_Improbe(MPI_ANY_SOURCE, tag, comm_, &found, &message, MPI_STATUS_IGNORE));
    if (found != 0) take(message, room);
    return found != 0;
  }

  void drain() override {
    for (int64_t in_flight = 1; in_flight > 0;) {
      const int64_t mine = unreceived_;
      MPI_Request sum = MPI_REQUEST_NULL;
      check(PMPI_Iallreduce(&mine, &in_flight, 1, MPI_INT64_T, MPI_SUM, comm_, &sum));
      for (int summed = 0; summed == 0; discard_arrived()) {
        check(PMPI_Test(&sum, &summed, MPI_STATUS_IGNORE));
      }
    }
  }

 private:
  void take(MPI_Message& message, std::span<std::byte> room) {
    check(PMPI_Mrecv(room.data(), static_cast<int>(room.size()), MPI_BYTE, &message,
                     MPI_STATUS_IGNORE));
    --unreceived_;
  }

  void discard_arrived() {
    while (true) {
      MPI_Message message = MPI_MESSAGE_NULL;
      MPI_Status status;
      int found = 0;
      check(PMPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm_, &found, &message, &status));
      if (found == 0) return;
      int bytes = 0;
      PMPI_Get_count(&status, MPI_BYTE, &bytes);
      take(message, Buffer(bytes).first(bytes));
    }
  }

  MPI_Comm comm_;
  int largest_tag_;
  int64_t unreceived_ = 0;  // sends less receives: zero over the whole job when nothing is left
};

}  // namespace

std::unique_ptr<Transport> make_mpi_transport(MPI_Comm comm, int largest_tag) {
  return std::make_unique<MpiTransport>(comm, largest_tag);
}

}  // namespace sluice
