#pragma once

#include <list>
#include <optional>
#include <vector>

#include "transports/batch.h"
#include "transports/transport.h"

namespace sluice {

// Receives the batches of one message from one rank, a few ahead of the one being decoded. It must
// live until finished().
class Inlet {
 public:
  // `ahead` batches are sure to come.
  Inlet(Transport& transport, int rank, uint32_t number, size_t ahead);

  // The next batch, if all of it has come.
  std::optional<Buffer> poll();

  // Takes in the next batch, if all of it has come, and keeps it for poll().
  bool store();
  [[nodiscard]] bool all_arrived() const { return arrivals_.empty(); }

  [[nodiscard]] bool carries(const BatchHeader& first) const {
    return static_cast<int>(first.sender) == rank_ && first.number == number_;
  }

  // Promises a paced sender to keep polling until the end, and lets it know of progress.
  void stay();

  // Whether the last batch has been handed out, and nothing is in flight.
  bool finished();

 private:
  struct Arrival {
    Buffer batch;
    std::vector<Transport::Transfer> pieces;  // yet to complete
    bool head_seen = false;
  };

  std::optional<Buffer> take_arrived();
  void expect(size_t batches);
  void read_head(Arrival& arrival);
  void give_credit();
  bool credit_left();

  Transport& transport_;
  int rank_;
  uint32_t number_;
  std::list<Arrival> arrivals_;
  std::list<Buffer> stored_;
  uint32_t taken_ = 0;
  bool staying_ = false;
  Credit credit_;
  std::optional<Transport::Transfer> credit_transfer_;
};

}  // namespace sluice
