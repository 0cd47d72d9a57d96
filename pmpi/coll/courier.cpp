#include "pmpi/coll/courier.h"

#include "pmpi/p2p/progress.h"

namespace sluice::pmpi {
namespace {

using report::Skip;

std::optional<Skip> why_stored(const Mode& mode, bool within_host = false) {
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

template <class Writer>
Parcel pack_chunk(Call& call, Writer& writer, Bytes values, std::optional<Skip> stored) {
  const size_t bytes = writer.next_chunk_bytes();
  auto parcel = std::make_shared<Buffer>(frame_capacity(bytes));
  if (stored) {
    writer.store(values, parcel->from(0));
    report::count_skipped(*stored, bytes);
    return parcel;
  }
  writer.encode(values, parcel->from(0));
  call.compressed = true;
  if (writer.next_chunk_bytes() == 0) {
    report::count_coded(call.family, writer.totals(), writer.totals().frame_bytes);
  }
  return parcel;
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

Packer::Packer(Call& call, UserBuffer data, const Mode& mode)
    : call_(call),
      data_(std::move(data)),
      stored_(why_stored(mode)),
      encoder_(data_.frames(coding_for(call, data_, stored_ ? Mode{.off = true} : mode))) {}

Parcel Packer::next() {
  const size_t bytes = encoder_.next_chunk_bytes();
  const Buffer scratch(bytes);
  return pack_chunk(call_, encoder_, encoder_.fetch(scratch.first(bytes)), stored_);
}

SumPacker::SumPacker(Call& call, const UserBuffer& like, const Mode& mode, bool within_host)
    : call_(call),
      stored_(why_stored(mode, within_host)),
      encoder_(coding_for(call, like, stored_ ? Mode{.off = true} : mode), like.size()) {}

Parcel SumPacker::next(const UserBuffer& sum) {
  const Buffer scratch(sum.size());
  return pack_chunk(call_, encoder_, sum.view(0, scratch.first(sum.size())), stored_);
}

}  // namespace sluice::pmpi
