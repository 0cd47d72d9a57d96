#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "config/error.h"
#include "io/storage.h"

namespace sluice::io {
namespace {

constexpr size_t kLargeWriteBytes = size_t{256} << 10;
constexpr off_t kFirstLockByte = off_t{1} << 62;  // far from any range that a program locks

[[noreturn]] void fail(std::string_view action, const std::string& path) {
  const int code = errno;
  const bool full = code == ENOSPC || code == EDQUOT || code == EFBIG;
  throw Error(full ? Cause::no_space : Cause::io,
              fmt::format("cannot {} {}: {}", action, path, std::generic_category().message(code)));
}

class PosixStorage final : public Storage {
 public:
  PosixStorage(std::string path, int flags)
      : path_(std::move(path)), file_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
    if (file_ < 0) fail("open", path_);
  }
  ~PosixStorage() override { ::close(file_); }

  [[nodiscard]] const std::string& name() const override { return path_; }

  [[nodiscard]] uint64_t size() const override {
    struct stat status {};
    if (::fstat(file_, &status) != 0) fail("examine", path_);
    return static_cast<uint64_t>(status.st_size);
  }

  size_t read(uint64_t position, MutableBytes out) const override {
    size_t done = 0;
    while (done < out.size()) {
      const ssize_t got =
          ::pread(file_, out.data() + done, out.size() - done, static_cast<off_t>(position + done));
      if (got == 0) break;
      if (got < 0 && errno != EINTR) fail("read", path_);
      if (got > 0) done += static_cast<size_t>(got);
    }
    return done;
  }

  void write(uint64_t position, Bytes bytes) override {
    for (size_t done = 0; done < bytes.size();) {
      const ssize_t put = ::pwrite(file_, bytes.data() + done, bytes.size() - done,
                                   static_cast<off_t>(position + done));
      if (put < 0 && errno != EINTR) fail("write", path_);
      if (put > 0) done += static_cast<size_t>(put);
    }
    // Starts the disk now, so that it works while we code. sync() reports what goes wrong.
    if (bytes.size() >= kLargeWriteBytes) {
      ::sync_file_range(file_, static_cast<off_t>(position), static_cast<off_t>(bytes.size()),
                        SYNC_FILE_RANGE_WRITE);
    }
  }

  void truncate(uint64_t size) override {
    if (::ftruncate(file_, static_cast<off_t>(size)) != 0) fail("resize", path_);
  }

  void sync() override {
    if (::fdatasync(file_) != 0 && errno != EINVAL) fail("sync", path_);
  }

  [[nodiscard]] uint64_t next_data(uint64_t position) const override {
    const off_t found = ::lseek(file_, static_cast<off_t>(position), SEEK_DATA);
    if (found >= 0) return static_cast<uint64_t>(found);
    return errno == ENXIO ? std::max(position, size()) : position;
  }

  Lock lock(uint32_t number, bool wait) override {
    // A file that is only read can hold only a shared lock; locked_elsewhere() still sees it.
    const bool read_only = (::fcntl(file_, F_GETFL) & O_ACCMODE) == O_RDONLY;
    struct flock range = lock_range(number, read_only ? F_RDLCK : F_WRLCK);
    while (::fcntl(file_, wait ? F_OFD_SETLKW : F_OFD_SETLK, &range) != 0) {
      if (errno == EAGAIN || errno == EACCES) return Lock::busy;
      if (errno != EINTR) return Lock::unsupported;
    }
    return Lock::taken;
  }

  void unlock(uint32_t number) noexcept override {
    struct flock range = lock_range(number, F_UNLCK);
    ::fcntl(file_, F_OFD_SETLK, &range);
  }

  [[nodiscard]] bool locked_elsewhere(uint32_t number) const override {
    struct flock range = lock_range(number, F_WRLCK);
    return ::fcntl(file_, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
  }

 private:
  static struct flock lock_range(uint32_t number, short type) {
    struct flock range {};
    range.l_type = type;
    range.l_whence = SEEK_SET;
    range.l_start = kFirstLockByte + number;
    range.l_len = 1;
    return range;
  }

  std::string path_;
  int file_;
};

}  // namespace

std::unique_ptr<Storage> open_file(const std::string& path, Access access) {
  const int for_writing = access == Access::create ? O_RDWR | O_CREAT : O_RDWR;
  return std::make_unique<PosixStorage>(path, access == Access::read ? O_RDONLY : for_writing);
}

}  // namespace sluice::io
