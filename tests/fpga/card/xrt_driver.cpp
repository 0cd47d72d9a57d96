// Takes the place of libxrt_core, XRT's driver library, so that the real libxrt_coreutil runs on
// the simulated board. The xclbin's platform name says how the board's memory behaves.
#include <ert.h>
#include <xclbin.h>
#include <xrt.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <mutex>
#include <string_view>

#include "fpga/sim/board.h"

// Parts of XRT that its installed headers leave out.
namespace xrt_core {
class device {
 public:
  void register_axlf(const axlf* xclbin);
};
namespace query {
enum class key_type;
}
namespace swemu {
std::shared_ptr<xrt_core::device> get_userpf_device(void* handle, unsigned index);
}
}  // namespace xrt_core

// Asked whether the card has a copy engine, and whether it lacks DMA. No handle means no.
namespace xclcpuemhal2 {
struct CpuemShim {
  static CpuemShim* handleCheck(void* handle);
};
CpuemShim* CpuemShim::handleCheck(void* /*handle*/) { return nullptr; }
}  // namespace xclcpuemhal2

namespace {

using sluice::fpga::Board;
using sluice::fpga::MemoryHabits;

// The two sides are apart, so that a missing sync shows.
struct Buffer {
  std::byte* host;
  std::unique_ptr<std::byte[]> card;
  xclBOProperties properties;
};

struct Card {
  std::mutex mutex;
  std::shared_ptr<xrt_core::device> device;
  std::unique_ptr<Board> board;
  std::map<xclBufferHandle, Buffer> buffers;
  xclBufferHandle buffers_ever = 0;
  std::deque<ert_start_kernel_cmd*> commands;
};

struct Locked {
  explicit Locked(xclDeviceHandle handle) : card(*static_cast<Card*>(handle)), lock(card.mutex) {}
  Card* operator->() const { return &card; }

  Card& card;
  std::lock_guard<std::mutex> lock;
};

std::optional<MemoryHabits> habits_of(std::string_view platform) {
  if (platform == "simulated") return MemoryHabits{};
  if (platform == "stalling") return MemoryHabits{.stall_percent = 40};
  if (platform == "hanging") return MemoryHabits{.silent = true};
  if (platform == "misreading") return MemoryHabits{.failing_read = 2};
  if (platform == "miswriting") return MemoryHabits{.failing_write = 1};
  return std::nullopt;
}

// Gives the first command some cycles, and says whether it has ended.
bool work(Card& card) {
  constexpr size_t kControlWords = 4;
  if (card.commands.empty()) return false;
  ert_start_kernel_cmd& command = *card.commands.front();
  if (command.state == ERT_CMD_STATE_QUEUED) {
    const uint32_t* registers = &command.cu_mask + 1;
    card.board->start(std::span(registers, command.count - 1).subspan(kControlWords));
    command.state = ERT_CMD_STATE_RUNNING;
  }
  if (!card.board->advance(16)) return false;
  command.state = ERT_CMD_STATE_COMPLETED;
  card.commands.pop_front();
  return true;
}

}  // namespace

unsigned xclProbe() { return 1; }

// Cards are never freed: XRT remembers devices by their addresses.
xclDeviceHandle xclOpen(unsigned index, const char* /*log*/, xclVerbosityLevel /*level*/) {
  if (index != 0) throw std::runtime_error("no such card");
  auto* card = new Card;
  card->device = xrt_core::swemu::get_userpf_device(card, index);
  return card;
}

void xclClose(xclDeviceHandle /*handle*/) {}

int xclGetDeviceInfo2(xclDeviceHandle /*handle*/, xclDeviceInfo2* info) {
  *info = {};
  return 0;
}

int xclLoadXclBin(xclDeviceHandle handle, const axlf* xclbin) {
  const auto habits = habits_of(reinterpret_cast<const char*>(xclbin->m_header.m_platformVBNV));
  if (!habits) return -EOPNOTSUPP;
  const Locked card(handle);
  card->board = std::make_unique<Board>(*habits);
  card->device->register_axlf(xclbin);
  return 0;
}

int xclOpenContext(xclDeviceHandle /*handle*/, const xuid_t /*xclbin*/, unsigned /*kernel*/,
                   bool shared) {
  return shared ? 0 : -EBUSY;
}

int xclCloseContext(xclDeviceHandle /*handle*/, const xuid_t /*xclbin*/, unsigned /*kernel*/) {
  return 0;
}

xclBufferHandle xclAllocUserPtrBO(xclDeviceHandle handle, void* host, size_t size, unsigned flags) {
  const Locked card(handle);
  const xclBufferHandle name = ++card->buffers_ever;
  Buffer& buffer = card->buffers[name];
  buffer.host = static_cast<std::byte*>(host);
  buffer.card = std::make_unique_for_overwrite<std::byte[]>(size);
  const uint64_t address = card->board->memory().attach({buffer.card.get(), size});
  buffer.properties = {name, flags, size, address, 0};
  return name;
}

// XRT asks for these only to hold commands, which the board does not read.
xclBufferHandle xclAllocBO(xclDeviceHandle handle, size_t size, int /*unused*/, unsigned flags) {
  const xclBufferHandle name = xclAllocUserPtrBO(handle, nullptr, size, flags);
  const Locked card(handle);
  Buffer& buffer = card->buffers.at(name);
  buffer.host = buffer.card.get();
  std::memset(buffer.host, 0, size);
  return name;
}

void xclFreeBO(xclDeviceHandle handle, xclBufferHandle name) {
  const Locked card(handle);
  card->board->memory().detach(card->buffers.at(name).properties.paddr);
  card->buffers.erase(name);
}

void* xclMapBO(xclDeviceHandle handle, xclBufferHandle name, bool /*write*/) {
  return Locked(handle)->buffers.at(name).host;
}

int xclUnmapBO(xclDeviceHandle /*handle*/, xclBufferHandle /*name*/, void* /*address*/) {
  return 0;
}

int xclGetBOProperties(xclDeviceHandle handle, xclBufferHandle name, xclBOProperties* properties) {
  *properties = Locked(handle)->buffers.at(name).properties;
  return 0;
}

int xclSyncBO(xclDeviceHandle handle, xclBufferHandle name, xclBOSyncDirection direction,
              size_t size, size_t offset) {
  const Locked card(handle);
  const Buffer& buffer = card->buffers.at(name);
  if (offset + size > buffer.properties.size) return -EINVAL;
  std::byte* from = &buffer.host[offset];
  std::byte* to = &buffer.card[offset];
  if (direction == XCL_BO_SYNC_BO_FROM_DEVICE) std::swap(from, to);
  std::memcpy(to, from, size);
  return 0;
}

int xclExecBuf(xclDeviceHandle handle, xclBufferHandle name) {
  const Locked card(handle);
  auto* command = reinterpret_cast<ert_start_kernel_cmd*>(card->buffers.at(name).host);
  if (command->opcode != ERT_START_CU) return -EINVAL;
  command->state = ERT_CMD_STATE_QUEUED;
  card->commands.push_back(command);
  return 0;
}

// The board's clock runs only while somebody waits.
int xclExecWait(xclDeviceHandle handle, int milliseconds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(milliseconds);
  do {
    if (work(Locked(handle).card)) return 1;
  } while (std::chrono::steady_clock::now() < deadline);
  return 0;
}
