// The fabric over UCX's tagged sends (UCP). It has a context and a worker of its own, so it shares
// no state with an MPI that uses UCX too.
#include <ucp/api/ucp.h>
#include <ucs/debug/log_def.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <memory>
#include <sstream>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "config/error.h"
#include "transports/environment.h"
#include "transports/fabric.h"

namespace sluice {
namespace {

constexpr int kMostRoundsPerPoll = 16;
constexpr int kMostRoundsToClose = 10000;

void check(ucs_status_t status, const std::string& what) {
  if (status == UCS_OK) return;
  throw Error(Cause::io, "UCX cannot " + what + ": " + ucs_status_string(status));
}

template <class Handle, auto kFree>
using Owned =
    std::unique_ptr<std::remove_pointer_t<Handle>, std::integral_constant<decltype(kFree), kFree>>;

// An address is this, the worker's address on networks alone, and its whole address. UCX would take
// containers on one machine for one host, where MPI and Sluice go by the name.
struct AddressHeader {
  std::array<char, 68> host{};
  uint32_t network_bytes = 0;
};

AddressHeader own_header() {
  AddressHeader header;
  gethostname(header.host.data(), header.host.size() - 1);
  return header;
}

// Holds back what UCX would print on every rank, so that it can be part of our one message.
class HeldLog {
 public:
  HeldLog() {
    holding_ = true;
    ucs_log_push_handler(hold);
  }
  ~HeldLog() {
    ucs_log_pop_handler();
    holding_ = false;
    for (const std::string& line : std::exchange(lines_, {})) {
      std::fprintf(stderr, "sluice: UCX says: %s\n", line.c_str());
    }
  }
  HeldLog(const HeldLog&) = delete;
  HeldLog& operator=(const HeldLog&) = delete;

  static std::string take() {
    std::string text;
    for (const std::string& line : std::exchange(lines_, {})) text += line + "; ";
    return text;
  }

 private:
  static ucs_log_func_rc_t hold(const char* /*file*/, unsigned /*line*/, const char* /*function*/,
                                ucs_log_level_t level, const ucs_log_component_config_t* /*part*/,
                                const char* format, va_list values) {
    if (!holding_ || level > UCS_LOG_LEVEL_WARN) return UCS_LOG_FUNC_RC_CONTINUE;
    std::array<char, 512> text{};
    std::vsnprintf(text.data(), text.size(), format, values);
    lines_.emplace_back(text.data());
    return UCS_LOG_FUNC_RC_STOP;
  }

  static inline thread_local bool holding_ = false;
  static inline std::vector<std::string> lines_;
};

class UcxFabric final : public Fabric {
 public:
  UcxFabric() {
    open_context();
    open_worker();
  }

  ~UcxFabric() override {
    for (void* request : std::vector(receives_.begin(), receives_.end())) {
      ucp_request_cancel(worker_.get(), request);
    }
    for (auto& [number, peer] : peers_) close_endpoint(peer.endpoint);
    worker_.reset();
    for (Key key : keys_) ucp_mem_unmap(context_.get(), static_cast<ucp_mem_h>(key));
  }

  // UCX chooses for each peer among its resources, which it lists as "resource ... tcp/eth0".
  [[nodiscard]] FabricDescription describe() const override {
    FabricDescription description{std::string("UCX ") + ucp_get_version_string(), {}, {}};
    std::unordered_set<std::string> seen{"self"};
    std::istringstream lines(context_info());
    for (std::string line; std::getline(lines, line);) {
      const size_t slash = line.rfind('/');
      if (line.find(" resource ") == std::string::npos || slash == std::string::npos) continue;
      const size_t start = line.rfind(' ', slash) + 1;
      const std::string provider = line.substr(start, slash - start);
      const std::string card = line.substr(slash + 1, line.find(':', slash) - slash - 1);
      if (seen.insert(provider).second) {
        description.provider += (description.provider.empty() ? "" : ", ") + provider;
      }
      const bool is_card = card != "lo" && !card.starts_with("memory") && card != "cuda";
      if (is_card && description.card.empty()) description.card = card;
    }
    return description;
  }

  [[nodiscard]] std::vector<std::byte> address() const override {
    std::vector<std::byte> bytes(sizeof(AddressHeader));
    AddressHeader header = own_header();
    header.network_bytes = append_address(UCP_WORKER_ADDRESS_FLAG_NET_ONLY, bytes);
    append_address(0, bytes);
    std::memcpy(bytes.data(), &header, sizeof header);
    return bytes;
  }

  void connect(int peer, std::span<const std::byte> address) override {
    AddressHeader header;
    std::memcpy(&header, address.data(), sizeof header);
    const size_t at = sizeof header + (header.host == own_header().host ? header.network_bytes : 0);
    Peer& known = peers_[peer] = {this, peer, nullptr};
    ucp_ep_params_t params{};
    params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                        UCP_EP_PARAM_FIELD_ERR_HANDLER;
    params.address = reinterpret_cast<const ucp_address_t*>(address.data() + at);
    params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    params.err_handler = {on_failure, &known};
    check(ucp_ep_create(worker_.get(), &params, &known.endpoint),
          "connect to rank " + std::to_string(peer));
  }

  Key register_memory(std::span<std::byte> memory) override {
    ucp_mem_map_params_t params{};
    params.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH;
    params.address = memory.data();
    params.length = memory.size();
    ucp_mem_h key = nullptr;
    check(ucp_mem_map(context_.get(), &params, &key), "register memory");
    keys_.insert(key);
    return key;
  }

  void release_memory(Key key) override {
    keys_.erase(key);
    ucp_mem_unmap(context_.get(), static_cast<ucp_mem_h>(key));
  }

  bool send(int peer, uint64_t tag, std::span<const std::byte> piece, Key key,
            Work& work) override {
    ucp_request_param_t params = params_for(work, key);
    params.cb.send = on_sent;
    ucs_status_ptr_t request =
        ucp_tag_send_nbx(peers_.at(peer).endpoint, piece.data(), piece.size(), tag, &params);
    if (!UCS_PTR_IS_PTR(request)) report({.work = &work, .error = {}}, UCS_PTR_STATUS(request));
    return true;
  }

  bool receive(uint64_t tag, uint64_t ignored, std::span<std::byte> room, Key key,
               Work& work) override {
    ucp_request_param_t params = params_for(work, key);
    params.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    params.cb.recv = on_received;
    ucs_status_ptr_t request =
        ucp_tag_recv_nbx(worker_.get(), room.data(), room.size(), tag, ~ignored, &params);
    if (!UCS_PTR_IS_PTR(request)) {
      report({.work = &work, .error = {}}, UCS_PTR_STATUS(request));
    } else if (ended_.empty() || ended_.back().work != &work) {
      receives_.insert(request);
    }
    return true;
  }

  // It stops at the first completion, so that a receive can be posted before its piece is read.
  void poll(std::vector<Event>& events) override {
    for (int round = 0; round < kMostRoundsPerPoll; ++round) {
      if (ucp_worker_progress(worker_.get()) == 0 || !ended_.empty()) break;
    }
    std::ranges::move(ended_, std::back_inserter(events));
    ended_.clear();
  }

  bool arm() override {
    if (!ended_.empty()) return false;
    const ucs_status_t status = ucp_worker_arm(worker_.get());
    if (status == UCS_ERR_BUSY) return false;
    check(status, "wait for events");
    return true;
  }

  [[nodiscard]] int descriptor() const override { return descriptor_; }

 private:
  struct Peer {
    UcxFabric* fabric;
    int number;
    ucp_ep_h endpoint;
  };

  // The transport bounds what is sent unasked, so a rendezvous would only cost a round trip.
  void open_context() {
    const DefaultEnvironment tuned{"UCX_RNDV_THRESH=inf", "UCX_KEEPALIVE_INTERVAL=2s"};
    ucp_config_t* config = nullptr;
    check(ucp_config_read(nullptr, nullptr, &config), "read its settings");
    const Owned<ucp_config_t*, &ucp_config_release> owned(config);
    ucp_params_t params{};
    params.field_mask = UCP_PARAM_FIELD_FEATURES;
    params.features = UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP;
    ucp_context_h context = nullptr;
    const HeldLog log;
    if (const ucs_status_t status = ucp_init(&params, config, &context); status != UCS_OK) {
      throw Error(Cause::io, "UCX says: " + HeldLog::take() + ucs_status_string(status));
    }
    context_.reset(context);
  }

  // TCP's segments of 8 KiB would cost a system call each, and shared memory must report dead
  // peers. UCX warns of settings for a provider that it does not use.
  void open_worker() {
    const std::string providers = describe().provider;
    const auto uses = [&](const char* name) { return providers.find(name) != std::string::npos; };
    std::vector<const char*> settings;
    if (uses("tcp")) {
      settings = {"UCX_TCP_TX_SEG_SIZE=160k", "UCX_TCP_RX_SEG_SIZE=160k", "UCX_TCP_TX_BUFS_GROW=8",
                  "UCX_TCP_RX_BUFS_GROW=8"};
    }
    if (uses("posix") || uses("sysv")) settings.push_back("UCX_MM_ERROR_HANDLING=y");
    const DefaultEnvironment tuned(settings);
    ucp_worker_params_t params{};
    params.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    params.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    ucp_worker_h worker = nullptr;
    check(ucp_worker_create(context_.get(), &params, &worker), "create a worker");
    worker_.reset(worker);
    check(ucp_worker_get_efd(worker, &descriptor_), "give a descriptor to wait on");
  }

  [[nodiscard]] std::string context_info() const {
    char* text = nullptr;
    size_t length = 0;
    FILE* stream = open_memstream(&text, &length);
    if (stream == nullptr) throw std::bad_alloc();
    ucp_context_print_info(context_.get(), stream);
    std::fclose(stream);
    return Owned<char*, &std::free>(text).get();
  }

  uint32_t append_address(uint32_t flags, std::vector<std::byte>& bytes) const {
    ucp_worker_attr_t worker{};
    worker.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS | UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS;
    worker.address_flags = flags;
    check(ucp_worker_query(worker_.get(), &worker), "tell its address");
    const auto* first = reinterpret_cast<const std::byte*>(worker.address);
    bytes.insert(bytes.end(), first, first + worker.address_length);
    ucp_worker_release_address(worker_.get(), worker.address);
    return worker.address_length;
  }

  void close_endpoint(ucp_ep_h endpoint) {
    if (endpoint == nullptr) return;
    ucp_request_param_t params{};
    params.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    params.flags = UCP_EP_CLOSE_FLAG_FORCE;
    ucs_status_ptr_t request = ucp_ep_close_nbx(endpoint, &params);
    if (!UCS_PTR_IS_PTR(request)) return;
    for (int round = 0; round < kMostRoundsToClose; ++round) {
      if (ucp_request_check_status(request) != UCS_INPROGRESS) break;
      ucp_worker_progress(worker_.get());
    }
    ucp_request_free(request);
  }

  ucp_request_param_t params_for(Work& work, Key key) {
    work.scratch[0] = this;
    ucp_request_param_t params{};
    params.op_attr_mask =
        UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    if (key != nullptr) params.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMH;
    params.user_data = &work;
    params.memory_type = UCS_MEMORY_TYPE_HOST;
    params.memh = static_cast<ucp_mem_h>(key);
    return params;
  }

  void report(Event event, ucs_status_t status) {
    if (status != UCS_OK) event.error = ucs_status_string(status);
    ended_.push_back(std::move(event));
  }

  static UcxFabric& owner_of(void* work) {
    return *static_cast<UcxFabric*>(static_cast<Work*>(work)->scratch[0]);
  }

  static void on_sent(void* request, ucs_status_t status, void* work) {
    owner_of(work).report({.work = static_cast<Work*>(work), .error = {}}, status);
    ucp_request_free(request);
  }

  static void on_received(void* request, ucs_status_t status, const ucp_tag_recv_info_t* info,
                          void* work) {
    Event event{.work = static_cast<Work*>(work), .error = {}};
    if (status == UCS_OK) {
      event.tag = info->sender_tag;
      event.bytes = info->length;
    }
    owner_of(work).report(std::move(event), status);
    owner_of(work).receives_.erase(request);
    ucp_request_free(request);
  }

  static void on_failure(void* argument, ucp_ep_h /*endpoint*/, ucs_status_t status) {
    const Peer& peer = *static_cast<Peer*>(argument);
    peer.fabric->report({.peer = peer.number, .error = {}}, status);
  }

  Owned<ucp_context_h, &ucp_cleanup> context_;
  Owned<ucp_worker_h, &ucp_worker_destroy> worker_;
  int descriptor_ = -1;
  std::unordered_map<int, Peer> peers_;
  std::unordered_set<void*> receives_;
  std::unordered_set<Key> keys_;
  std::vector<Event> ended_;
};

}  // namespace
}  // namespace sluice

extern "C" [[gnu::visibility("default")]] sluice::Fabric* sluice_open_fabric(
    const sluice::FabricRequest& /*request*/) {
  return new sluice::UcxFabric;
}
