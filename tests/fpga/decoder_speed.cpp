// Prints the bytes that the simulated RTL decoder gives in a cycle, for files named *.f32 or *.f64.
#include <fstream>
#include <iostream>

#include "engine/header.h"
#include "tests/engine/messages.h"
#include "tests/fpga/decoder_bench.h"

namespace sluice::test {
namespace {

constexpr size_t kSampledFrames = 8;

// Returns false if the RTL and the CPU differ.
bool measure(const Coding& coding, Bytes message) {
  const Buffer coded = encode(coding, message).frames;
  const size_t stride = divide_up(message.size(), kSampledFrames * kChunkBytes);
  DecoderBench bench;
  size_t bytes = 0;
  size_t cycles = 0;
  size_t refused = 0;
  Bytes rest = coded;
  for (size_t index = 0; !rest.empty(); ++index) {
    const Buffer frame(rest.data(), rest.data() + read_frame_header(rest).frame_bytes);
    rest = rest.subspan(frame.size());
    if (index % stride != 0) continue;
    const size_t before = bench.cycles();
    const DecoderBench::Result result = bench.run({frame}, {})[0];
    if (result.refused) {
      ++refused;
      continue;
    }
    if (result.chunk != decode(frame)) return false;
    bytes += result.chunk.size();
    cycles += bench.cycles() - before;
  }
  std::cout << "  rel:" << coding.mode.rel << ": "
            << static_cast<double>(bytes) / static_cast<double>(std::max<size_t>(cycles, 1))
            << " bytes a cycle, " << refused << " frames left to the CPU\n";
  return true;
}

int run(std::span<char*> paths) {
  for (const std::string path : paths) {
    std::ifstream file(path, std::ios::binary);
    const Buffer message = bytes_of(std::vector<char>(std::istreambuf_iterator<char>(file), {}));
    if (message.empty()) throw std::runtime_error("cannot read " + path);
    std::cout << path << '\n';
    const Type type = path.ends_with("f64") ? Type::f64 : Type::f32;
    for (const double rel : {1e-4, 0.0}) {
      if (!measure({.type = type, .mode = {.rel = rel}, .codec = Codec::pack}, message)) {
        throw std::runtime_error("the RTL and the CPU differ");
      }
    }
  }
  return 0;
}

}  // namespace
}  // namespace sluice::test

int main(int argc, char** argv) try {
  return sluice::test::run(std::span(argv, argc).subspan(1));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
