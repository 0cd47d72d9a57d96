#include "tools/python.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "config/error.h"
#include "tools/build_facts.h"

namespace sluice::tools {
namespace {

std::filesystem::path python_starter() {
  const auto programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  for (const char* libraries : {"../lib", kInstalledLibraries}) {
    const auto starter = programs / libraries / "sluice/python/start.py";
    if (std::filesystem::exists(starter)) return starter.lexically_normal();
  }
  throw Error(Cause::unsupported,
              fmt::format("Sluice's Python package is not installed beside {}", programs.string()));
}

}  // namespace

void hand_to_python(const Words& arguments) {
  // The package sets this when it is Python that started us.
  const char* caller = std::getenv("_SLUICE_PYTHON");
  Words words{caller == nullptr ? "python3" : caller, python_starter()};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  std::fflush(stdout);
  execvp(pointers[0], pointers.data());
  throw std::system_error(errno, std::generic_category(),
                          fmt::format("this command needs Python, and cannot run {}", words[0]));
}

}  // namespace sluice::tools
