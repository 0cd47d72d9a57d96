#include "osu-bench/harness/file_steps.h"

#include <stdexcept>
#include <string>

namespace osu {
namespace {

int next_rank(const Round& round) { return (round.rank + 1) % round.ranks; }

// Unlike other MPI calls, those on files return their errors.
void require(int code, const char* action, const Round& round) {
  if (code == MPI_SUCCESS) return;
  char cause[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(code, cause, &length);
  throw std::runtime_error(std::string("cannot ") + action + " " + round.options.file + ": " +
                           cause);
}

MPI_Offset offset_of(int rank, const Round& round) {
  return rank * static_cast<MPI_Offset>(round.bytes);
}

int write_part(MPI_File file, const Round& round) {
  using enum WriteCall;
  const WriteCall call = round.options.write_call;
  const MPI_Offset offset = offset_of(round.rank, round);
  if (call == write_at || call == write_at_all) {
    const auto function = call == write_at ? MPI_File_write_at : MPI_File_write_at_all;
    return function(file, offset, round.outbox(), round.count, round.type, MPI_STATUS_IGNORE);
  }
  require(MPI_File_seek(file, offset, MPI_SEEK_SET), "seek in", round);
  const auto function = call == write ? MPI_File_write : MPI_File_write_all;
  return function(file, round.outbox(), round.count, round.type, MPI_STATUS_IGNORE);
}

}  // namespace

void write_file(Round& round) {
  // Exclusive, so that a mistyped name destroys nothing.
  constexpr int kMode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY;
  MPI_File file;
  require(MPI_File_open(MPI_COMM_WORLD, round.options.file.c_str(), kMode, MPI_INFO_NULL, &file),
          "create", round);
  require(write_part(file, round), "write", round);
  require(MPI_File_sync(file), "sync", round);
  require(MPI_File_close(&file), "close", round);
}

void read_next_ranks_part(Round& round) {
  MPI_File file;
  require(MPI_File_open(MPI_COMM_WORLD, round.options.file.c_str(), MPI_MODE_RDONLY, MPI_INFO_NULL,
                        &file),
          "open", round);
  require(MPI_File_read_at_all(file, offset_of(next_rank(round), round), round.inbox(), round.count,
                               round.type, MPI_STATUS_IGNORE),
          "read", round);
  require(MPI_File_close(&file), "close", round);
}

void expect_next_ranks_part(Round& round) { round.expect(0, next_rank(round)); }

void delete_file(Round& round, bool last) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (round.rank != 0 || (last && round.options.keep_file)) return;
  require(MPI_File_delete(round.options.file.c_str(), MPI_INFO_NULL), "delete", round);
}

}  // namespace osu
