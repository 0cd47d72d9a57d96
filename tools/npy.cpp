#include "tools/npy.h"

#include <fmt/format.h>

#include <algorithm>

#include "config/error.h"
#include "config/numbers.h"
#include "config/text.h"

namespace sluice::tools {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLengthOffset = kMagic.size() + 2;
constexpr uint64_t kLongestHeader = uint64_t{16} << 20;

[[noreturn]] void refuse(const std::string& problem) { throw Error(Cause::damaged, problem); }

std::string read_text(const io::Storage& file, uint64_t position, size_t bytes) {
  std::string text(bytes, '\0');
  text.resize(file.read(position, std::as_writable_bytes(std::span(text))));
  return text;
}

// Splits the inside of a Python dictionary at its own commas, not those in brackets or strings.
std::vector<std::string_view> dictionary_entries(std::string_view text) {
  text = trim(text);
  if (!text.starts_with('{') || !text.ends_with('}')) refuse("it holds no dictionary");
  std::vector<std::string_view> entries;
  int depth = 0;
  char quote = 0;
  for (size_t start = 1, at = 1; at < text.size(); ++at) {
    const char letter = text[at];
    if (quote != 0) {
      if (letter == '\\') ++at;
      if (letter == quote) quote = 0;
    } else if (letter == '\'' || letter == '"') {
      quote = letter;
    } else if (depth == 0 && (letter == ',' || letter == '}')) {
      entries.push_back(text.substr(start, at - start));
      start = at + 1;
    } else if (letter == '(' || letter == '[' || letter == '{') {
      ++depth;
    } else if (letter == ')' || letter == ']' || letter == '}') {
      --depth;
    }
  }
  return entries;
}

std::string_view value_of(const std::vector<std::string_view>& entries, std::string_view key) {
  for (const std::string_view entry : entries) {
    const size_t colon = entry.find(':');
    if (colon != std::string_view::npos && trim(trim(entry.substr(0, colon)), "'\"") == key) {
      return trim(entry.substr(colon + 1));
    }
  }
  refuse(fmt::format("it has no {}", key));
}

NpyHeader parse_dictionary(std::string_view text, uint64_t text_offset) {
  const auto entries = dictionary_entries(text);
  NpyHeader header;
  header.data_offset = text_offset + text.size();
  const std::string_view dtype = value_of(entries, "descr");
  if (dtype.starts_with('\'') || dtype.starts_with('"')) {
    header.dtype = trim(dtype, "'\"");
    header.dtype_offset = text_offset + (dtype.data() - text.data()) + 1;
  }
  for (const std::string_view extent : split(trim(value_of(entries, "shape"), "()"), ',')) {
    header.shape.push_back(parse_whole_number(trim(extent, "L")));  // Python 2 wrote 3L
  }
  if (value_of(entries, "fortran_order") == "True") std::ranges::reverse(header.shape);
  return header;
}

NpyHeader read_after_magic(const io::Storage& file) {
  const auto read_whole = [&](uint64_t position, size_t bytes) {
    std::string text = read_text(file, position, bytes);
    if (text.size() < bytes) refuse("it is cut short");
    return text;
  };
  const int version = static_cast<uint8_t>(read_whole(kMagic.size(), 1)[0]);
  if (version < 1 || version > 3) refuse(fmt::format("version {} is unknown", version));
  const std::string digits = read_whole(kLengthOffset, version == 1 ? 2 : 4);
  uint64_t length = 0;
  for (size_t i = 0; i < digits.size(); ++i) {
    length |= uint64_t{static_cast<uint8_t>(digits[i])} << (8 * i);
  }
  if (length > kLongestHeader) refuse("it is longer than 16 MiB");
  const uint64_t text_offset = kLengthOffset + digits.size();
  return parse_dictionary(read_whole(text_offset, length), text_offset);
}

}  // namespace

std::optional<NpyHeader> read_npy_header(const io::Storage& file) {
  if (read_text(file, 0, kMagic.size()) != kMagic) return std::nullopt;
  try {
    return read_after_magic(file);
  } catch (const Error& error) {
    throw Error(error.cause(),
                fmt::format("{} has a bad .npy header: {}; --type bytes takes the file as it is",
                            file.name(), error.what()));
  }
}

}  // namespace sluice::tools
