// Every form of read and write.
#include <map>
#include <memory>

#include "pmpi/file/handle.h"
#include "pmpi/native.h"
#include "pmpi/staging/mirror.h"
#include "pmpi/turn.h"
#include "pmpi/wrappers.h"

namespace sluice::pmpi::wrap {
namespace {

using file::Access;
using file::CompressedFile;
using file::Direction;
using file::Start;

void set_status(MPI_Status* status, uint64_t bytes) {
  if (status == MPI_STATUS_IGNORE || status == nullptr) return;
  PMPI_Status_set_elements_x(status, MPI_BYTE, static_cast<MPI_Count>(bytes));
  PMPI_Status_set_cancelled(status, 0);
}

// The request's state is the number of bytes itself.
MPI_Request completed_request(uint64_t bytes) {
  const auto query = [](void* state, MPI_Status* status) -> int {
    set_status(status, reinterpret_cast<uintptr_t>(state));
    status->MPI_SOURCE = MPI_UNDEFINED;
    status->MPI_TAG = MPI_UNDEFINED;
    status->MPI_ERROR = MPI_SUCCESS;
    return MPI_SUCCESS;
  };
  MPI_Request request = MPI_REQUEST_NULL;
  PMPI_Grequest_start(
      query, [](void*) -> int { return MPI_SUCCESS; },
      [](void*, int) -> int { return MPI_SUCCESS; }, reinterpret_cast<void*>(bytes), &request);
  PMPI_Grequest_complete(request);
  return request;
}

// The last argument of a call says which form it is: blocking, nonblocking or split.
void complete(CompressedFile& file, const Access& access, MPI_Status* status) {
  set_status(status, file.access(access));
}

void complete(CompressedFile& file, const Access& access, MPI_Request* request) {
  if (request == nullptr) throw file::Refusal(MPI_ERR_ARG, "the request's address is null");
  *request = MPI_REQUEST_NULL;
  *request = completed_request(file.access(access));
}

void complete(CompressedFile& file, const Access& access) { file.begin_split(access); }

void count_plain(const Access& access, const file::Handle* handle) {
  const bool writes = access.direction == Direction::write;
  report::count_call(writes ? Family::file_write : Family::file_read, false);
  MPI_Count size = 0;
  if (!writes || access.count == 0 || PMPI_Type_size_x(access.type, &size) != MPI_SUCCESS) return;
  report::count_skipped(handle != nullptr ? handle->why_plain : report::Skip::file_not_selected,
                        size * access.count);
}

// A read may end early, at the end of the file.
Touched touched_by(const Access& access) {
  const Part part{access.buffer, access.count, access.type};
  if (access.direction == Direction::write) return {.out = {part}};
  return {.in = {part}, .keeps_in = true};
}

void* used_by(const Access& access, const void* out, void* in) {
  return access.direction == Direction::write ? const_cast<void*>(out) : in;
}

// The staged buffers of split calls that have begun. Needs the Turn.
auto& split_mirrors = *new std::map<MPI_File, Mirrors>;

// The three forms on a plain file. `native` takes the buffer, and the form's last argument.
template <class Native>
int plainly(MPI_File /*file*/, const Access& access, Native native, MPI_Status* status) {
  void* buffer = const_cast<void*>(access.buffer);
  return mirrored(
      buffer, buffer, [&] { return touched_by(access); },
      [&](const void* out, void* in) { return native(used_by(access, out, in), status); });
}

template <class Native>
int plainly(MPI_File /*file*/, const Access& access, Native native, MPI_Request* request) {
  void* buffer = const_cast<void*>(access.buffer);
  return mirrored(
      buffer, buffer, [&] { return touched_by(access); },
      [&](const void* out, void* in, MPI_Request* own) {
        return native(used_by(access, out, in), own);
      },
      request);
}

template <class Native>
int plainly(MPI_File file, const Access& access, Native native) {
  void* buffer = const_cast<void*>(access.buffer);
  if (!job.stages) return native(buffer);
  Mirrors mirrors(buffer, buffer, touched_by(access));
  const int code = native(used_by(access, mirrors.out.base(), mirrors.in.base()));
  const Turn turn;
  if (code == MPI_SUCCESS && mirrors.in_use())
    split_mirrors.insert_or_assign(file, std::move(mirrors));
  return code;
}

template <class Native>
int end_plainly(Native native, MPI_File file, const void* buffer, MPI_Status* status) {
  decltype(split_mirrors.extract(file)) kept;
  if (job.stages) {
    const Turn turn;
    kept = split_mirrors.extract(file);
  }
  if (!kept) return file::natively(native, file, const_cast<void*>(buffer), status);
  const Mirrors& mirrors = kept.mapped();
  const int code =
      file::natively(native, file, (mirrors.in.in_use() ? mirrors.in : mirrors.out).base(), status);
  if (code == MPI_SUCCESS) mirrors.in.write_back();
  return code;
}

template <class Native, class... Result>
int dispatch(MPI_File file, const Access& access, Native native, Result... result) {
  const auto handle = file::find(file);
  if (handle && handle->compressed) {
    // Each rank reads for itself, unless the shared pointer joins them.
    const bool together = access.collective && (access.direction == Direction::write ||
                                                access.start == Start::shared_pointer);
    return file::perform(file, *handle, together,
                         [&] { complete(*handle->compressed, access, result...); });
  }
  const int code = file::natively([&] { return plainly(file, access, native, result...); });
  if (code == MPI_SUCCESS) count_plain(access, handle.get());
  return code;
}

template <class Native, class Pointer>
int end_split(Direction direction, Native native, MPI_File file, Pointer buffer,
              MPI_Status* status) {
  const auto handle = file::find_compressed(file);
  if (!handle) return end_plainly(native, file, buffer, status);
  return file::perform(file, *handle, false,
                       [&] { set_status(status, handle->compressed->end_split(direction)); });
}

using read_buffer = void*;
using write_buffer = const void*;

}  // namespace

// A form adds its last parameter and argument.
#define BLOCKING(name) , name(MPI_Status*, result)
#define NONBLOCKING(name) , name(MPI_Request*, result)
#define SPLIT(name)
#define PARAMETER(type, name) type name
#define ARGUMENT(type, name) name

#define AT_OFFSET(call, Count, direction, collective, FORM)                                   \
  int call(MPI_File file, MPI_Offset offset, direction##_buffer buffer, Count count,          \
           MPI_Datatype type FORM(PARAMETER)) {                                               \
    return dispatch(                                                                          \
        file, {Direction::direction, Start::offset, collective, offset, buffer, count, type}, \
        [&](void* memory, auto... last) {                                                     \
          return PMPI_##call(file, offset, memory, count, type, last...);                     \
        } FORM(ARGUMENT));                                                                    \
  }

#define AT_POINTER(start, call, Count, direction, collective, FORM)                           \
  int call(MPI_File file, direction##_buffer buffer, Count count,                             \
           MPI_Datatype type FORM(PARAMETER)) {                                               \
    return dispatch(file,                                                                     \
                    {Direction::direction, Start::start, collective, 0, buffer, count, type}, \
                    [&](void* memory, auto... last) {                                         \
                      return PMPI_##call(file, memory, count, type, last...);                 \
                    } FORM(ARGUMENT));                                                        \
  }

// A nonblocking collective may not wait for other ranks, so each does its part independently.
#define ALL_FORMS(verb, c, Count)                                                       \
  AT_OFFSET(File_##verb##_at##c, Count, verb, false, BLOCKING)                          \
  AT_OFFSET(File_##verb##_at_all##c, Count, verb, true, BLOCKING)                       \
  AT_OFFSET(File_##verb##_at_all_begin##c, Count, verb, true, SPLIT)                    \
  AT_OFFSET(File_i##verb##_at##c, Count, verb, false, NONBLOCKING)                      \
  AT_OFFSET(File_i##verb##_at_all##c, Count, verb, false, NONBLOCKING)                  \
  AT_POINTER(own_pointer, File_##verb##c, Count, verb, false, BLOCKING)                 \
  AT_POINTER(own_pointer, File_##verb##_all##c, Count, verb, true, BLOCKING)            \
  AT_POINTER(own_pointer, File_##verb##_all_begin##c, Count, verb, true, SPLIT)         \
  AT_POINTER(own_pointer, File_i##verb##c, Count, verb, false, NONBLOCKING)             \
  AT_POINTER(own_pointer, File_i##verb##_all##c, Count, verb, false, NONBLOCKING)       \
  AT_POINTER(shared_pointer, File_##verb##_shared##c, Count, verb, false, BLOCKING)     \
  AT_POINTER(shared_pointer, File_i##verb##_shared##c, Count, verb, false, NONBLOCKING) \
  AT_POINTER(shared_pointer, File_##verb##_ordered##c, Count, verb, true, BLOCKING)     \
  AT_POINTER(shared_pointer, File_##verb##_ordered_begin##c, Count, verb, true, SPLIT)

#define END(call, direction)                                                   \
  int call(MPI_File file, direction##_buffer buffer, MPI_Status* status) {     \
    return end_split(Direction::direction, PMPI_##call, file, buffer, status); \
  }

ALL_FORMS(read, , int)
ALL_FORMS(read, _c, MPI_Count)
ALL_FORMS(write, , int)
ALL_FORMS(write, _c, MPI_Count)
END(File_read_all_end, read)
END(File_read_at_all_end, read)
END(File_read_ordered_end, read)
END(File_write_all_end, write)
END(File_write_at_all_end, write)
END(File_write_ordered_end, write)

}  // namespace sluice::pmpi::wrap
