// The fast paths of huffman, at the edges where they must hand over to the plain ones.
#include <gtest/gtest.h>

#include <cmath>

#include "engine/huffman/free_grid.h"
#include "engine/huffman/list_reader.h"
#include "engine/huffman/lists.h"
#include "engine/targets.h"
#include "tests/engine/fields.h"

namespace sluice::test {
namespace {

using huffman::kTile;

// Mostly of one size, with a few of any.
std::vector<uint32_t> random_numbers(Random& random) {
  std::vector<uint32_t> numbers(random() % 2 == 0 ? kTile : 1 + random() % kTile);
  const uint64_t usual = random() % 18;
  const uint64_t rarity = 2U << random() % 10;
  for (uint32_t& number : numbers) {
    const uint64_t bits = random() % rarity == 0 ? random() % 33 : usual;
    number = static_cast<uint32_t>(1 + random() % (uint64_t{1} << bits));
  }
  return numbers;
}

Buffer list_of(const std::vector<uint32_t>& numbers) {
  huffman::BookKeeper books;
  Buffer list(huffman::kListHeadBytes + huffman::kListReach);
  list.resize(huffman::write_list(numbers, true, books, list.data()) - list.data());
  return list;
}

TEST(HuffmanLoops, ListsOfNumbersOfAnySizeComeBackOnEveryTarget) {
  Random random(11);
  std::vector<std::vector<uint32_t>> written;
  std::vector<std::vector<uint32_t>> read;
  std::vector<huffman::CodedList> lists;
  Buffer code;
  while (written.size() < 400) {
    const auto numbers = random_numbers(random);
    force_cpu_target("scalar");
    const Buffer list = list_of(numbers);
    force_cpu_target(cpu_targets().front());
    ASSERT_EQ(list_of(numbers), list);
    const auto book = static_cast<uint8_t>(list[0]);
    if (book == huffman::kPlainBook) continue;
    written.push_back(numbers);
    lists.push_back({&huffman::dictionary_decode_table(book), code.size() + huffman::kListHeadBytes,
                     code.size() + list.size(), numbers.size(),
                     read.emplace_back(numbers.size()).data()});
    code.insert(code.end(), list.begin(), list.end());
  }
  code.resize(code.size() + huffman::kListReach);
  ASSERT_TRUE(huffman::read_lists(code.data(), lists, {}));
  EXPECT_EQ(read, written);
}

// Values halfway between two steps, where the arithmetic's own rounding decides.
template <class Real>
void expect_guess_changes_nothing(Random& random, size_t& ordinary) {
  const pack::Plan plan{
      {sizeof(Real) == 4 ? pack::Mapping::grid32 : pack::Mapping::grid64, {}, -4}};
  const double bound = 0.04 + static_cast<double>(random() % 1000) * 2e-5;
  const double steps = std::ldexp(1, static_cast<int>(random() % (sizeof(Real) == 4 ? 18 : 32)));
  std::vector<Real> values(kTile, Real(0.01));
  const huffman::FreeGrid grid = huffman::free_grids(plan, bound, bytes_of(values)).at(0);
  for (Real& value : values) {
    value = static_cast<Real>((steps - 0.5 - static_cast<double>(random() % 500)) * grid.step);
  }
  constexpr Real kTiny = std::numeric_limits<Real>::denorm_min();
  const std::array<Real, 8> odd{-0.0, kTiny, -kTiny, NAN, -INFINITY, -999, 3, 0};
  if (random() % 2 == 0) values[random() % kTile] = odd[random() % odd.size()];

  std::array<std::array<uint32_t, kTile>, 2> words;
  std::array<huffman::Mask, 2> escapes{huffman::Mask{}, huffman::Mask{1}};
  for (size_t guess = 0; guess < 2; ++guess) {
    huffman::quantise(plan, grid, bytes_of(values).data(), words[guess].data(), escapes[guess]);
  }
  ASSERT_EQ(escapes[0], escapes[1]);
  ASSERT_EQ(words[0], words[1]);
  ordinary += escapes[0] == huffman::Mask{} ? 1 : 0;
}

TEST(HuffmanLoops, TheQuickWayToQuantiseAgreesWithTheCheckOfEachValue) {
  Random random(12);
  size_t ordinary = 0;
  for (int round = 0; round < 1000; ++round) {
    expect_guess_changes_nothing<float>(random, ordinary);
    expect_guess_changes_nothing<double>(random, ordinary);
  }
  EXPECT_GT(ordinary, 500);
  EXPECT_LT(ordinary, 1500);
}

}  // namespace
}  // namespace sluice::test
