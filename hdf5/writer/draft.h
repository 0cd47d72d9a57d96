#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "io/group.h"
#include "io/storage.h"

namespace sluice::hdf5 {

// A file that all ranks write under a hidden name, and that takes its own only when it is whole.
class Draft {
 public:
  Draft(io::Group& group, const std::string& path);  // collective

  io::Storage& storage() { return *storage_; }

  // For the leader, once every rank has synced.
  void publish();

 private:
  struct Removal {
    std::filesystem::path path;
    ~Removal();
  };

  std::string create(const std::string& path);

  std::filesystem::path target_;  // behind any links
  Removal unfinished_;            // only the leader has a path here
  std::unique_ptr<io::Storage> storage_;
};

}  // namespace sluice::hdf5
