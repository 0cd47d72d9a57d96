#include "tools/description.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config/error.h"
#include "config/numbers.h"
#include "config/text.h"

namespace sluice::tools {
namespace {

constexpr std::string_view kFirstLine = "array\n";

ByteSwap parse_swap(std::string_view text, uint64_t file_bytes) {
  Shape numbers;
  for (const std::string_view part : split(text, ' ')) numbers.push_back(parse_whole_number(part));
  if (numbers.size() == 4) {
    const ByteSwap swap{numbers[0], {numbers[1], numbers[2]}, numbers[3]};
    if ((swap.width == 2 || swap.width == 4 || swap.width == 8) &&
        swap.values.offset % swap.width == 0 && swap.values.offset <= file_bytes &&
        swap.values.bytes <= file_bytes - swap.values.offset) {
      return swap;
    }
  }
  throw Error(Cause::damaged, "the file's byte order is damaged: " + in_quotes(text));
}

}  // namespace

std::string describe(const Array& array) {
  const Coding& coding = array.coding;
  std::string text = fmt::format("{}mode={}\n", kFirstLine, to_string(coding.mode));
  if (!coding.fill.standard) text += fmt::format("fill={}\n", to_string(coding.fill));
  if (!coding.shape.empty()) text += fmt::format("shape={}\n", fmt::join(coding.shape, "x"));
  if (const auto& swap = array.swap) {
    text += fmt::format("swap={} {} {} {}\n", swap->mark_offset, swap->values.offset,
                        swap->values.bytes, swap->width);
  }
  return text;
}

std::optional<Description> read_description(const io::Reader& reader) {
  if (!reader.description().starts_with(kFirstLine)) return std::nullopt;
  Description description;
  for (const std::string_view line : split(reader.description(), '\n')) {
    const std::string_view value = line.substr(line.find('=') + 1);
    if (line.starts_with("mode=")) description.mode = parse_mode(value);
    if (line.starts_with("fill=")) description.fill = parse_fill(value);
    if (line.starts_with("shape=")) description.shape = parse_shape(value);
    if (line.starts_with("swap=")) description.swap = parse_swap(value, reader.size());
  }
  return description;
}

}  // namespace sluice::tools
