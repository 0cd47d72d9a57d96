// Runs a parser on its seeds, which it must accept, and on all that fuzzing has found.
//   fuzz_replay PARSER [FOLDER]      with a folder, the seeds are written there instead
#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "tests/fuzz/targets.h"

namespace sluice::fuzz {
namespace {

void write_seeds(const Parser& parser, const std::string& folder) {
  size_t number = 0;
  for (const Buffer& seed : parser.seeds()) {
    std::ofstream(fmt::format("{}/seed-{}", folder, ++number), std::ios::binary)
        .write(reinterpret_cast<const char*>(seed.data()), std::ssize(seed));
  }
}

void replay(const Parser& parser) {
  for (const Buffer& seed : parser.seeds()) parser.run(seed);
  for (const auto& entry : std::filesystem::directory_iterator(SLUICE_TESTS_FOLDER "/fuzz/found")) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(fmt::format("{}.", parser.name))) continue;
    fmt::print(stderr, "{}\n", name);
    require(accepts(parser, read_file(entry.path())) != name.ends_with(".refused"),
            "an input is refused if its name says so, and only then");
  }
}

}  // namespace
}  // namespace sluice::fuzz

int main(int count, char** words) try {
  using namespace sluice::fuzz;
  const Parser& parser = find_parser(count > 1 ? words[1] : "");
  count > 2 ? write_seeds(parser, words[2]) : replay(parser);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
