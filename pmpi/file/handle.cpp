#include "pmpi/file/handle.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>
#include <map>
#include <shared_mutex>
#include <vector>

#include "pmpi/file/probe.h"

namespace sluice::pmpi::file {
namespace {

struct Entry {
  uint64_t number;  // in the order of opening, which all ranks of a file share
  std::shared_ptr<Handle> handle;
};

struct Registry {
  std::shared_mutex mutex;
  std::map<MPI_File, Entry> entries;
  uint64_t opened = 0;
};

std::atomic<size_t> open_files = 0;

// Never destroyed: programs close files in their own exit handlers.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

std::vector<std::pair<MPI_File, Entry>> in_order_of_opening() {
  const std::shared_lock lock(registry().mutex);
  std::vector<std::pair<MPI_File, Entry>> files(registry().entries.begin(),
                                                registry().entries.end());
  std::ranges::sort(files, {}, [](const auto& file) { return file.second.number; });
  return files;
}

// Plain MPI keeps what was written to a file that is never closed, and programs lean on that. The
// files stay open, as a later callback may still use and close them.
int commit_open_files(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*extra*/) {
  for (const auto& [file, entry] : in_order_of_opening()) {
    Handle& handle = *entry.handle;
    if (!handle.compressed || handle.compressed->is_guest()) continue;
    perform(file, handle, true, [&] { handle.compressed->sync(); });
  }
  return MPI_SUCCESS;
}

void commit_at_finalize() {
  int initialized = 0;
  PMPI_Initialized(&initialized);
  if (initialized == 0) return;  // a program of sessions has no MPI_COMM_SELF
  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, commit_open_files, &key, nullptr);
  PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  PMPI_Comm_free_keyval(&key);
}

std::string communicator_name(MPI_Comm comm) {
  std::array<char, MPI_MAX_OBJECT_NAME + 1> name{};
  int length = 0;
  PMPI_Comm_get_name(comm, name.data(), &length);
  return name.data();
}

}  // namespace

Handle::Handle(MPI_Comm comm, const char* given_name, int mode)
    : group(comm),
      names{given_name, communicator_name(comm)},
      path(path_of(given_name)),
      amode(mode) {}

void remember(MPI_File file, std::shared_ptr<Handle> handle) {
  const std::unique_lock lock(registry().mutex);
  if (registry().opened == 0) commit_at_finalize();
  registry().entries[file] = {registry().opened++, std::move(handle)};
  open_files = registry().entries.size();
}

void forget(MPI_File file) {
  const std::unique_lock lock(registry().mutex);
  registry().entries.erase(file);
  open_files = registry().entries.size();
}

std::shared_ptr<Handle> find(MPI_File file) {
  if (open_files == 0) return nullptr;
  const std::shared_lock lock(registry().mutex);
  const auto entry = registry().entries.find(file);
  return entry == registry().entries.end() ? nullptr : entry->second.handle;
}

bool join_host(Handle& guest) {
  for (const auto& file : in_order_of_opening()) {
    Handle& host = *file.second.handle;
    std::error_code ignored;
    if (!std::filesystem::equivalent(host.path, guest.path, ignored)) continue;
    const std::lock_guard lock(*host.mutex);
    if (!host.compressed || !host.compressed->admits_guests()) continue;
    guest.compressed =
        std::make_unique<CompressedFile>(guest.group, guest.names, *host.compressed, guest.amode);
    guest.mutex = host.mutex;
    return true;
  }
  return false;
}

std::unique_lock<std::mutex> enter(Handle& handle, bool collective) {
  // A late rank may be waiting for another of our threads, which must get at the file meanwhile.
  // All ranks take part, since they need not have the same level of thread support.
  if (collective) handle.group.barrier();
  return std::unique_lock(*handle.mutex);
}

}  // namespace sluice::pmpi::file
