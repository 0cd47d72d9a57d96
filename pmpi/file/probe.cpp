#include "pmpi/file/probe.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <cstring>
#include <filesystem>

#include "config/error.h"
#include "io/reader.h"

namespace sluice::pmpi::file {

std::string path_of(const char* name) {
  std::error_code ignored;
  const char* colon = std::strchr(name, ':');
  const bool prefixed = colon != nullptr && !std::filesystem::exists(name, ignored);
  return std::filesystem::absolute(prefixed ? colon + 1 : name, ignored);
}

Content content_of(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return Content::unreachable;
  std::unique_ptr<io::Storage> storage;
  try {
    storage = io::open_file(path, io::Access::read);
  } catch (const Error&) {
    return Content::unreachable;
  }
  if (storage->size() == 0) return Content::empty;
  return io::is_compressed(*storage) ? Content::compressed : Content::plain;
}

bool on_nfs(const std::string& path) {
  struct statfs status {};
  return ::statfs(path.c_str(), &status) == 0 && status.f_type == NFS_SUPER_MAGIC;
}

}  // namespace sluice::pmpi::file
