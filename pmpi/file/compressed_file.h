#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "io/shared_file.h"
#include "pmpi/datatype/user_buffer.h"
#include "pmpi/file/shared_pointer.h"
#include "pmpi/file/view.h"

namespace sluice::pmpi::file {

enum class Direction : uint8_t { read, write };
enum class Start : uint8_t { offset, own_pointer, shared_pointer };

// What the many read and write calls differ in.
struct Access {
  Direction direction;
  Start start;
  bool collective;
  MPI_Offset offset;
  const void* buffer;
  MPI_Count count;
  MPI_Datatype type;
};

// What rules know a file by: the name that the program gave, and that of its communicator then.
struct Names {
  std::string file;
  std::string communicator;

  [[nodiscard]] Mode mode_for(Type type) const;
};

// MPI's meaning of a file (modes, view, pointers) on top of a compressed one. Errors are thrown.
class CompressedFile {
 public:
  // Collective.
  CompressedFile(io::Group& group, Names names, const std::string& path, int amode);

  // A guest: one rank's further handle, which reads and writes as that rank of `host`. PnetCDF
  // opens one for its independent mode, and syncs and closes the host after it. Only the host can
  // commit, since that takes all its ranks. `group` is of this rank alone.
  CompressedFile(io::Group& group, Names names, const CompressedFile& host, int amode);
  bool admits_guests();
  [[nodiscard]] bool is_guest() const { return own_store_ == nullptr; }

  uint64_t access(const Access& access);  // returns the bytes moved
  void begin_split(const Access& access);
  uint64_t end_split(Direction direction);

  void set_view(MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype);
  [[nodiscard]] const View& view() const { return view_; }

  void seek(MPI_Offset offset, int whence);
  void seek_shared(MPI_Offset offset, int whence);
  [[nodiscard]] MPI_Offset position() const;
  SharedPointer& shared_pointer() { return shared_pointer_; }

  // Collective.
  void meet();
  void set_atomic(bool atomic);
  void resize(MPI_Offset size, bool only_grow);
  void sync();
  void close();

  [[nodiscard]] bool writable() const { return (amode_ & MPI_MODE_RDONLY) == 0; }
  io::SharedFile& content();
  io::SharedFile& own_content();  // refuses a guest

 private:
  struct Store {
    Store(io::Group& group, const std::string& path, int amode);
    std::unique_ptr<io::Storage> storage;
    io::SharedFile content;
  };

  void start_pointers();
  [[nodiscard]] UserBuffer checked_buffer(const Access& access) const;
  MPI_Offset take_position(const Access& access, uint64_t bytes);
  MPI_Offset target_of(MPI_Offset offset, int whence, MPI_Offset current);
  [[nodiscard]] io::Write plan_write(const UserBuffer& buffer) const;
  void write(io::Write write, MPI_Offset position, bool collective);
  uint64_t read(const UserBuffer& buffer, MPI_Offset position);
  void refuse_if_sequential() const;
  void report_written();

  io::Group& group_;
  Names names_;
  int amode_;
  std::shared_ptr<Store> own_store_;
  std::weak_ptr<Store> store_;  // its own, or its host's
  SharedPointer shared_pointer_;
  View view_;
  MPI_Offset position_ = 0;
  std::optional<std::pair<Direction, uint64_t>> split_;  // begun, and its bytes
};

}  // namespace sluice::pmpi::file
