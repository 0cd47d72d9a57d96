#include "tools/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

namespace sluice::tools {

Progress::Progress(std::string_view activity, uint64_t total_bytes)
    : activity_(activity),
      total_bytes_(total_bytes),
      on_terminal_(isatty(STDERR_FILENO) == 1 && total_bytes > 0),
      last_(std::chrono::steady_clock::now()) {}

Progress::~Progress() {
  if (shown_) std::fputs("\r\033[K", stderr);
}

void Progress::reach(uint64_t bytes) {
  if (!on_terminal_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_ < std::chrono::milliseconds(200)) return;
  last_ = now;
  shown_ = true;
  const auto total = static_cast<double>(total_bytes_);
  fmt::print(stderr, "\r{} {:3.0f}% of {:.0f} MiB", activity_,
             100 * static_cast<double>(bytes) / total, total / 0x1p20);
}

}  // namespace sluice::tools
