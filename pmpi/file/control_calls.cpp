// Sizes, pointers, sync and atomic mode.
#include "pmpi/file/handle.h"
#include "pmpi/wrappers.h"

namespace sluice::pmpi::wrap {
namespace {

using file::CompressedFile;

enum class Who : uint8_t { this_rank, all_ranks };

// Does `work` on a compressed file, and the native call on any other.
template <class Work, class Native, class... Arguments>
int dispatch(Who who, Work work, Native native, MPI_File file, Arguments... arguments) {
  const auto handle = file::find_compressed(file);
  if (!handle) return file::natively(native, file, arguments...);
  return file::perform(file, *handle, who == Who::all_ranks, [&] { work(*handle->compressed); });
}

// Like dispatch(), for a call that gives an offset.
template <class Question, class Native>
int answer(Question question, Native native, MPI_File file, MPI_Offset* result) {
  const auto work = [&](CompressedFile& compressed) {
    if (result == nullptr) throw file::Refusal(MPI_ERR_ARG, "the result's address is null");
    *result = static_cast<MPI_Offset>(question(compressed));
  };
  return dispatch(Who::this_rank, work, native, file, result);
}

}  // namespace

int File_sync(MPI_File file) {
  return dispatch(
      Who::all_ranks, [](CompressedFile& f) { f.sync(); }, PMPI_File_sync, file);
}

int File_preallocate(MPI_File file, MPI_Offset size) {
  const auto work = [&](CompressedFile& f) { f.resize(size, true); };
  return dispatch(Who::all_ranks, work, PMPI_File_preallocate, file, size);
}

int File_get_size(MPI_File file, MPI_Offset* size) {
  return answer([](CompressedFile& f) { return f.content().size(); }, PMPI_File_get_size, file,
                size);
}

int File_set_atomicity(MPI_File file, int flag) {
  if (const auto handle = file::find_compressed(file)) {
    const int code =
        file::perform(file, *handle, true, [&] { handle->compressed->set_atomic(flag != 0); });
    if (code != MPI_SUCCESS) return code;
  }
  return file::natively(PMPI_File_set_atomicity, file, flag);
}

int File_get_view(MPI_File file, MPI_Offset* displacement, MPI_Datatype* etype,
                  MPI_Datatype* filetype, char* representation) {
  const int code = PMPI_File_get_view(file, displacement, etype, filetype, representation);
  const auto handle = file::find_compressed(file);
  // Only we know where MPI_DISPLACEMENT_CURRENT was.
  if (handle && code == MPI_SUCCESS) *displacement = handle->compressed->view().displacement();
  return code;
}

int File_get_byte_offset(MPI_File file, MPI_Offset position, MPI_Offset* offset) {
  const auto native = [&](MPI_File plain, MPI_Offset* result) {
    return PMPI_File_get_byte_offset(plain, position, result);
  };
  return answer([&](CompressedFile& f) { return f.view().byte_offset(position); }, native, file,
                offset);
}

int File_seek(MPI_File file, MPI_Offset offset, int whence) {
  const auto work = [&](CompressedFile& f) { f.seek(offset, whence); };
  return dispatch(Who::this_rank, work, PMPI_File_seek, file, offset, whence);
}

int File_seek_shared(MPI_File file, MPI_Offset offset, int whence) {
  const auto work = [&](CompressedFile& f) { f.seek_shared(offset, whence); };
  return dispatch(Who::all_ranks, work, PMPI_File_seek_shared, file, offset, whence);
}

int File_get_position(MPI_File file, MPI_Offset* position) {
  return answer([](CompressedFile& f) { return f.position(); }, PMPI_File_get_position, file,
                position);
}

int File_get_position_shared(MPI_File file, MPI_Offset* position) {
  return answer([](CompressedFile& f) { return f.shared_pointer().position(); },
                PMPI_File_get_position_shared, file, position);
}

}  // namespace sluice::pmpi::wrap
