#include "pmpi/coll/direct.h"

#include <deque>

#include "pmpi/coll/local_copy.h"
#include "pmpi/p2p/begin.h"
#include "pmpi/p2p/compound.h"
#include "pmpi/p2p/progress.h"
#include "pmpi/p2p/send.h"

namespace sluice::pmpi {
namespace {

// How many peers a rank deals with at once: enough to keep its link busy, and no more.
constexpr size_t kFewestPeers = 2;
constexpr size_t kMostPeers = 16;
constexpr uint64_t kEnoughBytes = 8 << 20;

// Above this many ranks, senders wait for a root's word, or their first batches would pile up.
constexpr int kMostUninvited = 8;

void check(int code) {
  if (code != MPI_SUCCESS) throw Error(Cause::bad_input, "MPI refused a part of a collective call");
}

class Exchange {
 public:
  Exchange(Call& call, uint64_t least_bytes, bool blocking)
      : call_(call),
        team_(*call.team),
        least_bytes_(std::max<uint64_t>(least_bytes, 1)),
        blocking_(blocking) {}

  [[nodiscard]] int steps() const {
    return call_.root == kNoRoot || call_.root == team_.rank() ? team_.size() : 1;
  }

  // Begins what one step moves, and returns how many bytes that is.
  uint64_t begin_step(int step, std::vector<OperationPtr>& begun) {
    const int peer = peer_at(step);
    const Part out = call_.out(peer);
    const Part in = call_.in(peer);
    const uint64_t out_bytes = out.bytes() >= least_bytes_ ? out.bytes() : 0;
    const uint64_t in_bytes = in.bytes() >= least_bytes_ ? in.bytes() : 0;
    if (peer == team_.rank()) {
      if (out_bytes > 0 && !call_.in_place) begin_copy(out, in, begun);
      return 0;
    }
    const bool invited =
        blocking_ && call_.family == Family::gather && team_.size() > kMostUninvited;
    if (out_bytes > 0 && invited) progress::wait(*receive(peer, {}));
    if (out_bytes > 0) begun.push_back(send(peer, out));
    if (in_bytes > 0) begun.push_back(receive(peer, in));
    if (in_bytes > 0 && invited) begun.push_back(send(peer, {}));
    return out_bytes + in_bytes;
  }

  [[nodiscard]] static bool decoded(const Operation& operation) {
    const auto* receive = dynamic_cast<const Receive*>(&operation);
    return receive != nullptr && receive->was_coded();
  }

 private:
  // Without a root, both ends of a pair come to it in the same step.
  [[nodiscard]] int peer_at(int step) const {
    if (call_.root == kNoRoot) return (step - team_.rank() + team_.size()) % team_.size();
    return (call_.root + step) % team_.size();
  }

  [[nodiscard]] Message message(const Part& part, int peer, int sender) const {
    return {
        part.buffer, part.count, part.type, team_.member(peer).job_rank, team_.member(sender).lane,
        job.own_comm};
  }

  // An MPI that takes device memory can copy it without going through the host.
  void begin_copy(const Part& from, const Part& to, std::vector<OperationPtr>& begun) {
    if (!job.stages && (from.data().on_device() || to.data().on_device())) {
      begun.push_back(receive(team_.rank(), to));
      begun.push_back(send(team_.rank(), from));
    } else {
      begun.push_back(std::make_shared<LocalCopy>(from.data(), to.data()));
    }
  }

  OperationPtr send(int peer, const Part& part) {
    const Message to = message(part, peer, team_.rank());
    OperationPtr begun;
    Order::count_send(to, [&] {
      begun = part.bytes() > 0 && peer != team_.rank() ? send_coded(to, part.data()) : nullptr;
      if (!begun) begun = send_plain(to);
      return MPI_SUCCESS;
    });
    return begun;
  }

  // Null if it is to go plain.
  OperationPtr send_coded(const Message& to, const UserBuffer& data) {
    // All who receive a broadcast must get the same values, so they share a plan.
    if (call_.family != Family::bcast || !std::exchange(planned_, true)) {
      plan_ = policy::decide(call_.family, call_.mode_for(data), data, to.peer,
                             blocking_ ? call_.core() : policy::Core::shared)
                  .plan;
    }
    if (!plan_) return nullptr;
    Send::Route route{to.comm, to.peer, to.tag, to.peer, nullptr, blocking_, {}};
    if (job.announces && !blocking_) {
      route.slot = Order::slot_of_send(*Communicator::of(to.comm), to.peer, to.tag);
    }
    OperationPtr coded = Send::start(data, *plan_, route);
    if (!coded) return nullptr;
    call_.compressed = true;
    if (overwritten()) coded->release();
    return coded;
  }

  OperationPtr send_plain(const Message& to) {
    const auto native = std::make_shared<NativeOperation>();
    check(overwritten() || needs_staging(to) ? post_copy(to, *native)
                                             : to.isend(native->awaited()));
    return native;
  }

  OperationPtr receive(int peer, const Part& part) {
    const auto operation = std::make_shared<Receive>(part.data(), nullptr);
    const Message from = message(part, peer, peer);
    operation->take_place(Place(from));
    check(operation->post(landing(from)));
    if (blocking_) operation->attend();
    return operation;
  }

  [[nodiscard]] bool overwritten() const { return call_.in_place && call_.root == kNoRoot; }

  Call& call_;
  const Team& team_;
  uint64_t least_bytes_;
  bool blocking_;
  bool planned_ = false;
  std::optional<policy::Plan> plan_;
};

struct Step {
  std::vector<OperationPtr> operations;
  uint64_t bytes = 0;
};

}  // namespace

int run_direct(Call& call, uint64_t least_bytes) {
  Exchange exchange(call, least_bytes, true);
  std::deque<Step> open;
  uint64_t open_bytes = 0;
  int next = 0;
  int error = MPI_SUCCESS;
  const auto finished = [&](const OperationPtr& operation) {
    if (!operation->poll()) return false;
    progress::enlist(operation);
    if (error == MPI_SUCCESS) error = operation->error();
    call.compressed = call.compressed || Exchange::decoded(*operation);
    return true;
  };
  progress::until([&] {
    while (next < exchange.steps() && (open.size() < kFewestPeers ||
                                       (open.size() < kMostPeers && open_bytes < kEnoughBytes))) {
      Step step;
      step.bytes = exchange.begin_step(next++, step.operations);
      open_bytes += step.bytes;
      if (!step.operations.empty()) open.push_back(std::move(step));
    }
    for (Step& step : open) {
      std::erase_if(step.operations, finished);
      if (step.operations.empty()) open_bytes -= std::exchange(step.bytes, 0);
    }
    std::erase_if(open, [](const Step& step) { return step.operations.empty(); });
    return open.empty() && next == exchange.steps();
  });
  return error;
}

OperationPtr begin_direct(Call& call) {
  Exchange exchange(call, 1, false);
  std::vector<OperationPtr> parts;
  for (int step = 0; step < exchange.steps(); ++step) exchange.begin_step(step, parts);
  for (const OperationPtr& part : parts) progress::leave(part);
  return std::make_shared<Compound>(std::move(parts), call.comm);
}

}  // namespace sluice::pmpi
