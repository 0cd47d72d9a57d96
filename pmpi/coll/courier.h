// Carries the frames of one blocking collective between the ranks of its team. Its calls wait, so
// an algorithm reads as straight code; the transport works ahead meanwhile. Needs the Turn.
#pragma once

#include <map>
#include <optional>

#include "pmpi/coll/call.h"
#include "pmpi/report.h"
#include "transports/parcels.h"

namespace sluice::pmpi {

inline uint64_t chunks_in(uint64_t bytes) { return (bytes + kChunkBytes - 1) / kChunkBytes; }

inline UserBuffer chunk_of(const UserBuffer& data, uint64_t index) {
  const uint64_t offset = index * kChunkBytes;
  return data.slice(offset, std::min<uint64_t>(kChunkBytes, data.size() - offset));
}

class Courier {
 public:
  explicit Courier(Call& call) : call_(call) {}

  void send(int rank, const Parcel& parcel);
  void expect(int rank, uint64_t parcels);
  Parcel receive(int rank);

  // Decodes a parcel that must fill `chunk` exactly. Its values are there after settle().
  void unpack(const Parcel& parcel, const UserBuffer& chunk);
  void settle() { reader_.flush(); }

  // Settles, and waits until all has left. Returns an error that is not yet raised.
  int finish();

 private:
  Call& call_;
  std::map<int, ParcelSender> senders_;
  std::map<int, ParcelReceiver> receivers_;
  FrameReader reader_{settings().device};
  int error_ = MPI_SUCCESS;
};

// Codes a part, a chunk to a parcel, and counts it in the report.
class Packer {
 public:
  // Under the mode `off` and while paused, the frames are merely stored.
  Packer(Call& call, UserBuffer data, const Mode& mode);
  Packer(const Packer&) = delete;
  Packer& operator=(const Packer&) = delete;

  Parcel next();

 private:
  Call& call_;
  UserBuffer data_;
  std::optional<report::Skip> stored_;
  FrameWriter encoder_;
};

// The same for sums, whose chunks come into being one by one. They have the type and the whole size
// of `like`. Within a host too, they are merely stored.
class SumPacker {
 public:
  SumPacker(Call& call, const UserBuffer& like, const Mode& mode, bool within_host = false);

  Parcel next(const UserBuffer& sum);

 private:
  Call& call_;
  std::optional<report::Skip> stored_;
  Encoder encoder_;
};

}  // namespace sluice::pmpi
