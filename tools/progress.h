#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace sluice::tools {

// A line on stderr for work that takes a while, if stderr is a terminal. It is erased at the end.
class Progress {
 public:
  Progress(std::string_view activity, uint64_t total_bytes);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void reach(uint64_t bytes);

 private:
  std::string_view activity_;
  uint64_t total_bytes_;
  bool on_terminal_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point last_;
};

}  // namespace sluice::tools
