// The calls that decide whether a file is compressed, and MPI_File_close.
#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <functional>
#include <optional>

#include "pmpi/file/handle.h"
#include "pmpi/file/probe.h"
#include "pmpi/wrappers.h"

namespace sluice::pmpi::file {
namespace {

using report::Skip;

// What rank 0 finds at open.
struct Finding {
  Content content = Content::unreachable;
  bool selected = false;
  bool failed = false;
};

bool writes(int amode) { return (amode & MPI_MODE_RDONLY) == 0; }

bool is_native(const char* representation) {
  return ::strcasecmp(representation, "native") == 0 ||
         ::strcasecmp(representation, "internal") == 0;
}

bool mode_is_off(const Names& names) {
  return std::ranges::all_of(std::array{Type::bytes, Type::f16, Type::bf16, Type::f32, Type::f64},
                             [&](Type type) { return names.mode_for(type).off; });
}

// Collective.
bool shared_over_nfs(Handle& handle) {
  std::array<char, MPI_MAX_PROCESSOR_NAME + 1> name{};
  int length = 0;
  PMPI_Get_processor_name(name.data(), &length);
  const uint64_t host = std::hash<std::string_view>{}(name.data()) >> 1;
  std::array<uint64_t, 3> most{host, io::kMaxOffset - host, on_nfs(handle.path) ? 1U : 0U};
  handle.group.max(most);
  return most[2] != 0 && most[0] != io::kMaxOffset - most[1];
}

struct Obstacle {
  Skip reason;
  const char* why;
};

// Collective. What keeps an empty file from being compressed.
std::optional<Obstacle> obstacle_for(Handle& handle) {
  std::array<bool, 2> leaders{settings().selects_file(handle.names.file),
                              mode_is_off(handle.names)};
  handle.group.broadcast(io::writable_bytes_of(leaders), 0);
  const auto [selected, off] = leaders;
  if (!selected) return Obstacle{Skip::file_not_selected, "SLUICE_FILES does not select it"};
  if (off) return Obstacle{Skip::mode_off, "its mode is off"};
  if (settings().policy == Policy::estimate) {
    return Obstacle{Skip::estimate_only, "SLUICE_POLICY is estimate"};
  }
  if (shared_over_nfs(handle)) {
    return Obstacle{Skip::file_unsupported, "several hosts write it over NFS"};
  }
  return std::nullopt;
}

void stay_plain(Handle& handle, const Obstacle& obstacle) {
  handle.why_plain = obstacle.reason;
  if (handle.group.leads()) {
    report::note(fmt::format("{} stayed plain: {}.", handle.names.file, obstacle.why));
  }
}

void open_compressed(Handle& handle) {
  handle.compressed =
      std::make_unique<CompressedFile>(handle.group, handle.names, handle.path, handle.amode);
}

void decide(Handle& handle, Content content) {
  if (content == Content::compressed) {
    if (writes(handle.amode) && handle.group.size() == 1 && join_host(handle)) return;
    if (writes(handle.amode) && shared_over_nfs(handle)) {
      throw Error(Cause::unsupported,
                  handle.names.file + " is compressed, and several hosts cannot write it over NFS");
    }
    open_compressed(handle);
  } else if (content == Content::plain) {
    stay_plain(handle, {Skip::file_has_plain_content, "it already had plain content"});
  } else if (const auto obstacle = obstacle_for(handle)) {
    stay_plain(handle, *obstacle);
  } else {
    open_compressed(handle);
  }
}

Finding look_at(const char* name, int amode) noexcept {
  try {
    return {content_of(path_of(name)), writes(amode) && settings().selects_file(name)};
  } catch (const std::exception&) {
    return {.failed = true};
  }
}

void adopt(MPI_Comm comm, const char* name, int amode, MPI_File file) {
  const bool cooperates = size_of(comm) == 1 || all_run_sluice(comm);
  Finding finding;
  if (!cooperates || rank_in(comm) == 0) finding = look_at(name, amode);
  if (cooperates) PMPI_Bcast(&finding, sizeof finding, MPI_BYTE, 0, comm);
  if (finding.failed) throw Error(Cause::io, fmt::format("cannot read the start of {}", name));

  const bool compressed = finding.content == Content::compressed;
  if (compressed && !cooperates) {
    throw Error(Cause::unsupported,
                fmt::format("{} is compressed, and not all ranks that open it run Sluice", name));
  }
  if (!compressed && !finding.selected) return;
  if (!cooperates || finding.content == Content::unreachable) {
    report::note(fmt::format("{} stayed plain: {}.", name,
                             cooperates ? "it is no regular file that can be read"
                                        : "not all ranks that open it run Sluice"));
    return;
  }
  const auto handle = std::make_shared<Handle>(comm, name, amode);
  try {
    decide(*handle, finding.content);
  } catch (...) {
    handle->group.release();
    throw;
  }
  remember(file, handle);
}

void free_if_derived(MPI_Datatype type) {
  int count = 0;
  int combiner = MPI_COMBINER_NAMED;
  PMPI_Type_get_envelope(type, &count, &count, &count, &combiner);
  if (combiner != MPI_COMBINER_NAMED) PMPI_Type_free(&type);
}

// The state of a plain file that must survive its becoming a compressed one.
struct NativeState {
  explicit NativeState(MPI_File file) {
    PMPI_File_get_view(file, &displacement, &etype, &filetype, representation.data());
    PMPI_File_get_position(file, &position);
    PMPI_File_get_atomicity(file, &atomic);
    // Some libraries have no shared pointer on some file systems, and then it has not moved.
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    PMPI_File_get_errhandler(file, &handler);
    PMPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    if (PMPI_File_get_position_shared(file, &shared) != MPI_SUCCESS) shared = 0;
    PMPI_File_set_errhandler(file, handler);
    PMPI_Errhandler_free(&handler);
  }
  NativeState(const NativeState&) = delete;
  NativeState& operator=(const NativeState&) = delete;
  ~NativeState() {
    free_if_derived(etype);
    free_if_derived(filetype);
  }

  MPI_Offset displacement = 0;
  MPI_Datatype etype = MPI_BYTE;
  MPI_Datatype filetype = MPI_BYTE;
  std::array<char, MPI_MAX_DATAREP_STRING + 1> representation{};
  MPI_Offset position = 0;
  MPI_Offset shared = 0;
  int atomic = 0;
};

void turn_compressed(MPI_File file, Handle& handle) {
  if (const auto obstacle = obstacle_for(handle)) return stay_plain(handle, *obstacle);
  const NativeState native(file);
  if (!is_native(native.representation.data())) return;
  open_compressed(handle);
  CompressedFile& compressed = *handle.compressed;
  compressed.set_view(native.displacement, native.etype, native.filetype);
  compressed.seek(native.position, MPI_SEEK_SET);
  compressed.seek_shared(native.shared, MPI_SEEK_SET);
  compressed.set_atomic(native.atomic != 0);
}

// The native handle has followed every view and the atomic mode, but not the pointers.
void turn_plain(MPI_File file, Handle& handle, const Obstacle& obstacle) {
  const std::unique_ptr<CompressedFile> compressed = std::move(handle.compressed);
  const MPI_Offset shared = compressed->shared_pointer().settle();
  compressed->shared_pointer().remove();
  compressed->content().dissolve();
  stay_plain(handle, obstacle);
  if ((handle.amode & MPI_MODE_SEQUENTIAL) != 0) return;
  PMPI_File_seek(file, compressed->position(), MPI_SEEK_SET);
  if (shared != 0 || (handle.amode & MPI_MODE_APPEND) != 0) {
    PMPI_File_seek_shared(file, shared, MPI_SEEK_SET);
  }
}

void leave_for_representation(MPI_File file, Handle& handle, const char* representation) {
  if (!handle.compressed->writable() || handle.compressed->own_content().meet() > 0) {
    throw Refusal(MPI_ERR_UNSUPPORTED_DATAREP,
                  fmt::format("{} is compressed, and cannot be viewed as {} data",
                              handle.names.file, representation));
  }
  handle.compressed->content().resize(0);
  turn_plain(file, handle, {Skip::file_unsupported, "its data representation is not native"});
}

}  // namespace
}  // namespace sluice::pmpi::file

namespace sluice::pmpi::wrap {

int File_open(MPI_Comm comm, const char* name, int amode, MPI_Info info, MPI_File* file) {
  const int opened = file::natively(PMPI_File_open, comm, name, amode, info, file);
  if (opened != MPI_SUCCESS) return opened;
  // The new handle has the handler of MPI_FILE_NULL, on which Open MPI cannot call it.
  const int code = file::guarded(*file, rank_in(comm) == 0, [&] {
    const InsideMpi inside;
    file::adopt(comm, name, amode, *file);
  });
  if (code == MPI_SUCCESS) return code;
  // A failed open must not delete the file, even at the price of a handle.
  if ((amode & MPI_MODE_DELETE_ON_CLOSE) == 0) file::natively(PMPI_File_close, file);
  *file = MPI_FILE_NULL;
  return code;
}

int File_close(MPI_File* file) {
  int code = MPI_SUCCESS;
  if (const auto handle = file != nullptr ? file::find(*file) : nullptr) {
    if (handle->compressed) {
      code = file::perform(*file, *handle, true, [&] { handle->compressed->close(); });
    }
    file::forget(*file);
    const InsideMpi inside;
    {
      const std::unique_lock lock = file::enter(*handle, false);  // a guest may be at work
      handle->compressed.reset();
    }
    handle->group.barrier();  // the file is free for the next writer before anyone goes on
    handle->group.release();
  }
  const int closed = file::natively(PMPI_File_close, file);
  return code != MPI_SUCCESS ? code : closed;
}

int File_set_size(MPI_File file, MPI_Offset size) {
  const auto handle = file::find(file);
  if (handle && handle->compressed) {
    return file::perform(file, *handle, true, [&] {
      handle->compressed->resize(size, false);
      if (size != 0) return;
      if (const auto obstacle = file::obstacle_for(*handle)) {
        file::turn_plain(file, *handle, *obstacle);
      }
    });
  }
  const int code = file::natively(PMPI_File_set_size, file, size);
  if (!handle || size != 0 || code != MPI_SUCCESS) return code;
  return file::perform(file, *handle, true, [&] { file::turn_compressed(file, *handle); });
}

int File_set_view(MPI_File file, MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
                  const char* representation, MPI_Info info) {
  auto handle = file::find_compressed(file);
  if (handle && representation != nullptr && !file::is_native(representation)) {
    const int code = file::perform(file, *handle, true, [&] {
      file::leave_for_representation(file, *handle, representation);
    });
    if (code != MPI_SUCCESS) return code;
    handle = nullptr;
  }
  const int code =
      file::natively(PMPI_File_set_view, file, displacement, etype, filetype, representation, info);
  if (!handle || code != MPI_SUCCESS) return code;
  return file::perform(file, *handle, true, [&] {
    handle->compressed->meet();
    handle->compressed->set_view(displacement, etype, filetype);
  });
}

}  // namespace sluice::pmpi::wrap
