// What we keep beside an MPI_File. The native handle stays the program's, and still answers for the
// error handler, group, mode and hints.
#pragma once

#include <mpi.h>

#include <memory>
#include <mutex>
#include <string>

#include "pmpi/file/comm_group.h"
#include "pmpi/file/compressed_file.h"
#include "pmpi/file/errors.h"
#include "pmpi/job.h"
#include "pmpi/report.h"

namespace sluice::pmpi::file {

// A file that is compressed, or that SLUICE_FILES selects and that may become so when it is
// emptied.
struct Handle {
  Handle(MPI_Comm comm, const char* given_name, int mode);

  CommGroup group;
  Names names;
  std::string path;
  int amode;
  std::shared_ptr<std::mutex> mutex = std::make_shared<std::mutex>();  // a guest has its host's
  std::unique_ptr<CompressedFile> compressed;  // changes only in collective calls
  report::Skip why_plain = report::Skip::file_has_plain_content;
};

void remember(MPI_File file, std::shared_ptr<Handle> handle);
void forget(MPI_File file);

// Null for any other file, at the cost of one load while there is none of ours.
std::shared_ptr<Handle> find(MPI_File file);

// Makes a handle of one rank the guest of one that has the same file open, if any admits it.
bool join_host(Handle& guest);

inline std::shared_ptr<Handle> find_compressed(MPI_File file) {
  std::shared_ptr<Handle> handle = find(file);
  return handle && handle->compressed ? handle : nullptr;
}

// Keeps other threads off the file during one call.
std::unique_lock<std::mutex> enter(Handle& handle, bool collective);

// Runs one call of the program, and turns what it throws into an MPI error.
template <class Work>
int perform(MPI_File file, Handle& handle, bool collective, Work&& work) {
  return guarded(file, !collective || handle.group.leads(), [&] {
    const InsideMpi inside;
    const std::unique_lock lock = enter(handle, collective);
    work();
  });
}

template <class Call, class... Arguments>
int natively(Call call, Arguments... arguments) {
  const InsideMpi inside;
  return call(arguments...);
}

}  // namespace sluice::pmpi::file
