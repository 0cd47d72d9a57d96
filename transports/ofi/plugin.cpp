// A Fabric on one reliable datagram endpoint of libfabric.
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_tagged.h>

#include <unordered_map>

#include "transports/environment.h"
#include "transports/fabric.h"
#include "transports/ofi/provider.h"

namespace sluice::ofi {
namespace {

// The provider's context is the work itself, so a completion leads back to it.
static_assert(offsetof(Fabric::Work, scratch) == 0);
static_assert(sizeof(Fabric::Work::scratch) >= sizeof(fi_context2));

constexpr size_t kEventsPerRead = 32;

class OfiFabric final : public Fabric {
 public:
  explicit OfiFabric(const FabricRequest& request) : info_(choose_provider()) {
    fabric_ = own<fid_fabric>(
        "fi_fabric", [&](auto out) { return fi_fabric(info_->fabric_attr, out, nullptr); });
    domain_ = own<fid_domain>(
        "fi_domain", [&](auto out) { return fi_domain(fabric_.get(), info_.get(), out, nullptr); });
    fi_av_attr table{};
    table.type = info_->domain_attr->av_type;
    table.count = request.ranks;
    addresses_ = own<fid_av>(
        "fi_av_open", [&](auto out) { return fi_av_open(domain_.get(), &table, out, nullptr); });
    open_queue();
    open_endpoint();
  }

  // Closing the endpoint ends the work that uses the regions, so it goes first. A provider that
  // binds regions to it may refuse until they are gone.
  ~OfiFabric() override {
    if (fi_close(&endpoint_->fid) == 0) std::ignore = endpoint_.release();
    regions_.clear();
  }

  [[nodiscard]] FabricDescription describe() const override { return describe_provider(*info_); }

  [[nodiscard]] std::vector<std::byte> address() const override {
    std::vector<std::byte> name(FI_NAME_MAX);
    size_t bytes = name.size();
    int code = fi_getname(&endpoint_->fid, name.data(), &bytes);
    name.resize(bytes);
    if (code == -FI_ETOOSMALL) code = fi_getname(&endpoint_->fid, name.data(), &bytes);
    check(code, "fi_getname");
    return name;
  }

  void connect(int peer, std::span<const std::byte> address) override {
    fi_addr_t handle = FI_ADDR_NOTAVAIL;
    const int inserted = fi_av_insert(addresses_.get(), address.data(), 1, &handle, 0, nullptr);
    check(inserted == 0 ? -FI_EADDRNOTAVAIL : inserted, "fi_av_insert");
    peers_[peer] = handle;
  }

  // Also where FI_MR_LOCAL does not demand it: a provider then needs no look-up in its own cache.
  Key register_memory(std::span<std::byte> memory) override {
    auto region = own<fid_mr>("fi_mr_reg", [&](auto out) {
      return fi_mr_reg(domain_.get(), memory.data(), memory.size(), FI_SEND | FI_RECV, 0,
                       ++latest_key_, 0, out, nullptr);
    });
    if ((info_->domain_attr->mr_mode & FI_MR_ENDPOINT) != 0) {
      check(fi_mr_bind(region.get(), &endpoint_->fid, 0), "fi_mr_bind");
      check(fi_mr_enable(region.get()), "fi_mr_enable");
    }
    Key key = region.get();
    regions_.emplace(key, std::move(region));
    return key;
  }

  void release_memory(Key key) override { regions_.erase(key); }

  bool send(int peer, uint64_t tag, std::span<const std::byte> piece, Key key,
            Work& work) override {
    return posted(fi_tsend(endpoint_.get(), piece.data(), piece.size(), descriptor_of(key),
                           peers_.at(peer), tag, &work),
                  work);
  }

  bool receive(uint64_t tag, uint64_t ignored, std::span<std::byte> room, Key key,
               Work& work) override {
    const ssize_t code = fi_trecv(endpoint_.get(), room.data(), room.size(), descriptor_of(key),
                                  FI_ADDR_UNSPEC, tag, ignored, &work);
    return code != -FI_ENOMEM && posted(code, work);  // as shm says that its queue is full
  }

  void poll(std::vector<Event>& events) override {
    for (Event& refusal : refused_) events.push_back(std::move(refusal));
    refused_.clear();
    std::array<fi_cq_tagged_entry, kEventsPerRead> entries;  // NOLINT(*-member-init): an output
    const ssize_t count = fi_cq_read(queue_.get(), entries.data(), entries.size());
    if (count == -FI_EAGAIN) return;
    if (count == -FI_EAVAIL) return read_failure(events);
    check(count, "fi_cq_read");
    for (const fi_cq_tagged_entry& entry : std::span(entries).first(count)) {
      events.push_back({static_cast<Work*>(entry.op_context), -1, entry.tag, entry.len, {}});
    }
  }

  bool arm() override {
    if (!refused_.empty()) return false;
    fid* queue = &queue_->fid;
    return wait_descriptor_ < 0 || fi_trywait(fabric_.get(), &queue, 1) == FI_SUCCESS;
  }

  [[nodiscard]] int descriptor() const override { return wait_descriptor_; }

 private:
  static void* descriptor_of(Key key) {
    return key == nullptr ? nullptr : fi_mr_desc(static_cast<fid_mr*>(key));
  }

  // Some providers, such as shm and efa, have nothing to sleep on.
  void open_queue() {
    fi_cq_attr attributes{};
    attributes.format = FI_CQ_FORMAT_TAGGED;
    attributes.size = info_->tx_attr->size + info_->rx_attr->size;
    attributes.wait_obj = FI_WAIT_FD;
    fid_cq* queue = nullptr;
    if (fi_cq_open(domain_.get(), &attributes, &queue, nullptr) == 0) {
      queue_.reset(queue);
      if (fi_control(&queue->fid, FI_GETWAIT, &wait_descriptor_) == 0) return;
    }
    wait_descriptor_ = -1;
    attributes.wait_obj = FI_WAIT_NONE;
    queue_ = own<fid_cq>("fi_cq_open", [&](auto out) {
      return fi_cq_open(domain_.get(), &attributes, out, nullptr);
    });
  }

  void open_endpoint() {
    endpoint_ = own<fid_ep>("fi_endpoint", [&](auto out) {
      return fi_endpoint(domain_.get(), info_.get(), out, nullptr);
    });
    check(fi_ep_bind(endpoint_.get(), &addresses_->fid, 0), "fi_ep_bind");
    check(fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
    check(fi_enable(endpoint_.get()), "fi_enable");
  }

  bool posted(ssize_t code, Work& work) {
    if (code == -FI_EAGAIN) return false;
    if (code < 0) refused_.push_back({&work, -1, 0, 0, fi_strerror(static_cast<int>(-code))});
    return true;
  }

  void read_failure(std::vector<Event>& events) {
    fi_cq_err_entry failure{};
    const ssize_t count = fi_cq_readerr(queue_.get(), &failure, 0);
    if (count == -FI_EAGAIN) return;
    check(count, "fi_cq_readerr");
    const std::string cause = fi_strerror(std::abs(failure.err));
    // libfabric does not say which peer a failure without work concerns.
    if (failure.op_context == nullptr) throw Error(Cause::io, "libfabric failed: " + cause);
    events.push_back({static_cast<Work*>(failure.op_context), -1, failure.tag, 0, cause});
  }

  Owned<fi_info> info_;
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_av> addresses_;
  Owned<fid_cq> queue_;
  Owned<fid_ep> endpoint_;
  std::unordered_map<Key, Owned<fid_mr>> regions_;
  std::unordered_map<int, fi_addr_t> peers_;
  std::vector<Event> refused_;  // work that failed as it was posted
  uint64_t latest_key_ = 0;     // keys must differ unless the provider makes them
  int wait_descriptor_ = -1;
};

}  // namespace
}  // namespace sluice::ofi

extern "C" [[gnu::visibility("default")]] sluice::Fabric* sluice_open_fabric(
    const sluice::FabricRequest& request) {
  // Over TCP, ofi_rxm would keep 64 MiB of receive buffers, and take 10 ms for each step of a
  // connection. This also takes back what providers set, as psm2 does.
  const sluice::DefaultEnvironment defaults{"FI_OFI_RXM_MSG_RX_SIZE=128",
                                            "FI_OFI_RXM_CM_PROGRESS_INTERVAL=1000"};
  return new sluice::ofi::OfiFabric(request);
}
