#include "pmpi/file/errors.h"

#include <array>
#include <map>
#include <mutex>
#include <new>

#include "io/group.h"
#include "pmpi/job.h"

namespace sluice::pmpi::file {
namespace {

constexpr size_t kMostCodes = 256;  // MPI has a limited number, and never takes one back

struct Fault {
  int error_class;
  std::string message;
  bool worth_a_warning = true;  // file errors return by default, and few programs look
};

int class_of(Cause cause) {
  switch (cause) {
    case Cause::no_space:
      return MPI_ERR_NO_SPACE;
    case Cause::unsupported:
      return MPI_ERR_UNSUPPORTED_OPERATION;
    default:
      return MPI_ERR_IO;
  }
}

Fault fault_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Refusal& refusal) {
    const int error_class = refusal.error_class();
    return {error_class, refusal.what(), error_class == MPI_ERR_UNSUPPORTED_DATAREP};
  } catch (const io::InUse& error) {
    return {MPI_ERR_FILE_IN_USE, error.what()};
  } catch (const Error& error) {
    return {class_of(error.cause()), error.what()};
  } catch (const std::bad_alloc&) {
    return {MPI_ERR_NO_MEM, "out of memory for a compressed file"};
  } catch (const std::exception& error) {
    return {MPI_ERR_INTERN, error.what()};
  }
}

// The class itself where MPI cannot add a code to it: MPICH 4.0 gives such a code a foreign text.
int add_code(const Fault& fault) {
  int code = 0;
  int error_class = 0;
  if (PMPI_Add_error_code(fault.error_class, &code) != MPI_SUCCESS) return fault.error_class;
  // The cause stands at the end of a message, after a path of any length.
  constexpr size_t kRoom = MPI_MAX_ERROR_STRING - 2;
  const size_t excess = fault.message.size() > kRoom ? fault.message.size() - kRoom : 0;
  const std::string text = fault.message.substr(excess);
  PMPI_Add_error_string(code, text.c_str());

  std::array<char, MPI_MAX_ERROR_STRING + 1> kept{};
  int length = 0;
  PMPI_Error_string(code, kept.data(), &length);
  PMPI_Error_class(code, &error_class);
  return error_class == fault.error_class && text == kept.data() ? code : fault.error_class;
}

int code_of(const Fault& fault) {
  static std::mutex mutex;
  static std::map<std::string, int> codes;
  const std::lock_guard lock(mutex);
  if (const auto known = codes.find(fault.message); known != codes.end()) return known->second;
  if (codes.size() == kMostCodes) return fault.error_class;
  if (fault.worth_a_warning) warn(fault.message);
  return codes[fault.message] = add_code(fault);
}

}  // namespace

int raise(MPI_File file, const std::exception_ptr& failure, bool speaks) {
  Fault fault = fault_of(failure);
  fault.worth_a_warning = fault.worth_a_warning && speaks;
  const int code = code_of(fault);
  PMPI_File_call_errhandler(file, code);
  return code;
}

}  // namespace sluice::pmpi::file
