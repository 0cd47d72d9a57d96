// A sender announces a long message through the transport, so that a progress thread can take it
// in before MPI has reported the match. Needs the Turn, and never calls MPI.
#pragma once

#include <memory>

#include "pmpi/p2p/order.h"
#include "transports/inlet.h"

namespace sluice::pmpi {

struct Announcement {
  Slot slot;
  uint64_t message_bytes = 0;
  uint32_t number = 0;
  uint32_t batches = 0;  // at least
};

namespace announcements {

void send(int job_rank, const Announcement& announcement);

// Reads those that have come.
void collect();

// The inlet of a message that MPI has matched.
std::shared_ptr<Inlet> take(const Announcement& announcement);

// The inlet of the message that is bound for this slot; null if none has been announced.
std::shared_ptr<Inlet> claim(const Slot& slot);

// Begins to store the messages that nobody has taken, as far as the budget allows. Their senders
// then rely on calls of store() for as long as storing() holds.
void admit();
bool storing();
bool store();  // returns whether anything had come

}  // namespace announcements
}  // namespace sluice::pmpi
