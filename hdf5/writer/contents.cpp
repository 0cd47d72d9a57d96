#include "hdf5/writer/contents.h"

#include <fmt/format.h>

#include <filesystem>

#include "config/error.h"
#include "engine/buffers.h"

namespace sluice::hdf5 {
namespace {

constexpr double kMostFieldBytes = 0x1p56;
constexpr size_t kMostAttributeBytes = 60000;  // with its name, it must fit one header message

// As HDF5 reads a name: from the root, whatever the slashes.
std::string path_of(std::string_view name) {
  std::string path;
  for (const auto& part : std::filesystem::path(name).relative_path()) {
    if (!part.empty() && part != ".") path.append("/").append(part.native());
  }
  return path.empty() ? "/" : path;
}

[[noreturn]] void reject(std::string_view path, std::string_view problem) {
  throw Error(Cause::bad_input, fmt::format("{}: {}", path, problem));
}

void check_size(std::string_view path, const Point& shape, size_t width) {
  auto bytes = static_cast<double>(width);
  for (const uint64_t extent : shape) bytes *= static_cast<double>(std::max<uint64_t>(extent, 1));
  if (bytes > kMostFieldBytes) reject(path, "the shape has more than 2^56 bytes");
}

Type coded_type(Element element) {
  return element == Element::f32 ? Type::f32 : element == Element::f64 ? Type::f64 : Type::bytes;
}

}  // namespace

void Field::set_block(Box box, const std::byte* first, Point array_shape) {
  if (std::ranges::count(box.count, 0) > 0) box = {Point(shape.size()), Point(shape.size())};
  for (size_t d = 0; d < shape.size(); ++d) {
    if (box.start[d] > shape[d] || box.count[d] > shape[d] - box.start[d]) {
      reject(path, fmt::format("a block of {} from {} on leaves dimension {}, which has {}",
                               box.count[d], box.start[d], d, shape[d]));
    }
    if (array_shape[d] < box.count[d]) reject(path, "the block is larger than its memory_shape");
  }
  check_size(path, array_shape, width());
  if (!box.empty() && first == nullptr) reject(path, "the block's values are null");
  if (!box.empty() && is_device_memory(first)) reject(path, "the block is in a GPU's memory");
  block = std::move(box);
  values = first;
  memory_shape = std::move(array_shape);
}

void Contents::add_field(std::string_view name, Element element, Point shape, const Mode& mode) {
  const std::string path = path_of(name);
  if (path == "/") throw Error(Cause::bad_input, "a field needs a name");
  if (indexes.contains(path) || has_group(path)) reject(path, "the name is taken");
  for (size_t end = path.rfind('/'); end > 0; end = path.rfind('/', end - 1)) {
    if (indexes.contains(path.substr(0, end))) reject(path, "its group is a field");
  }
  check_size(path, shape, size_of(element));
  const Type type = coded_type(element);
  const Coding coding{.type = type,
                      .mode = type != Type::bytes && mode.lossy() ? mode : Mode{},
                      .codec = codec_for_storage(Codec::automatic),
                      .device = DeviceKind::cpu,
                      .checksum = true,
                      .largest_chunk = kBlockChunkBytes};
  const Point zeros(shape.size());
  fields.push_back({path, element, std::move(shape), coding, {zeros, zeros}, nullptr, zeros});
  indexes[path] = fields.size() - 1;
}

Field& Contents::field(std::string_view name) {
  const auto found = indexes.find(path_of(name));
  if (found == indexes.end()) reject(path_of(name), "no such field was added");
  return fields[found->second];
}

void Contents::set_attribute(std::string_view object, const std::string& name, Attribute value) {
  const std::string path = path_of(object);
  if (!indexes.contains(path) && !has_group(path)) reject(path, "no such field was added");
  if (name.empty()) reject(path, "an attribute needs a name");
  const size_t bytes = std::visit([](auto& all) { return std::span(all).size_bytes(); }, value);
  if (name.size() + bytes > kMostAttributeBytes) {
    reject(path, fmt::format("attribute {} has more than {} bytes", name, kMostAttributeBytes));
  }
  attributes[{path, name}] = std::move(value);
}

bool Contents::has_group(const std::string& path) const {
  const auto next = indexes.lower_bound(path + "/");
  return path == "/" || (next != indexes.end() && next->first.starts_with(path + "/"));
}

}  // namespace sluice::hdf5
