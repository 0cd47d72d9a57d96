#include "tools/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

namespace sluice::tools {
namespace {

void end_after_lost_page(int /*signal*/) {
  constexpr std::string_view kMessage = "sluice: the input became shorter, or cannot be read\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(1);
}

}  // namespace

MappedFile::MappedFile(const std::string& path, size_t bytes, bool writable) {
  if (bytes == 0) return;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int protection = PROT_READ | (writable ? PROT_WRITE : 0);
  void* start = file < 0 ? MAP_FAILED : mmap(nullptr, bytes, protection, MAP_PRIVATE, file, 0);
  const int cause = errno;
  if (file >= 0) close(file);
  if (start == MAP_FAILED) {
    throw std::system_error(cause, std::generic_category(), "cannot map " + path);
  }
  bytes_ = {static_cast<std::byte*>(start), bytes};
  std::signal(SIGBUS, end_after_lost_page);
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

void MappedFile::expect_scattered_reads() const {
  madvise(bytes_.data(), bytes_.size(), MADV_RANDOM);
}

}  // namespace sluice::tools
