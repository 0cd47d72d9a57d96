// What people type, and the headers of the command's input. The first byte picks the parser.
#include "config/settings.h"

#include <fmt/format.h>

#include "config/table.h"
#include "tests/fuzz/memory_file.h"
#include "tools/array.h"

namespace sluice::tools {
void warn(std::string_view /*message*/) {}
}  // namespace sluice::tools

namespace sluice::fuzz {
namespace {

enum Kind : uint8_t { settings_file, npy_file, shape_option, first_setting };

void load_file(Bytes content) {
  const MemoryFile file(content);
  const Settings settings = load_settings({{std::string(kConfigVariable), file.path()}}).settings;
  shared_settings(settings);
  std::ignore = settings.selects_file("/scratch/run/step-0001.viz");
  std::ignore = settings.mode_for({Family::send, Type::f32, "halo", 12});
  std::ignore = settings.mode_for({.family = Family::file_write, .file = "out/a.viz"});
}

void find_npy_array(Bytes content) {
  const MemoryFile file(content);
  const tools::Array array =
      tools::find_array(tools::InputFile(file.path()), {{.mode = {.abs = 1}}, {}, {}});
  require(array.values.end() <= content.size(), "an array lies inside its file");
  Buffer swapped(content.begin(), content.end());
  if (array.swap) array.swap->apply(0, swapped);
}

// Ranks compare their settings as text, and `sluice info` prints it for use.
void set_and_show(const SettingRow& row, std::string_view text) {
  Settings first;
  row.set(first, text, row.name);
  const std::string shown = row.show(first);
  if (shown.empty()) return;
  try {
    Settings second;
    row.set(second, shown, row.name);
    require(row.show(second) == shown, fmt::format("{}={} reads back", row.name, shown));
  } catch (const Error& error) {
    require(false, error.what());
  }
}

void parse_any_text(Bytes input) {
  if (input.empty()) throw Error(Cause::bad_input, "no parser is picked");
  const size_t kind = std::to_integer<size_t>(input[0]) % (first_setting + setting_table().size());
  const Bytes rest = input.subspan(1);
  const std::string_view text(reinterpret_cast<const char*>(rest.data()), rest.size());
  try {
    if (kind == settings_file) load_file(rest);
    if (kind == npy_file) find_npy_array(rest);
    if (kind == shape_option) tools::parse_shape(text);
    if (kind >= first_setting) set_and_show(setting_table()[kind - first_setting], text);
  } catch (const tools::UsageError& error) {
    throw Error(Cause::bad_input, error.what());
  }
}

Seeds text_seeds() {
  Seeds seeds;
  const auto add = [&](size_t kind, std::string text) {
    text.insert(text.begin(), static_cast<char>(kind));
    const Bytes bytes = std::as_bytes(std::span(text));
    seeds.emplace_back(bytes.begin(), bytes.end());
  };
  const std::string file =
      "# a comment\r\nexport SLUICE_MODE=abs:1d-4,pwrel:0.01 # another\nSLUICE_FILL=-1,1e30\n"
      "SLUICE_RULES=\"call=send tag=10-19 type=f32 comm=ha* mode=rel:1e-4;\n file=*.viz "
      "mode=ratio:8\"\nSLUICE_FILES='*.viz,out/*'\nSLUICE_LINK=10gbit\nSLUICE_MIN_BYTES=64KiB\n";
  add(settings_file, file);
  const MemoryFile typed(std::as_bytes(std::span(file)));
  const Settings settings = load_settings({{std::string(kConfigVariable), typed.path()}}).settings;
  for (size_t row = 0; row < setting_table().size(); ++row) {
    const std::string shown = setting_table()[row].show(settings);
    if (!shown.empty()) add(first_setting + row, shown);
  }
  for (const char* type : {"'<f4'", "'>f8'", "'>c8'", "'|b1'", "[('a', '<i4', (2,))]"}) {
    const auto header =
        fmt::format("{{'descr': {}, 'fortran_order': True, 'shape': (2L, 3), }}", type);
    add(npy_file, fmt::format("\x93NUMPY\1{0}{1}{0}{2:<166}", '\0', char{118}, header));
  }
  add(shape_option, "20X180,360");
  return seeds;
}

}  // namespace

const Parser kSettings{"settings", parse_any_text, text_seeds};

}  // namespace sluice::fuzz
