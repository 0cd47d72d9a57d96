#include "io/group.h"

#include <algorithm>
#include <string>

namespace sluice::io {
namespace {

constexpr char kInUse = 'u';

// The cause in one character, then the message.
std::string describe(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const InUse& error) {
    return kInUse + std::string(error.what());
  } catch (const Error& error) {
    return static_cast<char>(error.cause()) + std::string(error.what());
  } catch (const std::exception& error) {
    return static_cast<char>(Cause::io) + std::string(error.what());
  }
}

}  // namespace

void Group::barrier() {
  uint64_t nothing = 0;
  max({&nothing, 1});
}

void Group::agree(const std::exception_ptr& failure, std::span<uint64_t> values) {
  std::vector<uint64_t> all(values.begin(), values.end());
  all.push_back(failure ? size_ - rank_ : 0);
  max(all);
  std::copy_n(all.begin(), values.size(), values.begin());
  if (all.back() == 0) return;

  const int first = size_ - static_cast<int>(all.back());
  std::string text = first == rank_ ? describe(failure) : std::string();
  broadcast_vector(text, first);
  if (text[0] == kInUse) throw InUse(text.substr(1));
  throw Error(static_cast<Cause>(text[0]), text.substr(1));
}

}  // namespace sluice::io
