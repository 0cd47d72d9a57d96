// Compares the dictionary with codebooks built for the data, in size and in time.
// Usage: huffman-books FILE f32|f64 RELATIVE_BOUND
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "engine/header.h"
#include "engine/huffman/book_building.h"
#include "engine/huffman/layout.h"
#include "engine/huffman/list_reader.h"
#include "engine/huffman/lists.h"
#include "engine/pipeline.h"

namespace sluice::huffman {
namespace {

struct List {
  Histogram sample{};
  Histogram whole{};
  Counts counts{};
};

std::vector<List> lists_of(Bytes frame) {
  const Header header = parse_header(frame);
  if (header.stored) return {};
  const Bytes payload = frame.subspan(kFrameHeaderBytes);
  const Layout layout = read_layout(header.pack.mapping, header.raw_bytes,
                                    payload.first(header.frame_bytes - kFrameHeaderBytes));
  DecodeTable carried;
  fill_decode_table(layout.carried, carried);
  std::vector<List> lists;
  for (const auto [book, first, bytes, count] : layout.lists) {
    if (book == kPlainBook) continue;
    std::array<uint32_t, kTile> numbers;
    const CodedList coded{book == kCarriedBook ? &carried : &dictionary_decode_table(book), first,
                          first + bytes, count, numbers.data()};
    require(read_lists(payload.data(), {&coded, 1}, {}), "list");
    List& list = lists.emplace_back();
    for (size_t i = 0; i < count; ++i) {
      const uint32_t symbol = symbol_of(numbers[i]);
      ++list.whole[symbol];
      ++list.counts[symbol];
      if (i % sample_stride(count) == 0) ++list.sample[symbol];
    }
  }
  return lists;
}

// A few lists at a time, so that their histograms are in the cache, as they are in an encoder.
template <class Work>
double nanoseconds_each(std::span<const List> lists, Work work) {
  constexpr size_t kTogether = 32;
  std::chrono::duration<double, std::nano> total{};
  for (size_t first = 0; first < lists.size(); first += kTogether) {
    auto least = decltype(total)::max();
    for (int round = 0; round < 5; ++round) {
      const auto start = std::chrono::steady_clock::now();
      for (const List& list : lists.subspan(first, std::min(kTogether, lists.size() - first))) {
        const auto result = work(list);
        asm volatile("" : : "r"(&result) : "memory");
      }
      least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
    }
    total += least;
  }
  return total.count() / static_cast<double>(lists.size());
}

void compare(Bytes values, Coding coding) {
  extend_range(coding.range, values, coding.type, coding.fill);
  Encoder encoder(coding, values.size());
  std::vector<std::byte> frame(frame_capacity(kChunkBytes) + kListReach);
  std::vector<List> all;
  size_t named = 0;
  size_t by_frame = 0;
  size_t by_list = 0;
  for (; !values.empty(); values = values.subspan(std::min(kChunkBytes, values.size()))) {
    encoder.encode(values.first(encoder.next_chunk_bytes()), frame);
    const std::vector<List> lists = lists_of(frame);
    Counts counts{};
    for (const List& list : lists) {
      std::ranges::transform(counts, list.counts, counts.begin(), std::plus{});
    }
    const EncodeTable built = encode_table(build_lengths(counts));
    for (const List& list : lists) {
      named += choose_from_dictionary(list.sample).table->cost(list.whole);
      by_frame += built.cost(list.whole);
      by_list += encode_table(build_lengths(list.counts)).cost(list.whole);
      all.push_back(list);
    }
  }
  const auto choose = [](const List& list) { return choose_from_dictionary(list.sample); };
  const auto build = [](const List& list) { return encode_table(build_lengths(list.counts)); };
  std::cout << R"({"dictionary_bits": )" << named << R"(, "built_by_frame_bits": )" << by_frame
            << R"(, "built_by_list_bits": )" << by_list << R"(, "choose_ns": )"
            << nanoseconds_each(all, choose) << R"(, "build_ns": )" << nanoseconds_each(all, build)
            << "}\n";
}

}  // namespace
}  // namespace sluice::huffman

int main(int count, char** words) try {
  using namespace sluice;
  if (count != 4) throw std::invalid_argument("give a file, its type and a relative bound");
  std::vector<char> values(std::filesystem::file_size(words[1]));
  std::ifstream(words[1], std::ios::binary).read(values.data(), std::ssize(values));
  huffman::compare(std::as_bytes(std::span(values)), {.type = parse_choice<Type>(words[2]),
                                                      .mode = {.rel = std::stod(words[3])},
                                                      .codec = Codec::huffman});
  return 0;
} catch (const std::exception& error) {
  std::cerr << "huffman-books: " << error.what() << '\n';
  return 1;
}
