#include "hdf5/writer/draft.h"

#include <fmt/format.h>

#include <random>

namespace sluice::hdf5 {

namespace fs = std::filesystem;

Draft::Removal::~Removal() {
  std::error_code ignored;
  if (!path.empty()) fs::remove(path, ignored);
}

Draft::Draft(io::Group& group, const std::string& path) {
  std::string hidden;
  group.together([&] {
    if (group.leads()) hidden = create(path);
  });
  group.broadcast_vector(hidden);
  group.together([&] {
    if (!group.leads()) storage_ = io::open_file(hidden, io::Access::update);
  });
}

std::string Draft::create(const std::string& path) {
  const fs::file_status old = fs::status(path);  // throws on a loop of links
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    throw Error(Cause::bad_input, fmt::format("cannot write {}: it is not a regular file", path));
  }
  if (fs::exists(old)) io::open_file(path, io::Access::update);  // respects a write protection
  target_ = fs::absolute(path);
  while (fs::is_symlink(target_)) target_ = target_.parent_path() / fs::read_symlink(target_);

  std::random_device dice;
  const fs::path hidden =
      target_.parent_path() /
      fmt::format(".{:.200}.partial-{:08x}{:08x}", target_.filename().string(), dice(), dice());
  storage_ = io::open_file(hidden, io::Access::create);
  unfinished_.path = hidden;
  std::error_code ignored;  // some file systems have no permissions
  if (fs::exists(old)) fs::permissions(hidden, old.permissions(), ignored);
  return hidden;
}

void Draft::publish() {
  storage_->sync();
  fs::rename(unfinished_.path, target_);
  unfinished_.path.clear();
}

}  // namespace sluice::hdf5
