// Tests say what the report must show. It is read once, after MPI_Finalize.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sluice::test {

// Adds to the least that the report's raw bytes of `family` may be. The ranks' claims add up, so
// only one of them claims each message. Thread-safe.
void expect_compressed(std::string_view family, uint64_t raw_bytes);

// The same for the bytes that went plain for `reason`.
void expect_skipped(std::string_view reason, uint64_t bytes);

// The same for the raw bytes that `device` coded.
void expect_coded_on(std::string_view device, uint64_t raw_bytes);

// This rank's claims, as lines of text.
std::string claims();

// Empty if the report at `path` bears out all `claims`, and shows that something shrank
// and went over the transport that SLUICE_TRANSPORT names.
std::string faults_of_report(const std::string& path, const std::string& claims);

}  // namespace sluice::test
