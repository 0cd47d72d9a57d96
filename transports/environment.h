#pragma once

#include <unistd.h>

#include <cstdlib>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

// While it lives, the environment also has those of `defaults` that the user has not set. Network
// libraries take some settings in no other way. Afterwards it is as it was, whatever they have set.
class DefaultEnvironment {
 public:
  // Each is a literal "NAME=value".
  DefaultEnvironment(std::initializer_list<const char*> defaults)
      : DefaultEnvironment(std::vector(defaults)) {}
  explicit DefaultEnvironment(const std::vector<const char*>& defaults) {
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
      before_.push_back(*entry);
    }
    std::vector<char*> entries = before_;
    for (const std::string_view entry : defaults) {
      const std::string name(entry.substr(0, entry.find('=')));
      if (std::getenv(name.c_str()) == nullptr) entries.push_back(const_cast<char*>(entry.data()));
    }
    publish(std::move(entries));
  }
  ~DefaultEnvironment() { publish(std::move(before_)); }
  DefaultEnvironment(const DefaultEnvironment&) = delete;
  DefaultEnvironment& operator=(const DefaultEnvironment&) = delete;

 private:
  // Unlike setenv(), this frees no list that one of MPI's threads may be reading.
  static void publish(std::vector<char*> entries) {
    static auto& lists = *new std::vector<std::vector<char*>>;
    entries.push_back(nullptr);
    environ = lists.emplace_back(std::move(entries)).data();
  }

  std::vector<char*> before_;
};

}  // namespace sluice
