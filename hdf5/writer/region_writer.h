#pragma once

#include <vector>

#include "hdf5/writer/local_field.h"
#include "hdf5/writer/space.h"
#include "hdf5/writer/structures.h"
#include "io/write_queue.h"

namespace sluice::hdf5 {

// Codes one rank's chunks into its region while earlier ones are being written. Those that do not
// fit wait in memory for an address.
class RegionWriter {
 public:
  RegionWriter(io::Storage& storage, const Region& region);

  void add(uint64_t index, const LocalField& field);
  void send_batch();

  [[nodiscard]] const Region& region() const { return region_; }
  [[nodiscard]] std::vector<uint64_t> overflow_sizes() const;

  // Takes an address for each of overflow_sizes(). Returns when all is written.
  void finish(std::span<const uint64_t> addresses);

  [[nodiscard]] std::span<const StoredChunk> chunks() const { return chunks_; }

 private:
  struct Waiting {
    size_t chunk;
    io::Buffer stream;
  };

  Region region_;
  io::WriteQueue queue_;
  io::Buffer batch_;  // ends where the used part of the region does
  io::Buffer values_;
  io::Buffer stream_;
  std::vector<StoredChunk> chunks_;
  std::vector<Waiting> waiting_;
};

}  // namespace sluice::hdf5
