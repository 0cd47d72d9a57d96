#include "osu-bench/harness/round.h"

#include <algorithm>

namespace osu {

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int world_size() {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  return ranks;
}

int count_pairs(const Options& options) { return options.pairs.value_or(world_size() / 2); }

MPI_Datatype datatype_of(Type type) {
  if (type == Type::f32) return MPI_FLOAT;
  if (type == Type::f64) return MPI_DOUBLE;
  return type == Type::int32 ? MPI_INT : MPI_CHAR;
}

Round::Round(const Options& chosen, const Field& field, size_t part_bytes, size_t parts)
    : options(chosen),
      rank(world_rank()),
      ranks(world_size()),
      bytes(part_bytes),
      count(static_cast<int>(bytes / width_of(options.type))),
      type(datatype_of(options.type)),
      counts(parts, count),
      displacements(parts),
      byte_displacements(parts),
      types(parts, type),
      requests(parts, MPI_REQUEST_NULL),
      field_(field),
      inbox_(bytes * parts) {
  for (size_t part = 0; part < parts; ++part) {
    displacements[part] = static_cast<int>(part) * count;
    byte_displacements[part] = static_cast<int>(part * bytes);
  }
  if (!options.uses_gpu(rank)) return;
  gpu_field_.emplace(field.bytes());
  gpu_inbox_.emplace(inbox_);
}

int Round::partner() const {
  const int pairs = options.pairs.value_or(ranks / 2);
  if (rank >= 2 * pairs) return MPI_PROC_NULL;
  return rank < pairs ? rank + pairs : rank - pairs;
}

void Round::start(size_t number) {
  number_ = number;
  outbox_ = field_.window(number, rank);
  if (gpu_field_) outbox_ = gpu_field_->data() + (outbox_ - field_.bytes().data());
}

// All ones is a NaN, so a value that never arrives passes no tolerance.
void Round::clear_inbox() {
  std::fill(inbox_.begin(), inbox_.end(), std::byte{0xff});
  if (gpu_inbox_) gpu_inbox_->fill_from(inbox_);
}

const std::byte* Round::received(int part) {
  std::byte* host = inbox_.data() + part * bytes;
  if (gpu_inbox_) gpu_inbox_->copy_to({host, bytes}, part * bytes);
  return host;
}

void Round::expect(int part, int sender, int senders_part) {
  const std::byte* sent = field_.window(number_, sender) + senders_part * bytes;
  error_ = std::max(error_, largest_error(received(part), sent, bytes, options.type));
}

void Round::expect_sum(int senders_part) {
  std::vector<const std::byte*> terms(ranks);
  for (int sender = 0; sender < ranks; ++sender) {
    terms[sender] = field_.window(number_, sender) + senders_part * bytes;
  }
  error_ = std::max(error_, largest_sum_error(received(0), terms, bytes, options.type));
}

}  // namespace osu
