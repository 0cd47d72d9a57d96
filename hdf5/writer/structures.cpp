#include "hdf5/writer/structures.h"

#include <fmt/format.h>

#include <algorithm>

#include "hdf5/parameters.h"
#include "hdf5/writer/layout_driver.h"
#include "hdf5/writer/local_field.h"

namespace sluice::hdf5 {
namespace {

template <class Result>
Result checked(Result result) {
  if (result >= 0) return result;
  std::string cause;
  const auto keep_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  throw Error(Cause::io, "HDF5 cannot describe the file: " + cause);
}

class Id {
 public:
  explicit Id(hid_t id) : id_(checked(id)) {}
  Id(const Id&) = delete;
  Id& operator=(const Id&) = delete;
  ~Id() { H5Idec_ref(id_); }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

hid_t native_type(Element element) {
  if (element == Element::f32) return H5T_NATIVE_FLOAT;
  if (element == Element::f64) return H5T_NATIVE_DOUBLE;
  if (element == Element::i32) return H5T_NATIVE_INT32;
  return element == Element::i64 ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT8;
}

std::vector<hsize_t> sizes_of(const Point& point) { return {point.begin(), point.end()}; }

void attach(hid_t object, const std::string& name, hid_t type, hsize_t count, const void* values) {
  const Id space(count == 1 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &count, nullptr));
  if (checked(H5Aexists(object, name.c_str())) > 0) checked(H5Adelete(object, name.c_str()));
  const Id attribute(H5Acreate2(object, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
  if (count > 0) checked(H5Awrite(attribute, type, values));
}

void attach(hid_t object, const std::string& name, const std::vector<double>& numbers) {
  attach(object, name, H5T_NATIVE_DOUBLE, numbers.size(), numbers.data());
}

void attach(hid_t object, const std::string& name, const std::string& text) {
  const Id type(H5Tcopy(H5T_C_S1));
  checked(H5Tset_size(type, text.size() + 1));
  checked(H5Tset_cset(type, H5T_CSET_UTF8));
  attach(object, name, type, 1, text.c_str());
}

// The filter is told to be lossless. If a program later changes part of a chunk, rounding the rest
// a second time could take it past its bound.
void set_filter(hid_t creation, const Field& field, const Point& chunk_shape) {
  const Layout layout{.type = field.coding.type,
                      .chunk_bytes = static_cast<uint32_t>(volume(chunk_shape) * field.width()),
                      .shape = chunk_shape};
  const std::vector<unsigned> values = to_values({.codec = field.coding.codec, .layout = layout});
  checked(H5Pset_filter(creation, kFilterId, H5Z_FLAG_OPTIONAL, values.size(), values.data()));
}

hid_t create_dataset(hid_t file, const Field& field, const Point& chunk_shape) {
  const int dimensions = static_cast<int>(field.shape.size());
  const Id space(H5Screate_simple(dimensions, sizes_of(field.shape).data(), nullptr));
  const Id creation(H5Pcreate(H5P_DATASET_CREATE));
  if (volume(field.shape) > 0) {
    checked(H5Pset_chunk(creation, dimensions, sizes_of(chunk_shape).data()));
    set_filter(creation, field, chunk_shape);
  }
  const Id link(H5Pcreate(H5P_LINK_CREATE));
  checked(H5Pset_create_intermediate_group(link, 1));
  return checked(H5Dcreate2(file, field.path.c_str(), native_type(field.element), space, link,
                            creation, H5P_DEFAULT));
}

void add_dataset(hid_t file, FileImage& image, const Field& field, const Point& chunk_shape,
                 std::span<const StoredChunk> chunks) {
  const Id dataset(create_dataset(file, field, chunk_shape));
  attach(dataset, "sluice_mode", to_string(field.coding.mode));
  io::Buffer placeholder;
  for (const StoredChunk& chunk : chunks) {
    placeholder.resize(std::max<size_t>(placeholder.size(), chunk.bytes));
    const std::vector<hsize_t> origin = sizes_of(origin_of(chunk.number, field.shape, chunk_shape));
    image.awaited_chunk = chunk.address;
    checked(
        H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, origin.data(), chunk.bytes, placeholder.data()));
    if (image.awaited_chunk != HADDR_UNDEF) {
      throw Error(Cause::unsupported, "this HDF5 does not put a chunk where its driver says");
    }
  }
}

void fill_image(FileImage& image, const Contents& contents, std::span<const Point> chunk_shapes,
                std::span<const StoredChunk> chunks) {
  const Id driver(register_layout_driver());
  const Id access(H5Pcreate(H5P_FILE_ACCESS));
  checked(use_layout_driver(access, driver, image));
  const Id file(H5Fcreate("layout", H5F_ACC_EXCL, H5P_DEFAULT, access));
  image.allocated_end = std::max(image.allocated_end, image.data_end);
  for (size_t i = 0; i < contents.fields.size(); ++i) {
    add_dataset(file, image, contents.fields[i], chunk_shapes[i],
                {std::ranges::lower_bound(chunks, i, {}, &StoredChunk::field),
                 std::ranges::upper_bound(chunks, i, {}, &StoredChunk::field)});
  }
  for (const auto& attribute : contents.attributes) {
    const Id object(H5Oopen(file, attribute.first.first.c_str(), H5P_DEFAULT));
    std::visit([&](auto& value) { attach(object, attribute.first.second, value); },
               attribute.second);
  }
  checked(H5Fflush(file, H5F_SCOPE_LOCAL));
}

}  // namespace

Structures describe_file(const Contents& contents, std::span<const Point> chunk_shapes,
                         std::vector<StoredChunk> chunks, uint64_t data_end) {
  std::ranges::sort(chunks, {}, [](auto& chunk) { return std::pair(chunk.field, chunk.number); });
  FileImage image{.data_end = data_end};
  fill_image(image, contents, chunk_shapes, chunks);
  image.tail.resize(std::max(image.allocated_end, data_end) - data_end);
  return {std::move(image.head), std::move(image.tail)};
}

}  // namespace sluice::hdf5
