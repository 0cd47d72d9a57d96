#include "tools/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>
#include <vector>

#include "config/error.h"
#include "tools/result.h"

namespace sluice::tools {
namespace {

namespace fs = std::filesystem;

constexpr std::array kEndingSignals{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                    SIGALRM, SIGXCPU, SIGUSR1, SIGUSR2};

std::atomic<const char*> unfinished_path{nullptr};

void remove_unfinished_and_end(int number) {
  if (const char* path = unfinished_path) unlink(path);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void catch_ending_signals() {
  for (const int number : kEndingSignals) {
    // A signal that nohup or a shell has us ignore stays ignored.
    if (std::signal(number, remove_unfinished_and_end) == SIG_IGN) std::signal(number, SIG_IGN);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size then fails the write, like a full disk
}

// The file that a name leads to, whether or not it exists yet.
fs::path follow_links(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

fs::perms permissions_for(const fs::path& target) {
  if (fs::exists(target)) return fs::status(target).permissions() & fs::perms::all;
  const mode_t mask = umask(0);
  umask(mask);
  return static_cast<fs::perms>(0666 & ~mask);
}

}  // namespace

bool OutputFile::is_stream(const std::string& name) {
  std::error_code ignored;
  return name == "-" || fs::is_other(name, ignored);
}

OutputFile::OutputFile(std::string name, const std::string& input) : name_(std::move(name)) {
  std::error_code ignored;
  if (name_.empty()) throw UsageError("the name of the output is empty");
  if (fs::equivalent(name_, input, ignored)) {
    throw UsageError(fmt::format("{} is the input; give the output another name", name_));
  }
  if (fs::is_directory(name_, ignored)) {
    throw Error(Cause::io, fmt::format("cannot write {}: it is a folder", name_));
  }
  if (is_stream(name_)) {
    descriptor_ = name_ == "-" ? dup(STDOUT_FILENO) : open(name_.c_str(), O_WRONLY);
    check(descriptor_ >= 0);
  } else {
    create_hidden_file();
  }
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (unfinished_path != nullptr) unlink(hidden_.c_str());
  unfinished_path = nullptr;
}

void OutputFile::create_hidden_file() {
  // This also finds a loop of links, before we follow them.
  check(access(name_.c_str(), W_OK) == 0 || errno == ENOENT);
  target_ = follow_links(name_);
  constexpr size_t kLongestStem = 200;
  const std::string stem = target_.filename().string().substr(0, kLongestStem);
  hidden_ = target_.parent_path() / fmt::format(".{}.partial-XXXXXX", stem);
  catch_ending_signals();
  unfinished_path = hidden_.c_str();  // before the file exists, so that no signal comes between
  descriptor_ = mkstemp(hidden_.data());
  if (descriptor_ < 0) unfinished_path = nullptr;
  check(descriptor_ >= 0);
}

void OutputFile::check(bool succeeded) const {
  if (succeeded) return;
  throw Error(errno == ENOSPC || errno == EDQUOT ? Cause::no_space : Cause::io,
              fmt::format("cannot write {}: {}", name_, std::strerror(errno)));
}

void OutputFile::append(Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    check(written >= 0 || errno == EINTR);
    if (written > 0) bytes = bytes.subspan(written);
  }
}

void OutputFile::append_zeros(uint64_t bytes) {
  if (bytes == 0) return;
  if (!hidden_.empty()) {
    const off_t end = lseek(descriptor_, 0, SEEK_CUR) + static_cast<off_t>(bytes);
    check(ftruncate(descriptor_, end) == 0 && lseek(descriptor_, end, SEEK_SET) == end);
    return;
  }
  const std::vector<std::byte> zeros(size_t{64} << 10);
  for (uint64_t done = 0; done < bytes; done += zeros.size()) {
    append(Bytes(zeros).first(std::min<uint64_t>(zeros.size(), bytes - done)));
  }
}

void OutputFile::commit() {
  if (hidden_.empty()) return;
  std::error_code ignored;  // some file systems have no permissions
  fs::permissions(hidden_, permissions_for(target_), ignored);
  check(fsync(descriptor_) == 0);
  check(close(std::exchange(descriptor_, -1)) == 0);
  check(std::rename(hidden_.c_str(), target_.c_str()) == 0);
  unfinished_path = nullptr;
}

}  // namespace sluice::tools
