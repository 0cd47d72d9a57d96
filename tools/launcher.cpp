#include "tools/launcher.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "config/error.h"
#include "config/text.h"
#include "tools/build_facts.h"

namespace sluice::tools {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLibraryName = "libsluice.so";
constexpr std::string_view kPreload = "LD_PRELOAD";

enum class Launcher : uint8_t { other, open_mpi, hydra, srun };

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

std::string joined(std::string_view list, char separator, std::string_view more) {
  return list.empty() ? std::string(more) : fmt::format("{}{}{}", list, separator, more);
}

// Ours goes last: a sanitizer must come first, and a profiler then times the calls as made.
std::string with_library(std::string preloads, const std::string& library) {
  std::ranges::replace(preloads, ' ', ':');
  std::string others;
  for (const std::string_view other : split(preloads, ':')) {
    if (fs::path(other).filename() != kLibraryName) others = joined(others, ':', other);
  }
  return joined(others, ':', library);
}

// The program behind a name, as execvp would find it; empty if there is none.
fs::path resolve(const std::string& name) {
  std::error_code ignored;
  if (name.find('/') != std::string::npos) return fs::canonical(name, ignored);
  const std::string folders = variable("PATH");
  for (const std::string_view folder : split(folders, ':')) {
    const fs::path path = fs::path(folder) / name;
    if (access(path.c_str(), X_OK) == 0) return fs::canonical(path, ignored);
  }
  return {};
}

// `mpirun` may be either MPI's: its real name tells, or else the programs installed with it.
Launcher identify(const std::string& word) {
  const std::string name = fs::path(word).filename();
  if (name == "srun") return Launcher::srun;
  if (!name.starts_with("mpirun") && !name.starts_with("mpiexec") && name != "orterun" &&
      name != "prterun") {
    return Launcher::other;
  }
  const fs::path program = resolve(word);
  const std::string real_name = program.filename();
  if (real_name == "orterun" || real_name == "prterun" || real_name.ends_with(".openmpi")) {
    return Launcher::open_mpi;
  }
  if (real_name.ends_with(".hydra")) return Launcher::hydra;
  if (real_name != "mpirun" && real_name != "mpiexec") return Launcher::other;
  if (fs::exists(program.parent_path() / "ompi_info")) return Launcher::open_mpi;
  return fs::exists(program.parent_path() / "mpiexec.hydra") ? Launcher::hydra : Launcher::other;
}

// A preload on the command line would replace ours, so it gets ours too.
void extend_given_preloads(Words& command, const std::string& library) {
  for (size_t at = 1; at < command.size(); ++at) {
    std::string& word = command[at];
    const std::string& before = command[at - 1];
    if (word.starts_with("LD_PRELOAD=")) {
      word = "LD_PRELOAD=" + with_library(word.substr(kPreload.size() + 1), library);
    } else if (word == kPreload && at + 1 < command.size() && before.starts_with('-') &&
               (trim(before, "-") == "env" || trim(before, "-") == "genv")) {
      command[at + 1] = with_library(command[at + 1], library);
    }
  }
}

// The variables as entries of mca_base_env_list. Given just a name, Open MPI 4 misreads a value
// that holds a =. Given the value, it ends it at a semicolon, so rules are put on lines instead.
std::string open_mpi_list(const Environment& variables) {
  std::string list;
  for (auto [name, value] : variables) {
    if (name == "SLUICE_RULES") {
      std::string lines;
      for (const Rule& rule : parse_rules(value)) {
        lines = joined(lines, '\n', to_string(std::vector{rule}));
      }
      value = lines;
    }
    const bool by_name = value.find('=') == std::string::npos;
    if (!by_name && value.find(';') != std::string::npos) {
      throw Error(Cause::unsupported,
                  fmt::format("{} holds both = and ; and so can reach other hosts only if the "
                              "command is a launcher, without mca_base_env_list",
                              name));
    }
    list = joined(list, ';', by_name ? name : name + "=" + value);
  }
  return list;
}

// -x holds for one program of an MPMD job, and cannot be mixed with mca_base_env_list.
void forward_through_open_mpi(Launch& launch, size_t launcher) {
  Words& command = launch.command;
  const auto list = std::ranges::find(command, "mca_base_env_list");
  if (list != command.end() && list + 1 != command.end()) {
    list[1] = joined(open_mpi_list(launch.variables), ';', list[1]);
    return;
  }
  const std::string list_variable = "OMPI_MCA_mca_base_env_list";
  if (const std::string given = variable(list_variable); !given.empty()) {
    launch.variables[list_variable] = joined(open_mpi_list(launch.variables), ';', given);
    return;
  }
  Words options;
  for (const auto& entry : launch.variables) options.insert(options.end(), {"-x", entry.first});
  for (size_t at = command.size(); at-- > launcher;) {
    if (at != launcher && command[at] != ":") continue;
    command.insert(command.begin() + at + 1, options.begin(), options.end());
  }
}

// Hydra forwards everything unless told otherwise; -genv holds even then.
void forward_through_hydra(Launch& launch, size_t launcher) {
  Words options;
  for (const auto& [name, value] : launch.variables) {
    options.insert(options.end(), {"-genv", name, value});
  }
  launch.command.insert(launch.command.begin() + launcher + 1, options.begin(), options.end());
}

// srun forwards everything unless --export, or the variable that sbatch leaves, says otherwise.
void forward_through_srun(Launch& launch, size_t launcher) {
  std::string names;
  for (const auto& entry : launch.variables) names = joined(names, ',', entry.first);
  const auto extended = [&](const std::string& exported) {
    const std::string word = upper_case(exported);
    if (word == "ALL" || word.starts_with("ALL,")) return exported;
    return joined(word == "NONE" ? "" : exported, ',', names);
  };
  constexpr std::string_view kOption = "--export=";
  for (size_t at = launcher + 1; at < launch.command.size(); ++at) {
    std::string& word = launch.command[at];
    if (word.starts_with(kOption)) {
      word = std::string(kOption) + extended(word.substr(kOption.size()));
    } else if (launch.command[at - 1] == "--export") {
      word = extended(word);
    }
  }
  for (const std::string name : {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"}) {
    if (const std::string given = variable(name); !given.empty()) {
      launch.variables[name] = extended(given);
    }
  }
}

// A script may call any launcher. Only Open MPI needs telling, and version 4 reads this list,
// which its --tune files fill, beside any -x of the script's own.
void forward_through_script(Launch& launch) {
  const std::string list = "OMPI_MCA_mca_base_env_list_internal";
  launch.variables[list] = joined(variable(list), ';', open_mpi_list(launch.variables));
}

// LD_PRELOAD has no way to quote a space, so such a folder goes on the search path instead.
std::string preloadable_name(const fs::path& library, Environment& variables) {
  if (library.string().find_first_of(":;") != std::string::npos) {
    throw Error(Cause::unsupported,
                fmt::format("cannot preload {}: its path has a : or a ;", library.string()));
  }
  if (library.string().find(' ') == std::string::npos) return library;
  const std::string others = variable("LD_LIBRARY_PATH");
  variables["LD_LIBRARY_PATH"] =
      library.parent_path().string() + (others.empty() ? "" : ":") + others;
  return library.filename();
}

}  // namespace

fs::path library_path() {
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path built = programs.parent_path() / "lib" / kLibraryName;
  const fs::path installed = (programs / kInstalledLibraries / kLibraryName).lexically_normal();
  return !fs::exists(built) && fs::exists(installed) ? installed : built;
}

Launch plan_launch(const Words& command, const fs::path& library, const Environment& settings) {
  Launch launch{command, settings};
  const std::string name = preloadable_name(library, launch.variables);
  launch.variables[std::string(kPreload)] = with_library(variable(std::string(kPreload)), name);
  extend_given_preloads(launch.command, name);

  // The launcher need not come first: `time mpirun ...` works too.
  for (size_t at = 0; at < command.size(); ++at) {
    const Launcher launcher = identify(command[at]);
    if (launcher == Launcher::open_mpi) forward_through_open_mpi(launch, at);
    if (launcher == Launcher::hydra) forward_through_hydra(launch, at);
    if (launcher == Launcher::srun) forward_through_srun(launch, at);
    if (launcher != Launcher::other) return launch;
  }
  forward_through_script(launch);
  return launch;
}

}  // namespace sluice::tools
