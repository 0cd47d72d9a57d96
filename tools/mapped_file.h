#pragma once

#include <string>

#include "engine/frame.h"

namespace sluice::tools {

// A file as memory, of which only the pages that are touched are read. Changes stay in this
// process. If the file shrinks or cannot be read, the command ends with a message.
class MappedFile {
 public:
  MappedFile(const std::string& path, size_t bytes, bool writable);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] MutableBytes bytes() const { return bytes_; }

  // By a few of its pages.
  [[nodiscard]] bool is_in_memory() const;

  // From now on, a page that is touched does not bring its neighbours from the storage.
  void expect_scattered_reads() const;

  // Asks the storage for a part of bytes(), and does not wait.
  void read_ahead(Bytes part) const;

 private:
  MutableBytes bytes_;
};

}  // namespace sluice::tools
