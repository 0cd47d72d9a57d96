// Compares forecasts with the real frames, for slabs of an array. Prints a line of JSON for each.
//
//   write-forecasts FILE TYPE CODEC MODE SLABS LENGTH...
#include <fmt/format.h>

#include <chrono>
#include <filesystem>
#include <fstream>

#include "io/write_planner.h"

namespace sluice::io {
namespace {

template <class Work>
double seconds_for(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void compare(const Coding& coding, Bytes values) {
  Encoder encoder(coding, values.size());
  std::vector<std::byte> frame(frame_capacity(kChunkBytes));
  Forecast part = forecast(coding, values);  // so that neither timing pays for cold caches
  const double forecasting = seconds_for([&] { part = forecast(coding, values); });
  const double seconds = seconds_for([&] {
    for (Bytes rest = values; !rest.empty(); rest = values.subspan(encoder.totals().raw_bytes)) {
      encoder.encode(rest.first(encoder.next_chunk_bytes()), frame);
    }
  });
  fmt::print(R"({{"raw": {}, "real": {}, "forecast": {}, "room": {}, "seconds": {}, )"
             R"("forecast_seconds": {}, "forecasting": {}}})"
             "\n",
             values.size(), encoder.totals().frame_bytes, part.bytes, room_for(part), seconds,
             part.code_seconds, forecasting);
}

}  // namespace
}  // namespace sluice::io

int main(int count, char** words) try {
  using namespace sluice;
  if (count < 7) throw std::invalid_argument("give a file, type, codec, mode, slabs and a shape");
  std::vector<char> file(std::filesystem::file_size(words[1]));
  std::ifstream(words[1], std::ios::binary).read(file.data(), std::ssize(file));
  const Bytes values = std::as_bytes(std::span(file));
  Coding coding{.type = parse_choice<Type>(words[2]),
                .mode = parse_mode(words[4]),
                .codec = parse_choice<Codec>(words[3])};
  extend_range(coding.range, values, coding.type, coding.fill);
  for (int i = 6; i < count; ++i) coding.shape.push_back(std::stoull(words[i]));
  const size_t layers = coding.shape[0];
  const size_t slabs = std::stoull(words[5]);
  for (size_t slab = 0; slab < slabs; ++slab) {
    const size_t first = slab * layers / slabs;
    coding.shape[0] = (slab + 1) * layers / slabs - first;
    const size_t layer = values.size() / layers;
    io::compare(coding, values.subspan(first * layer, coding.shape[0] * layer));
  }
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "write-forecasts: {}\n", error.what());
  return 1;
}
