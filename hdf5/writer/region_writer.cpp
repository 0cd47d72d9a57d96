#include "hdf5/writer/region_writer.h"

#include "hdf5/chunk.h"

namespace sluice::hdf5 {
namespace {

constexpr size_t kBatchBytes = size_t{256} << 10;

// Lets coding run ahead through fields that are slow to write, so that the storage has work during
// those that are slow to code.
constexpr size_t kBacklogBytes = size_t{64} << 20;

}  // namespace

RegionWriter::RegionWriter(io::Storage& storage, const Region& region)
    : region_(region), queue_(storage, kBacklogBytes) {}

void RegionWriter::add(uint64_t index, const LocalField& field) {
  stream_.resize(std::max(stream_.size(), chunk_capacity(field.chunk_bytes())));
  for (size_t chunk = 0; chunk < field.chunks(); ++chunk) {
    const size_t bytes = encode_chunk(field.coding(), field.values_of(chunk, values_), stream_);
    const Bytes stream(stream_.data(), bytes);
    chunks_.push_back({index, field.number_of(chunk), region_.start + region_.used, bytes});
    if (bytes > region_.room - region_.used) {
      waiting_.push_back({chunks_.size() - 1, {stream.begin(), stream.end()}});
      continue;
    }
    batch_.insert(batch_.end(), stream.begin(), stream.end());
    region_.used += bytes;
    if (batch_.size() >= kBatchBytes) send_batch();
  }
}

void RegionWriter::send_batch() {
  queue_.push(region_.start + region_.used - batch_.size(), batch_);
}

std::vector<uint64_t> RegionWriter::overflow_sizes() const {
  std::vector<uint64_t> sizes;
  sizes.reserve(waiting_.size());
  for (const Waiting& waiting : waiting_) sizes.push_back(waiting.stream.size());
  return sizes;
}

void RegionWriter::finish(std::span<const uint64_t> addresses) {
  for (size_t i = 0; i < waiting_.size(); ++i) {
    chunks_[waiting_[i].chunk].address = addresses[i];
    queue_.push(addresses[i], waiting_[i].stream);
  }
  queue_.drain();
}

}  // namespace sluice::hdf5
