// write_patchwork PLAIN COMPRESSED [LAST OFFSET]: the same writes into both, with mixed types and
// bounds, an overwrite, a hole and values at odd offsets, as a job may leave them.
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "io/writer.h"

int main(int argc, char** argv) {
  using namespace sluice;
  if (argc != 3 && argc != 4) return 2;
  const auto plain = io::open_file(argv[1], io::Access::create);
  const auto compressed = io::open_file(argv[2], io::Access::create);
  io::Writer writer(*compressed);
  const auto write = [&](uint64_t offset, const auto& values, const Coding& coding) {
    plain->write(offset, std::as_bytes(std::span(values)));
    writer.write(offset, std::as_bytes(std::span(values)), coding);
  };
  std::vector<double> wave(200000);
  for (size_t i = 0; i < wave.size(); ++i) wave[i] = 100 * std::sin(0.001 * static_cast<double>(i));
  write(0, std::vector<char>(3, 'h'), {});
  write(3, wave, {.type = Type::f64, .mode = {.abs = 0.25}});
  write(8003, std::vector<float>(wave.begin(), wave.begin() + 5000),
        {.type = Type::f32, .mode = {.abs = 0.001}});
  write(argc == 4 ? std::stoull(argv[3]) : 2000000, std::vector<char>(5, 't'), {});
  writer.commit();
  return 0;
}
