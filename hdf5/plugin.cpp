// The entry points of the filter plugin. No exception leaves them.
#include <H5PLextern.h>
#include <fmt/format.h>

#include <memory>
#include <utility>

#include "config/error.h"
#include "hdf5/chunk.h"
#include "hdf5/dataset.h"
#include "hdf5/rewrites.h"

namespace sluice::hdf5 {
namespace {

template <class Result, class Work>
Result guarded(const Host& host, Result failure, Work work) noexcept {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    host.report("out of memory");
  } catch (const std::exception& error) {
    host.report(error.what());
  }
  return failure;
}

// HDF5 takes a whole chunk from the buffer, however short a filter says that it is.
size_t checked_size(const Parameters& parameters, Bytes stream) {
  const size_t bytes = decoded_bytes(stream);
  const size_t expected = parameters.layout ? parameters.layout->chunk_bytes : 0;
  if (bytes == 0 || (expected != 0 && bytes != expected)) {
    throw Error(Cause::damaged,
                fmt::format("a chunk holds {} bytes, and the dataset's have {}", bytes, expected));
  }
  return bytes;
}

herr_t set_local(hid_t properties, hid_t type, hid_t /*space*/) noexcept {
  const Host host(__builtin_return_address(0));
  return guarded(host, herr_t{-1}, [&] {
    store_layout(host, properties, type);
    return 0;
  });
}

// After a failure the buffer is as it was: HDF5 then stores it so, if the filter is optional.
size_t filter(unsigned flags, size_t count, const unsigned* values, size_t bytes, size_t* capacity,
              void** buffer) noexcept {
  const Host host(__builtin_return_address(0));
  return guarded(host, size_t{0}, [&] {
    const Parameters parameters = from_values({values, count});
    const Bytes in(static_cast<const std::byte*>(*buffer), bytes);
    const bool reading = (flags & H5Z_FLAG_REVERSE) != 0;
    const size_t room = reading ? checked_size(parameters, in) : chunk_capacity(bytes);
    const auto release = [&](void* memory) { host.release(memory); };
    std::unique_ptr<void, decltype(release)> memory(host.allocate(room), release);
    const MutableBytes out(static_cast<std::byte*>(memory.get()), room);
    const bool blocks = is_block_codec(parameters.codec);
    if (reading) decode_chunk(in, out);
    if (reading && blocks) note_decoded({values, count});
    const size_t length =
        reading ? room
                : encode_chunk(parameters, in, out, blocks && may_be_rewrite({values, count}));
    memory.reset(std::exchange(*buffer, memory.release()));
    *capacity = room;
    return length;
  });
}

// Every type can be stored, so there is no can_apply.
constexpr H5Z_class2_t kFilter{.version = H5Z_CLASS_T_VERS,
                               .id = kFilterId,
                               .encoder_present = 1,
                               .decoder_present = 1,
                               .name = "sluice",
                               .can_apply = nullptr,
                               .set_local = set_local,
                               .filter = filter};

}  // namespace
}  // namespace sluice::hdf5

H5PL_type_t H5PLget_plugin_type() { return H5PL_TYPE_FILTER; }
const void* H5PLget_plugin_info() { return &sluice::hdf5::kFilter; }
