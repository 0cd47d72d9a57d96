// From exceptions to MPI's error codes and handlers.
#pragma once

#include <mpi.h>

#include <exception>
#include <stdexcept>
#include <string>

namespace sluice::pmpi::file {

// A call that MPI itself would refuse, or that a compressed file cannot honour.
class Refusal : public std::runtime_error {
 public:
  Refusal(int error_class, const std::string& message)
      : std::runtime_error(message), error_class_(error_class) {}
  [[nodiscard]] int error_class() const { return error_class_; }

 private:
  int error_class_;
};

// Calls the error handler of `file` with a code whose string names the cause, and returns the code.
// The ranks of a collective call fail alike, so only one of them `speaks` to the user.
int raise(MPI_File file, const std::exception_ptr& failure, bool speaks);

template <class Work>
int guarded(MPI_File file, bool speaks, Work&& work) {
  std::exception_ptr failure;
  try {
    work();
    return MPI_SUCCESS;
  } catch (...) {
    failure = std::current_exception();
  }
  return raise(file, failure, speaks);
}

}  // namespace sluice::pmpi::file
