#include "fpga/sim/board.h"

#include <Vsluice_kernel.h>

#include <array>

#include "config/error.h"

namespace sluice::fpga {
namespace {

constexpr uint32_t kControl = 0x00, kGlobalEnable = 0x04, kEnable = 0x08, kPending = 0x0c;
constexpr uint32_t kFirstArgument = 0x10;
constexpr uint32_t kStart = 1, kDone = 2, kIdle = 4;
constexpr int kResetCycles = 16;
constexpr int kRegisterCycles = 16;

}  // namespace

Board::Board(const MemoryHabits& habits)
    : context_(std::make_unique<VerilatedContext>()), memory_(habits) {
  context_->threads(1);
  context_->fatalOnError(false);
  // Whatever the reset leaves alone starts out as noise, the same each time.
  context_->randReset(2);
  context_->randSeed(1);
  kernel_ = std::make_unique<Vsluice_kernel>(context_.get());
  Vsluice_kernel& top = *kernel_;
  top.s_axi_control_awvalid = top.s_axi_control_wvalid = top.s_axi_control_arvalid = 0;
  top.m_axi_source_arready = top.m_axi_source_rvalid = 0;
  top.m_axi_target_awready = top.m_axi_target_wready = top.m_axi_target_bvalid = 0;
  top.s_axi_control_bready = top.s_axi_control_rready = 1;
  top.s_axi_control_wstrb = 0xf;
  top.ap_rst_n = 0;
  context_->assertOn(false);
  for (int i = 0; i < kResetCycles; ++i) edge();
  context_->assertOn(true);
  top.ap_rst_n = 1;
  edge();
  write(kGlobalEnable, 1);
  write(kEnable, 1);
}

Board::~Board() { Verilated::threadContextp(context_.get()); }

void Board::start(std::span<const uint32_t> arguments) {
  Verilated::threadContextp(context_.get());
  if (read(kControl) != kIdle) throw Error(Cause::device, "the kernel is not idle");
  for (uint32_t i = 0; i < arguments.size(); ++i) write(kFirstArgument + 4 * i, arguments[i]);
  write(kControl, kStart);
}

void Board::start(uint64_t source, uint64_t target, const Arguments& with) {
  const auto low = [](uint64_t address) { return static_cast<uint32_t>(address); };
  start(std::array{low(source), low(source >> 32), low(target), low(target >> 32),
                   with.source_beats, with.target_beats, with.jobs, with.decode, with.tag});
}

bool Board::advance(uint64_t cycles) {
  Verilated::threadContextp(context_.get());
  for (; !kernel_->__SYM__interrupt; --cycles) {
    if (cycles == 0) return false;
    tick();
  }
  write(kPending, 1);
  if ((read(kControl) & kDone) == 0) throw Error(Cause::device, "the kernel interrupted too early");
  return true;
}

void Board::edge() {
  kernel_->ap_clk = 0;
  kernel_->eval();
  kernel_->ap_clk = 1;
  kernel_->eval();
}

void Board::tick() {
  memory_.serve(*kernel_);
  edge();
  if (context_->gotError()) throw Error(Cause::device, "an assertion of the RTL does not hold");
}

// Goes on to the first edge at which the signal is high.
void Board::await(const uint8_t& signal) {
  for (int waited = 0; !signal; ++waited) {
    if (waited == kRegisterCycles) throw Error(Cause::device, "a register does not answer");
    tick();
  }
  tick();
}

void Board::write(uint32_t address, uint32_t value) {
  kernel_->s_axi_control_awaddr = address;
  kernel_->s_axi_control_wdata = value;
  kernel_->s_axi_control_awvalid = kernel_->s_axi_control_wvalid = 1;
  await(kernel_->s_axi_control_awready);
  kernel_->s_axi_control_awvalid = 0;
  await(kernel_->s_axi_control_wready);
  kernel_->s_axi_control_wvalid = 0;
  await(kernel_->s_axi_control_bvalid);
}

uint32_t Board::read(uint32_t address) {
  kernel_->s_axi_control_araddr = address;
  kernel_->s_axi_control_arvalid = 1;
  await(kernel_->s_axi_control_arready);
  kernel_->s_axi_control_arvalid = 0;
  await(kernel_->s_axi_control_rvalid);
  return kernel_->s_axi_control_rdata;
}

}  // namespace sluice::fpga
