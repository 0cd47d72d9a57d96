// What the program has said that a file is to hold.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "engine/pipeline.h"
#include "hdf5/writer/box.h"

namespace sluice::hdf5 {

enum class Element : uint8_t { f32, f64, i32, i64, u8 };

constexpr size_t size_of(Element element) {
  if (element == Element::u8) return 1;
  return element == Element::f32 || element == Element::i32 ? 4 : 8;
}

struct Field {
  std::string path;
  Element element = Element::u8;
  Point shape;
  Coding coding;

  Box block;  // of this rank
  const std::byte* values = nullptr;
  Point memory_shape;

  [[nodiscard]] size_t width() const { return size_of(element); }
  [[nodiscard]] Window window() const { return {block.start, memory_shape, width()}; }
  void set_block(Box box, const std::byte* first, Point array_shape);
};

using Attribute = std::variant<std::string, std::vector<double>>;

// The methods throw an Error that names what is wrong.
struct Contents {
  std::vector<Field> fields;
  std::map<std::string, size_t> indexes;                                // of the fields, by path
  std::map<std::pair<std::string, std::string>, Attribute> attributes;  // by object and name
  double most_extra = 1.25;

  void add_field(std::string_view name, Element element, Point shape, const Mode& mode);
  Field& field(std::string_view name);
  void set_attribute(std::string_view object, const std::string& name, Attribute value);

 private:
  [[nodiscard]] bool has_group(const std::string& path) const;
};

}  // namespace sluice::hdf5
