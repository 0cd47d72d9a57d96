#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <string>

#include "tests/fuzz/targets.h"

namespace sluice::fuzz {

// A file with a path, for parsers that open their own.
class MemoryFile {
 public:
  explicit MemoryFile(Bytes content) : file_(memfd_create("input", 0)) {
    require(write(file_, content.data(), content.size()) == std::ssize(content),
            "a file in memory can be written");
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(file_); }

  [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(file_); }

 private:
  int file_;
};

}  // namespace sluice::fuzz
