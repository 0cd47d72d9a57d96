// The few things that a compressed file needs from the place where it lies.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "engine/frame.h"

namespace sluice::io {

// Failures throw an Error that names the file and the cause. Calls may come from several threads.
class Storage {
 public:
  enum class Lock : uint8_t { taken, busy, unsupported };

  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  [[nodiscard]] virtual const std::string& name() const = 0;
  [[nodiscard]] virtual uint64_t size() const = 0;

  // Returns less than `out` holds only at the end of the file.
  virtual size_t read(uint64_t position, MutableBytes out) const = 0;
  virtual void write(uint64_t position, Bytes bytes) = 0;
  virtual void truncate(uint64_t size) = 0;

  // Returns once all that was written would survive a loss of power.
  virtual void sync() = 0;

  // From `position` up to the result, the file is a hole.
  [[nodiscard]] virtual uint64_t next_data(uint64_t position) const { return position; }

  // Advisory locks, named by number, which end with their process. The layout needs none.
  virtual Lock lock(uint32_t /*number*/, bool /*wait*/) { return Lock::unsupported; }
  virtual void unlock(uint32_t /*number*/) noexcept {}
  [[nodiscard]] virtual bool locked_elsewhere(uint32_t /*number*/) const { return false; }
};

enum class Access : uint8_t {
  read,
  update,  // read and write a file that exists
  create,  // the same, and make it if it is missing
};

std::unique_ptr<Storage> open_file(const std::string& path, Access access);

}  // namespace sluice::io
