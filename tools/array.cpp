#include "tools/array.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <limits>

#include "config/error.h"
#include "config/numbers.h"
#include "config/text.h"
#include "tools/npy.h"

namespace sluice::tools {
namespace {

constexpr size_t kMostDimensions = 64;

struct Element {
  std::string_view name;
  Type type;
  int fields = 1;
};

constexpr auto kNpyElements = std::to_array<Element>({{"f2", Type::f16},
                                                      {"f4", Type::f32},
                                                      {"f8", Type::f64},
                                                      {"c8", Type::f32, 2},
                                                      {"c16", Type::f64, 2}});
constexpr auto kExtensions = std::to_array<Element>({{".f16", Type::f16},
                                                     {".float16", Type::f16},
                                                     {".bf16", Type::bf16},
                                                     {".bfloat16", Type::bf16},
                                                     {".f32", Type::f32},
                                                     {".float32", Type::f32},
                                                     {".f64", Type::f64},
                                                     {".float64", Type::f64},
                                                     {".d64", Type::f64}});

std::optional<Element> look_up(std::span<const Element> elements, std::string_view name) {
  const auto found = std::ranges::find(elements, name, &Element::name);
  return found == elements.end() ? std::nullopt : std::optional(*found);
}

// The largest number stands for any that does not fit, since no file is that long.
uint64_t bytes_of(const Shape& shape, uint64_t element_bytes) {
  uint64_t bytes = element_bytes;
  for (const uint64_t extent : shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) bytes = std::numeric_limits<uint64_t>::max();
  }
  return bytes;
}

bool fits(const Shape& shape, const Array& array) {
  return bytes_of(shape, width_of(array.coding.type) * array.coding.fields) == array.values.bytes;
}

std::string misfit(const Shape& shape, const Array& array, const InputFile& file) {
  return fmt::format("{} holds {} bytes of {}, which is not an array of {}", file.storage().name(),
                     array.values.bytes, name_of(array.coding.type), fmt::join(shape, "x"));
}

// The last part of a name such as topo.2161x4320.f32 or U_100x500x500.f32 that is a shape.
std::optional<Shape> shape_in_name(std::string name) {
  std::ranges::replace_if(
      name, [](char letter) { return letter == '_' || letter == '-'; }, '.');
  std::optional<Shape> shape;
  for (const std::string_view part : split(name, '.')) {
    const auto extents = split(part, 'x');
    const bool short_numbers = std::ranges::all_of(extents, [](std::string_view extent) {
      return extent.size() < 19 && extent.find_first_not_of("0123456789") == std::string::npos;
    });
    if (extents.size() < 2 || extents.size() > kMostDimensions || !short_numbers) continue;
    shape.emplace(extents.size());
    std::ranges::transform(extents, shape->begin(), parse_whole_number);
  }
  return shape;
}

Array raw_array(const InputFile& file, const ArrayOptions& options) {
  const std::string& path = file.storage().name();
  const std::filesystem::path name = lower_case(std::filesystem::path(path).filename().string());
  const auto guess = look_up(kExtensions, name.extension().string());
  if (!options.type && !guess && (options.coding.mode.lossy() || options.shape)) {
    throw UsageError(fmt::format("the name {} does not tell the type of its values; give --type {}",
                                 path, one_of(words_of<Type>())));
  }
  Array array{{0, file.size()}, options.coding};
  array.coding.type = options.type.value_or(guess ? guess->type : Type::bytes);
  if (file.size() % width_of(array.coding.type) != 0) {
    throw Error(Cause::bad_input,
                fmt::format("{} has {} bytes, which is not a whole number of {} values", path,
                            file.size(), name_of(array.coding.type)));
  }
  const auto shape = shape_in_name(name);
  if (!shape || options.shape || array.coding.type == Type::bytes) return array;
  if (fits(*shape, array)) {
    array.coding.shape = *shape;
  } else {
    warn(misfit(*shape, array, file) + "; the shape in its name is ignored");
  }
  return array;
}

// The size of an element of "<i8" or "|b1"; 0 for strings, records and the like.
uint64_t number_bytes(std::string_view dtype) {
  const bool number = dtype.size() >= 2 && dtype.size() <= 3 && dtype.find_first_of("biufc") == 0 &&
                      dtype.find_first_not_of("0123456789", 1) == std::string_view::npos;
  return number ? parse_whole_number(dtype.substr(1)) : 0;
}

Array npy_array(const InputFile& file, const NpyHeader& header, const ArrayOptions& options) {
  const std::string& path = file.storage().name();
  const std::string_view dtype = trim(header.dtype, "<>|=");
  const uint64_t present = file.size() - header.data_offset;
  const uint64_t bytes = bytes_of(header.shape, number_bytes(dtype));
  if (bytes > present) {
    throw Error(Cause::damaged,
                fmt::format("{} is cut short: {} bytes follow its header, too few for {} of {}",
                            path, present, fmt::join(header.shape, "x"), header.dtype));
  }
  const auto element = look_up(kNpyElements, dtype);
  if (options.type && !(element && element->type == options.type)) {
    throw UsageError(fmt::format("{} holds {}, not {}; leave out --type", path,
                                 dtype.empty() ? "records" : dtype, name_of(*options.type)));
  }
  // Swapping is for lossy modes alone, so that a lossless file is the same through MPI-IO.
  const bool big_endian = header.dtype.starts_with('>');
  if (!element || (big_endian && (!options.coding.mode.lossy() ||
                                  header.data_offset % width_of(element->type) != 0))) {
    return {{header.data_offset, present}, options.coding};
  }
  Array array{{header.data_offset, bytes}, options.coding};
  array.coding.type = element->type;
  array.coding.fields = element->fields;
  if (header.shape.size() <= kMostDimensions) array.coding.shape = header.shape;
  if (big_endian) array.swap = {header.dtype_offset, array.values, width_of(element->type)};
  return array;
}

std::unique_ptr<io::Storage> open_regular_file(const std::string& path) {
  std::error_code ignored;  // opening it says more
  if (std::filesystem::is_directory(path, ignored)) {
    throw Error(Cause::io, fmt::format("cannot read {}: it is a folder", path));
  }
  if (path == "-" || std::filesystem::is_other(path, ignored)) {
    throw Error(Cause::io, fmt::format("cannot read {}: the input must be a regular file", path));
  }
  return io::open_file(path, io::Access::read);
}

}  // namespace

Shape parse_shape(std::string_view text) {
  std::string extents = lower_case(text);
  std::ranges::replace(extents, ',', 'x');
  const auto parts = split(extents, 'x');
  if (std::ssize(parts) != std::ranges::count(extents, 'x') + 1 || parts.size() > kMostDimensions) {
    throw Error(Cause::bad_input, fmt::format("{} is not a shape such as 20x180x360, of at most {} "
                                              "dimensions",
                                              in_quotes(text), kMostDimensions));
  }
  Shape shape(parts.size());
  std::ranges::transform(parts, shape.begin(), parse_whole_number);
  return shape;
}

void ByteSwap::apply(uint64_t offset, MutableBytes block) const {
  if (mark_offset >= offset && mark_offset - offset < block.size()) {
    block[mark_offset - offset] ^= std::byte{'<' ^ '>'};
  }
  const uint64_t end = std::min(values.end(), offset + block.size());
  for (uint64_t at = std::max(values.offset, offset); at + width <= end; at += width) {
    std::ranges::reverse(block.subspan(at - offset, width));
  }
}

InputFile::InputFile(const std::string& path)
    : storage_(open_regular_file(path)), size_(storage_->size()) {}

void InputFile::read(uint64_t offset, MutableBytes block,
                     const std::optional<ByteSwap>& swap) const {
  if (storage_->read(offset, block) != block.size()) {
    throw Error(Cause::io, fmt::format("{} became shorter while it was read", storage_->name()));
  }
  if (swap) swap->apply(offset, block);
}

Array find_array(const InputFile& file, const ArrayOptions& options) {
  const auto header = options.type == Type::bytes ? std::nullopt : read_npy_header(file.storage());
  Array array = header ? npy_array(file, *header, options) : raw_array(file, options);
  if (options.shape) {
    if (!fits(*options.shape, array)) throw UsageError(misfit(*options.shape, array, file));
    array.coding.shape = *options.shape;
  }
  if (array.coding.type == Type::bytes && array.coding.mode.lossy()) {
    warn(fmt::format(
        "{} is compressed losslessly, as bytes: {} applies only to f16, bf16, f32 and f64",
        file.storage().name(), to_string(array.coding.mode)));
    array.coding.mode = {};
  }
  return array;
}

}  // namespace sluice::tools
