#include "hdf5/dataset.h"

#include <algorithm>
#include <array>
#include <string>

#include "config/error.h"
#include "hdf5/elements.h"
#include "hdf5/parameters.h"

namespace sluice::hdf5 {
namespace {

template <class Status>
Status checked(Status status, const char* what) {
  if (status < 0) throw Error(Cause::io, std::string("HDF5 failed to ") + what);
  return status;
}

struct Place {
  int index = -1;  // in the pipeline
  unsigned flags = 0;
  std::vector<unsigned> values;
};

Place find_filter(const Host& host, hid_t properties) {
  Place found;
  const int filters = checked(SLUICE_H5(host, H5Pget_nfilters)(properties), "count the filters");
  for (int index = 0; index < filters; ++index) {
    Place place{index, 0, std::vector<unsigned>(256)};  // the most that HDF5 gives out
    size_t count = place.values.size();
    const H5Z_filter_t id = SLUICE_H5(host, H5Pget_filter2)(
        properties, index, &place.flags, &count, place.values.data(), 0, nullptr, nullptr);
    if (checked(id, "give a filter's parameters") != kFilterId) continue;
    if (found.index >= 0) throw Error(Cause::bad_input, "the filter is set twice on one dataset");
    place.values.resize(std::min(count, place.values.size()));
    found = std::move(place);
  }
  checked(found.index, "list the filter");
  return found;
}

// HDF5 describes a float by the places of its fields, and allows many that no CPU has.
Type float_type(const Host& host, hid_t type, size_t width) {
  size_t sign = 0;
  size_t exponent = 0;
  size_t exponent_bits = 0;
  size_t fraction = 0;
  size_t fraction_bits = 0;
  checked(SLUICE_H5(host, H5Tget_fields)(type, &sign, &exponent, &exponent_bits, &fraction,
                                         &fraction_bits),
          "describe the type");
  const bool is_ieee = width <= 8 && sign == 8 * width - 1 && fraction == 0 &&
                       exponent == fraction_bits && exponent + exponent_bits == sign &&
                       SLUICE_H5(host, H5Tget_norm)(type) == H5T_NORM_IMPLIED &&
                       2 * (SLUICE_H5(host, H5Tget_ebias)(type) + 1) == size_t{1} << exponent_bits;
  if (!is_ieee) return Type::bytes;
  if (width == 8 && exponent_bits == 11) return Type::f64;
  if (width == 4 && exponent_bits == 8) return Type::f32;
  if (width == 2 && exponent_bits == 8) return Type::bf16;
  return width == 2 && exponent_bits == 5 ? Type::f16 : Type::bytes;
}

uint64_t fill_bits(const Host& host, hid_t properties, hid_t type, const Layout& layout) {
  H5D_fill_value_t state{};
  checked(SLUICE_H5(host, H5Pfill_value_defined)(properties, &state), "give the fill value");
  if (state != H5D_FILL_VALUE_USER_DEFINED) return 0;
  uint64_t bits = 0;
  checked(SLUICE_H5(host, H5Pget_fill_value)(properties, type, &bits), "give the fill value");
  const size_t width = width_of(layout.type);
  if (layout.big_endian)
    swap_bytes(std::as_writable_bytes(std::span(&bits, 1)).first(width), width);
  return bits;
}

Layout layout_of(const Host& host, hid_t properties, hid_t type) {
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = checked(SLUICE_H5(host, H5Pget_chunk)(properties, H5S_MAX_RANK, extents.data()),
                           "give the chunk's shape");
  Layout layout{.shape = {extents.begin(), extents.begin() + rank}};
  const size_t width = SLUICE_H5(host, H5Tget_size)(type);
  uint64_t bytes = width;
  for (const uint64_t extent : layout.shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes) || bytes > kMostChunkBytes) {
      throw Error(Cause::bad_input, "a chunk must be smaller than 4 GiB");
    }
  }
  layout.chunk_bytes = static_cast<uint32_t>(bytes);

  if (SLUICE_H5(host, H5Tget_class)(type) != H5T_FLOAT) return layout;
  const H5T_order_t order = SLUICE_H5(host, H5Tget_order)(type);
  if (order == H5T_ORDER_LE || order == H5T_ORDER_BE) layout.type = float_type(host, type, width);
  if (layout.type == Type::bytes) return layout;
  layout.big_endian = order == H5T_ORDER_BE;
  layout.fill_bits = fill_bits(host, properties, type, layout);
  return layout;
}

}  // namespace

void store_layout(const Host& host, hid_t properties, hid_t type) {
  const Place place = find_filter(host, properties);
  Parameters parameters = from_values(place.values);
  // What an earlier filter hands on is no longer numbers, and may have any length.
  parameters.layout = place.index == 0 ? layout_of(host, properties, type) : Layout{};
  const std::vector<unsigned> values = to_values(parameters);
  checked(SLUICE_H5(host, H5Pmodify_filter)(properties, kFilterId, place.flags, values.size(),
                                            values.data()),
          "store the filter's parameters");
}

}  // namespace sluice::hdf5
