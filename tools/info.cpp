#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "config/table.h"
#include "config/text.h"
#include "engine/device.h"
#include "engine/targets.h"
#include "engine/zfp/library.h"
#include "tools/build_facts.h"
#include "tools/commands.h"
#include "tools/launcher.h"
#include "tools/machine_info.h"
#include "transports/environment.h"
#include "transports/fabric_transport.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::ordered_json;

Json part(bool available, const std::string& detail) {
  return {{"available", available}, {"detail", detail}};
}

Json file_part(const std::filesystem::path& path) {
  const bool exists = std::filesystem::exists(path);
  return part(exists, exists ? path.string() : path.string() + " is missing");
}

Json libraries() {
  const std::filesystem::path loader = library_path();
  Json parts{{"loader", file_part(loader)}};
  for (const std::string mpi : {"openmpi", "mpich"}) {
    const auto module = loader.parent_path() / fmt::format("libsluice-{}.so", mpi);
    const bool built = std::ranges::count(split(kBuiltMpis, ';'), mpi) > 0;
    parts[mpi] = built || std::filesystem::exists(module)
                     ? file_part(module)
                     : part(false, "the build did not find this MPI; name it with -DSLUICE_MPICC");
  }
  return parts;
}

template <class Choice>
Json choices(const std::string& detail) {
  Json parts;
  for (const std::string_view word : words_of<Choice>()) {
    if (word != "auto") parts[std::string(word)] = part(true, detail);
  }
  return parts;
}

Json codec_parts() {
  Json parts = choices<Codec>("built in");
  try {
    zfp::require_library();
  } catch (const Error& error) {
    parts["zfp"] = part(false, error.what());
  }
  return parts;
}

Json device_parts() {
  Json parts = choices<DeviceKind>("");
  for (const auto& [word, entry] : parts.items()) {
    if (entry["available"] != true) continue;
    try {
      entry = part(true, find_device(parse_choice<DeviceKind>(word)).description());
    } catch (const Error& error) {
      entry = part(false, error.what());
    }
  }
  return parts;
}

Json fabric_part(TransportKind kind) {
  try {
    const FabricDescription found = open_fabric(kind, {})->describe();
    const std::string card = found.card.empty() ? "" : " on " + found.card;
    Json entry = part(true, fmt::format("{}, {}{}", found.library, found.provider, card));
    entry["provider"] = found.provider;
    entry["card"] = found.card;
    return entry;
  } catch (const Error& error) {
    return part(false, error.what());
  }
}

Json transport_parts() {
  const DefaultEnvironment logs{"UCX_LOG_FILE=stderr"};  // or its warnings would spoil the JSON
  Json parts = choices<TransportKind>("built in");
  for (const auto& [word, entry] : parts.items()) {
    if (entry["available"] != true) continue;
    const auto kind = parse_choice<TransportKind>(word);
    if (kind != TransportKind::mpi) entry = fabric_part(kind);
  }
  return parts;
}

Json settings_in_force(const LoadedSettings& loaded) {
  Json settings;
  for (const SettingRow& row : setting_table()) {
    const auto origin = loaded.origins.find(row.name);
    settings[row.name] = {{"value", row.show(loaded.settings)},
                          {"origin", origin == loaded.origins.end() ? "default" : origin->second}};
  }
  return settings;
}

void print_text(const Json& info) {
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  fmt::print("Sluice {}, {} build, {}\n", kVersion, kBuildType, kCompiler);
  fmt::print("CPU vector path: {} (this CPU can run {})\n", cpu_target(),
             fmt::join(cpu_targets(), ", "));
  for (const std::string section : {"libraries", "codecs", "devices", "transports"}) {
    fmt::print("\n{}\n", section);
    for (const auto& [name, entry] : info[section].items()) {
      fmt::print("  {:<12}{:<8}{}\n", name, entry["available"] == true ? "yes" : "absent",
                 text(entry["detail"]));
    }
  }
  print_machine(info["topology"]);
  fmt::print("\nsettings\n");
  for (const auto& [name, entry] : info["settings"].items()) {
    fmt::print("  {:<24}{:<12} ({})\n", name, text(entry["value"]), text(entry["origin"]));
  }
}

}  // namespace

void print_info(const LoadedSettings& loaded, bool json) {
  const Json info{{"version", kVersion},
                  {"build", {{"type", kBuildType}, {"compiler", kCompiler}}},
                  {"vector_path", cpu_target()},
                  {"vector_paths", cpu_targets()},
                  {"libraries", libraries()},
                  {"codecs", codec_parts()},
                  {"devices", device_parts()},
                  {"transports", transport_parts()},
                  {"topology", describe_machine()},
                  {"settings", settings_in_force(loaded)}};
  if (json) {
    fmt::print("{}\n", info.dump(-1, ' ', false, Json::error_handler_t::replace));
  } else {
    print_text(info);
  }
}

}  // namespace sluice::tools
