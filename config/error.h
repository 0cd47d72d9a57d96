#pragma once

#include <stdexcept>
#include <string>

namespace sluice {

// Why an operation failed; each boundary (C, MPI, the command) maps it to its own codes.
enum class Cause { bad_input, damaged, unsupported, no_space, io, device };

// The one exception of the project. Its text is a whole message for the user.
class Error : public std::runtime_error {
 public:
  Error(Cause cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}
  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

}  // namespace sluice
