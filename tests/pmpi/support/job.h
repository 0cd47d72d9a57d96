// What every MPI test uses. All ranks run each test, so a test must not return early on one rank:
// use EXPECT, not ASSERT.
#pragma once

#include <gtest/gtest.h>
#include <mpi.h>

#include <string_view>

#include "tests/pmpi/support/fields.h"
#include "tests/pmpi/support/report.h"

namespace sluice::test {

inline constexpr int kKiB = 1 << 10;
inline constexpr int kMiB = 1 << 20;

// Messages from this size on are eligible in every run.
inline constexpr size_t kEligibleBytes = 16 * kKiB;

// Fills receive buffers, so that bytes which must not be written can be told.
inline constexpr std::byte kUntouched{0xA5};

// The N of --name=N on the command line.
int option(std::string_view name, int otherwise);

int rank(MPI_Comm comm = MPI_COMM_WORLD);
int ranks(MPI_Comm comm = MPI_COMM_WORLD);

MPI_Datatype type_of(Kind kind);
int count_in(const MPI_Status& status, MPI_Datatype type);
int class_of(int error);

// This process's resident memory, and its highest since forget_peak().
int64_t resident_bytes();
int64_t peak_resident_bytes();
void forget_peak();

// Values to send, or room for them.
struct Array {
  static Array of(Kind kind, uint64_t seed, int count) {
    return {kind, count, field(kind, seed, count)};
  }
  static Array room(Kind kind, int count) {
    return {kind, count, Data(count * width_of(kind), kUntouched)};
  }

  [[nodiscard]] void* data() { return bytes.data(); }
  [[nodiscard]] MPI_Datatype type() const { return type_of(kind); }

  // Whether it begins with `length` values of the field of `seed`, and is untouched after them.
  [[nodiscard]] testing::AssertionResult holds(uint64_t seed, int length) const;
  [[nodiscard]] testing::AssertionResult holds(uint64_t seed) const { return holds(seed, count); }

  Kind kind;
  int count;
  Data bytes;
};

}  // namespace sluice::test
