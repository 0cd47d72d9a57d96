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
  coding.mode.off = mode.off;  // even for bytes
  coding.codec = codec_for(call.family, call.codec);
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
  const FrameInfo info = chunk.decode(reader_, 0, parcel->from(0));
  if (info.raw_bytes != chunk.size()) error_ = MPI_ERR_TRUNCATE;
  call_.compressed = call_.compressed || !info.stored;
}

int Courier::finish() {
  settle();
  for (auto& entry : senders_) progress::until([&] { return entry.second.pending() == 0; });
  return error_;
}

Packer::Packer(Call& call, UserBuffer data, const Mode& mode, bool within_host)
    : call_(call),
      data_(std::move(data)),
      stored_(why_stored(mode, within_host)),
      encoder_(data_.frames(coding_for(call, data_, stored_ ? Mode{.off = true} : mode))) {}

Parcel Packer::next() {
  const size_t bytes = encoder_.next_chunk_bytes();
  const Buffer scratch(bytes);
  const Bytes values = encoder_.fetch(scratch.first(bytes));
  auto parcel = std::make_shared<Buffer>(frame_capacity(bytes));
  if (stored_) {
    encoder_.store(values, parcel->from(0));
    report::count_skipped(*stored_, bytes);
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
