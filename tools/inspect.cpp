#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "io/reader.h"
#include "tools/commands.h"
#include "tools/description.h"
#include "tools/progress.h"

namespace sluice::tools {
namespace {

struct Contents {
  std::set<uint64_t> frames;
  std::set<std::string_view> types;
  std::set<std::string_view> codecs;
  double largest_bound = 0;
};

Contents survey(io::Reader& reader) {
  Contents contents;
  Progress progress("checking", reader.size());
  for (const io::Extent& extent : reader.extents()) {
    if (!contents.frames.insert(extent.frame.position).second) continue;
    const FrameInfo frame = reader.frame_info(extent);
    if (frame.type != Type::bytes) contents.types.insert(name_of(frame.type));
    if (!frame.stored) contents.codecs.insert(name_of(frame.codec));
    contents.largest_bound = std::max(contents.largest_bound, frame.bound);
    progress.reach(extent.offset);
  }
  return contents;
}

std::string listed(const std::set<std::string_view>& words, std::string_view otherwise) {
  return words.empty() ? std::string(otherwise) : fmt::format("{}", fmt::join(words, ","));
}

}  // namespace

Result inspect(const std::string& path) {
  const InputFile file(path);
  io::Reader reader(file.storage());
  const Contents contents = survey(reader);
  Result result{
      {{"version", uint64_t{reader.version()}}, {"type", listed(contents.types, "bytes")}}};
  if (const auto description = read_description(reader)) {
    result.fields.insert(result.fields.end(), {{"shape", description->shape},
                                               {"mode", to_string(description->mode)},
                                               {"fill", to_string(description->fill)}});
  }
  result.fields.insert(result.fields.end(), {{"codec", listed(contents.codecs, "none")},
                                             {"frames", uint64_t{contents.frames.size()}},
                                             {"raw_bytes", reader.size()},
                                             {"stored_bytes", file.size()},
                                             {"ratio", ratio_of(reader.size(), file.size())},
                                             {"largest_bound", contents.largest_bound}});
  return result;
}

}  // namespace sluice::tools
