// What the C interfaces share: no exception leaves them.
#pragma once

#include <array>
#include <cstdio>
#include <new>

#include "config/error.h"
#include "sluice.h"

namespace sluice {

using ErrorText = std::array<char, 512>;

inline sluice_status status_of(Cause cause) {
  if (cause == Cause::bad_input) return SLUICE_BAD_INPUT;
  if (cause == Cause::damaged) return SLUICE_DAMAGED;
  if (cause == Cause::unsupported) return SLUICE_UNSUPPORTED;
  return cause == Cause::no_space ? SLUICE_NO_SPACE : SLUICE_FAILED;
}

template <class Work>
sluice_status status_after(ErrorText& message, Work work) {
  const auto finish = [&](sluice_status status, const char* text) {
    (void)std::snprintf(message.data(), message.size(), "%s", text);
    return status;
  };
  try {
    work();
    return finish(SLUICE_OK, "");
  } catch (const Error& error) {
    return finish(status_of(error.cause()), error.what());
  } catch (const std::bad_alloc&) {
    return finish(SLUICE_NO_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return finish(SLUICE_FAILED, error.what());
  }
}

template <class T>
T* required(T* pointer, const char* name, size_t count = 1) {
  if (pointer == nullptr && count != 0)
    throw Error(Cause::bad_input, std::string(name) + " is null");
  return pointer;
}

}  // namespace sluice
