#include "tools/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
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

int64_t faults_that_waited() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_majflt;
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

// mincore() would say yes of any file that we may not write.
bool MappedFile::is_in_memory() const {
  constexpr size_t kLooks = 16;
  const auto before = faults_that_waited();
  for (size_t look = 0; look < kLooks && faults_that_waited() == before; ++look) {
    const volatile std::byte& touched =
        bytes_[bytes_.size() / kLooks * look + bytes_.size() / kLooks / 2];
    [[maybe_unused]] const std::byte value = touched;
  }
  return faults_that_waited() == before;
}

void MappedFile::expect_scattered_reads() const {
  madvise(bytes_.data(), bytes_.size(), MADV_RANDOM);
}

void MappedFile::read_ahead(Bytes part) const {
  // The kernel cuts longer requests short.
  constexpr size_t kStepBytes = size_t{128} << 10;
  const size_t page = sysconf(_SC_PAGESIZE);
  const size_t offset = part.data() - bytes_.data();
  const size_t end = offset + part.size();
  for (size_t at = offset / page * page; at < end; at += kStepBytes) {
    madvise(bytes_.data() + at, std::min(kStepBytes, end - at), MADV_WILLNEED);
  }
}

}  // namespace sluice::tools
