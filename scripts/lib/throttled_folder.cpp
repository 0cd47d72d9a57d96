// The file system behind scripts/throttle, which starts it in a mount namespace of its own:
// throttled_folder BYTES_PER_SECOND COMMAND [ARGS]
#define FUSE_USE_VERSION 31
#include <dirent.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

// Moves the bytes of one request after another.
class Device {
 public:
  explicit Device(double bytes_per_second) : rate_(bytes_per_second) {}

  // Runs a read or write, and returns when the bytes that it moved would have passed.
  template <class Transfer>
  int pace(Transfer transfer) {
    const Clock::time_point arrival = Clock::now();
    const ssize_t bytes = transfer();
    if (bytes < 0) return -errno;
    std::this_thread::sleep_until(book(arrival, static_cast<double>(bytes)));
    return static_cast<int>(bytes);
  }

 private:
  // A request that comes this soon after the last follows it without a gap. Were the way through
  // the kernel added to each, a stream would miss the rate.
  static constexpr std::chrono::microseconds kTransit{1500};

  Clock::time_point book(Clock::time_point arrival, double bytes) {
    const std::chrono::duration<double> time(bytes / rate_);
    const std::scoped_lock lock(mutex_);
    if (arrival > free_at_ + kTransit) free_at_ = arrival;
    free_at_ += std::chrono::ceil<Clock::duration>(time);
    return free_at_;
  }

  double rate_;
  std::mutex mutex_;
  Clock::time_point free_at_;
};

Device& device() { return *static_cast<Device*>(fuse_get_context()->private_data); }
int status(int result) { return result < 0 ? -errno : 0; }
int descriptor(const fuse_file_info* file) { return static_cast<int>(file->fh); }

// The server's working folder is the store.
std::string stored(const char* path) { return std::string(".") + path; }

int open_file(const char* path, mode_t mode, fuse_file_info* file) {
  const int opened = open(stored(path).c_str(), file->flags & ~O_DIRECT, mode);
  file->fh = static_cast<uint64_t>(opened);
  file->direct_io = 1;
  return status(opened);
}

int list_folder(const char* path, void* list, fuse_fill_dir_t add, off_t, fuse_file_info*,
                fuse_readdir_flags) {
  DIR* folder = opendir(stored(path).c_str());
  if (folder == nullptr) return -errno;
  while (const dirent* entry = readdir(folder)) add(list, entry->d_name, nullptr, 0, {});
  return status(closedir(folder));
}

// Locks are left to the kernel, and a sync has nothing to wait for.
fuse_operations operations() {
  using File = fuse_file_info*;
  using Path = const char*;
  fuse_operations all{};
  all.getattr = [](Path p, struct stat* to, File) { return status(lstat(stored(p).c_str(), to)); };
  all.statfs = [](Path, struct statvfs* to) { return status(statvfs(".", to)); };
  all.mkdir = [](Path p, mode_t mode) { return status(mkdir(stored(p).c_str(), mode)); };
  all.rmdir = [](Path p) { return status(rmdir(stored(p).c_str())); };
  all.unlink = [](Path p) { return status(unlink(stored(p).c_str())); };
  all.chmod = [](Path p, mode_t mode, File) { return status(chmod(stored(p).c_str(), mode)); };
  all.truncate = [](Path p, off_t size, File) { return status(truncate(stored(p).c_str(), size)); };
  all.rename = [](Path from, Path to, unsigned flags) {
    return status(renameat2(AT_FDCWD, stored(from).c_str(), AT_FDCWD, stored(to).c_str(), flags));
  };
  all.utimens = [](Path p, const timespec* times, File) {
    return status(utimensat(AT_FDCWD, stored(p).c_str(), times, 0));
  };
  all.readdir = list_folder;
  all.create = open_file;
  all.open = [](Path p, File file) { return open_file(p, 0, file); };
  all.release = [](Path, File file) { return status(close(descriptor(file))); };
  all.fallocate = [](Path, int mode, off_t at, off_t bytes, File file) {
    return status(fallocate(descriptor(file), mode, at, bytes));
  };
  all.read = [](Path, char* to, size_t bytes, off_t at, File file) {
    return device().pace([&] { return pread(descriptor(file), to, bytes, at); });
  };
  all.write = [](Path, const char* from, size_t bytes, off_t at, File file) {
    return device().pace([&] { return pwrite(descriptor(file), from, bytes, at); });
  };
  return all;
}

void require(bool done, const char* action) {
  if (!done) throw std::system_error(errno, std::generic_category(), action);
}

// Mounts a store in memory on `folder`, and over it the throttled view of that store.
void serve(const std::string& folder, Device& device) {
  require(mount("throttle", folder.c_str(), "tmpfs", 0, "mode=700") == 0, "cannot mount a tmpfs");
  require(chdir(folder.c_str()) == 0, "cannot enter the store");
  std::string name = "throttle";
  char* arguments[] = {name.data()};
  fuse_args options = FUSE_ARGS_INIT(1, arguments);
  const fuse_operations all = operations();
  fuse* server = fuse_new(&options, &all, sizeof all, &device);
  require(server != nullptr && fuse_mount(server, folder.c_str()) == 0, "cannot mount with FUSE");
  std::thread([server] {
    // A disk does not wait for a core. Only root may ask for that; workers inherit both settings.
    setpriority(PRIO_PROCESS, gettid(), -20);
    prctl(PR_SET_TIMERSLACK, 1);
    fuse_loop_mt(server, 0);
  }).detach();
}

std::string with_folder(std::string word, const std::string& folder) {
  for (size_t at = 0; (at = word.find("{}", at)) != std::string::npos; at += folder.size()) {
    word.replace(at, 2, folder);
  }
  return word;
}

// Passes signals on to the command, and returns its exit status as a shell would.
int run(char** command, const std::string& folder, Device& device) {
  std::vector<std::string> words;
  for (; *command != nullptr; ++command) words.push_back(with_folder(*command, folder));
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  setenv("THROTTLED", folder.c_str(), 1);

  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&awaited, signal);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  const std::filesystem::path start = std::filesystem::current_path();
  serve(folder, device);

  const pid_t child = fork();
  require(child >= 0, "cannot start the command");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    if (chdir(start.c_str()) == 0) execvp(arguments[0], arguments.data());
    perror(arguments[0]);
    _exit(127);
  }
  int result = 0;
  while (waitpid(child, &result, WNOHANG) == 0) {
    const int signal = sigwaitinfo(&awaited, nullptr);
    if (signal > 0 && signal != SIGCHLD) kill(child, signal);
  }
  return WIFEXITED(result) ? WEXITSTATUS(result) : 128 + WTERMSIG(result);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  Device device(std::strtod(argv[1], nullptr));
  std::string folder;
  int result = 1;
  try {
    std::string name = absolute(std::filesystem::temp_directory_path()) / "throttle.XXXXXX";
    require(mkdtemp(name.data()) != nullptr, "cannot make a folder");
    folder = name;
    result = run(argv + 2, folder, device);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "throttle: %s\n", error.what());
  }
  while (umount2(folder.c_str(), MNT_DETACH) == 0) continue;
  rmdir(folder.c_str());
  _exit(result);  // the server's threads still use the device
}
