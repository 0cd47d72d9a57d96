#include "pmpi/coll/courier.h"

#include "pmpi/p2p/progress.h"

namespace sluice::pmpi {
namespace {

using report::Skip;

std::optional<Skip> why_stored(const Mode& mode, bool within_host) {
  if (mode.off) return Skip::mode_off;
  if (job.paused) return Skip::paused;
  if (within_host) return Skip::same_host;
  return std::nullopt;
}

// Partial sums add without error only on a grid whose step is a power of two.
Coding coding_for(const Call& call, const UserBuffer& data, const Mode& mode) {
  Coding coding = data.coding(mode, settings());
  coding.codec = call.codec;
  coding.binary_step = call.family == Family::reduce;
  return coding;
}

}  // namespace

void Courier::send(int rank, const Parcel& parcel) {
  const Team& team = *call_.team;
  ParcelSender& sender = senders_
                             .try_emplace(rank, *job.transport, team.member(rank).job_rank,
                                          team.member(team.rank()).lane)
                             .first->second;
  sender.post(parcel, read_frame_header(parcel->from(0)).frame_bytes);
  progress::until([&] { return sender.pending() < kParcelWindow; });
}

void Courier::expect(int rank, uint64_t parcels) {
  const Team::Member from = call_.team->member(rank);
  receivers_.try_emplace(rank, *job.transport, from.job_rank, from.lane)
      .first->second.expect(parcels);
}

Parcel Courier::receive(int rank) {
  ParcelReceiver& receiver = receivers_.at(rank);
  Parcel parcel;
  progress::until([&] { return (parcel = receiver.poll()) != nullptr; });
  return parcel;
}

void Courier::unpack(const Parcel& parcel, const UserBuffer& chunk) {
  const FrameInfo info = chunk.decode(0, parcel->from(0));
  if (info.raw_bytes != chunk.size()) error_ = MPI_ERR_TRUNCATE;
  call_.compressed = call_.compressed || !info.stored;
}

int Courier::finish() {
  for (auto& entry : senders_) progress::until([&] { return entry.second.pending() == 0; });
  return error_;
}

Packer::Packer(Call& call, UserBuffer data, const Mode& mode, bool within_host)
    : call_(call),
      data_(std::move(data)),
      stored_(why_stored(mode, within_host)),
      encoder_(coding_for(call, data_, stored_ ? Mode{} : mode), data_.size()) {
  encoder_.look_ahead([&](uint64_t at, MutableBytes scratch) { return data_.view(at, scratch); });
}

Parcel Packer::next() {
  const UserBuffer chunk = chunk_of(data_, index_++);
  const Buffer scratch(chunk.size());
  const Bytes values = chunk.view(0, scratch.first(chunk.size()));
  auto parcel = std::make_shared<Buffer>(frame_capacity(chunk.size()));
  if (stored_) {
    encoder_.store(values, parcel->from(0));
    report::count_skipped(*stored_, chunk.size());
    return parcel;
  }
  encoder_.encode(values, parcel->from(0));
  call_.compressed = true;
  if (encoder_.next_chunk_bytes() == 0) {
    report::count_coded(call_.family, encoder_.totals(), encoder_.totals().frame_bytes);
  }
  return parcel;
}

}  // namespace sluice::pmpi
