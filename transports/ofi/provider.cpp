#include "transports/ofi/provider.h"

#include <bit>
#include <cstdlib>
#include <new>
#include <string>

namespace sluice::ofi {
namespace {

constexpr uint32_t kInterfaceVersion = FI_VERSION(1, 9);
constexpr size_t kLargestSend = size_t{1} << 20;

Owned<fi_info> needs() {
  Owned<fi_info> hints(fi_allocinfo());
  if (!hints) throw std::bad_alloc();
  hints->caps = FI_TAGGED | FI_SEND | FI_RECV;
  hints->ep_attr->type = FI_EP_RDM;
  hints->ep_attr->max_msg_size = kLargestSend;
  hints->tx_attr->msg_order = FI_ORDER_SAS;
  hints->rx_attr->msg_order = FI_ORDER_SAS;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;  // keeps sends that come early
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;  // or it may start a spinning thread

  // What a provider may ask of us. Addresses and keys concern only remote access, which is unused.
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->domain_attr->mr_mode =
      FI_MR_LOCAL | FI_MR_ENDPOINT | FI_MR_ALLOCATED | FI_MR_VIRT_ADDR | FI_MR_PROV_KEY;
  return hints;
}

std::string provider_of(const fi_info& info) { return info.fabric_attr->prov_name; }

std::string card_of(const fi_info& info) {
  const fi_device_attr* device = info.nic == nullptr ? nullptr : info.nic->device_attr;
  if (device != nullptr && device->name != nullptr) return device->name;
  return provider_of(info) == "shm" ? "" : info.domain_attr->name;
}

// The zeros that lead a tag format stand for bits that the provider ignores.
bool has_room_for_tags(const fi_info& info) {
  return static_cast<int>(std::bit_width(info.ep_attr->mem_tag_format)) >= Fabric::kTagBits;
}

std::string nothing_found() {
  std::string text = "libfabric has no provider of reliable, tagged messages here";
  const char* allowed = std::getenv("FI_PROVIDER");
  return allowed == nullptr ? text : text + " among FI_PROVIDER=" + allowed;
}

}  // namespace

// libfabric lists the fastest provider first.
Owned<fi_info> choose_provider() {
  fi_info* first = nullptr;
  const int code = fi_getinfo(kInterfaceVersion, nullptr, nullptr, 0, needs().get(), &first);
  if (code == -FI_ENODATA) throw Error(Cause::unsupported, nothing_found());
  check(code, "fi_getinfo");
  const Owned<fi_info> offers(first);

  const fi_info* best = first;
  while (best != nullptr && !has_room_for_tags(*best)) best = best->next;
  if (best == nullptr) {
    throw Error(Cause::unsupported, "libfabric's provider " + provider_of(*first) +
                                        " has tags of under " + std::to_string(Fabric::kTagBits) +
                                        " bits");
  }
  // In 1.17 it loses sends that come before their receive. Later 1.x have not been tried.
  if (provider_of(*best) == "shm" && FI_MAJOR(fi_version()) < 2) {
    throw Error(Cause::unsupported,
                "the provider shm needs libfabric 2, as older ones lose messages. Set "
                "FI_PROVIDER=tcp");
  }
  Owned<fi_info> chosen(fi_dupinfo(best));
  if (!chosen) throw std::bad_alloc();
  return chosen;
}

FabricDescription describe_provider(const fi_info& info) {
  const uint32_t version = fi_version();
  return {
      "libfabric " + std::to_string(FI_MAJOR(version)) + "." + std::to_string(FI_MINOR(version)),
      provider_of(info), card_of(info)};
}

}  // namespace sluice::ofi
