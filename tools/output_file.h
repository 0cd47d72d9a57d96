#pragma once

#include <filesystem>
#include <string>

#include "engine/frame.h"

namespace sluice::tools {

// A file that appears whole or not at all. It is written under a hidden name beside its place,
// which an error or a signal removes. There is one at a time.
class OutputFile {
 public:
  // Whether the name is "-", a pipe or a device. Those get their bytes directly.
  static bool is_stream(const std::string& name);

  // Refuses to replace `input`.
  OutputFile(std::string name, const std::string& input);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] const std::string& hidden_path() const { return hidden_; }
  void append(Bytes bytes);
  void append_zeros(uint64_t bytes);  // in a file, as a hole
  void commit();

 private:
  void create_hidden_file();
  void check(bool succeeded) const;

  std::string name_;
  std::filesystem::path target_;  // behind any links
  std::string hidden_;
  int descriptor_ = -1;
};

}  // namespace sluice::tools
