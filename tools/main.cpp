// The grammar of the arguments of `sluice`, and its exit status.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "config/numbers.h"
#include "config/table.h"
#include "config/text.h"
#include "tools/build_facts.h"
#include "tools/commands.h"
#include "tools/invocation.h"
#include "tools/model.h"
#include "tools/python.h"

namespace sluice::tools {
namespace {

enum Status : uint8_t { kSuccess = 0, kFailure = 1, kWrongCall = 2 };

// SLUICE_MIN_BYTES is --min-bytes.
std::string option_for(std::string_view setting) {
  std::string name = "--" + lower_case(setting.substr(kSettingPrefix.size()));
  std::ranges::replace(name, '_', '-');
  return name;
}

double parse_goal(std::string_view text) {
  const double least = parse_number(text);
  if (least <= 0) throw Error(Cause::bad_input, "a goal must be above 0");
  return least;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("sluice {}", kVersion));
    app_.require_subcommand(0, 1);
    add_json(app_);
    add_run();
    add("info", "Show the build, devices, transports and settings in force.",
        [this] { print_info(call_.load(), call_.json); });
    add_file_commands();
    add_checks();
    add_predict();
    add_hdf5();
    add_model();
    for (const auto& [name, help] : kPythonCommands) {
      add(std::string(name), std::string(help),
          [] { throw UsageError("give one command, with its options after it"); });
    }
  }

  int execute(Words arguments) {
    // All that follows the -- of `run` is the launcher's, and is never parsed.
    const auto command = std::ranges::find_if(arguments, [](auto& word) { return word[0] != '-'; });
    if (command != arguments.end() && *command == "run") {
      const auto dashes = std::find(command, arguments.end(), "--");
      launcher_.assign(dashes, arguments.end());
      arguments.erase(dashes, arguments.end());
    }
    const auto is_json = [](const std::string& word) { return word == "--json"; };
    const auto first = std::ranges::find_if_not(arguments, is_json);
    for (const PythonCommand& each : kPythonCommands) {
      if (first != arguments.end() && *first == each.name) hand_to_python(arguments);
    }
    std::ranges::reverse(arguments);
    try {
      app_.parse(arguments);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw UsageError(fmt::format("{}; see --help", error.what()));
    }
    if (!app_.get_subcommands().empty()) return kSuccess;
    fmt::print(stderr, "{}", app_.help());
    return kWrongCall;
  }

 private:
  void add_json(CLI::App& command) {
    command.add_flag("--json", call_.json, "Print one JSON object.");
  }

  CLI::App& add(const std::string& name, const std::string& help, std::function<void()> action) {
    CLI::App& command = *app_.add_subcommand(name, help)->callback(std::move(action));
    add_json(command);
    return command;
  }

  void add_setting(CLI::App& command, const SettingRow& row) {
    const auto store = [this, &row](const std::string& text) {
      Settings scratch;
      const std::string value = text.empty() && row.name == "SLUICE_VERIFY" ? "on" : text;
      as_usage([&] { row.set(scratch, value, option_for(row.name)); });
      call_.settings[row.name] = value;
    };
    const std::string help = fmt::format("{} Default: {}.", row.help, row.default_value);
    auto* option = command.add_option_function<std::string>(option_for(row.name), store, help);
    if (row.name == "SLUICE_VERIFY") option->expected(0, 1);
  }

  void add_run() {
    CLI::App& command = add("run", "Run an MPI job with Sluice in every rank.", [this] {
      call_.start_job(app_.get_subcommand("run")->remaining(), launcher_);
    });
    command.prefix_command()->footer(
        fmt::format("A mode is {}.\n\nExample: sluice run --mode abs:1e-4 -- mpirun -n 64 ./model",
                    accepted_modes()));
    command.add_flag("--dry-run", call_.dry_run, "Show what would be run.");
    command.add_option_function<std::string>(
        "--config", [this](auto& path) { call_.settings[std::string(kConfigVariable)] = path; },
        "A file of settings.");
    for (const SettingRow& row : setting_table()) add_setting(command, row);
  }

  template <class Value>
  static void add_parsed(CLI::App& command, const std::string& name, std::optional<Value>& value,
                         Value (*parse)(std::string_view), const std::string& help) {
    const auto store = [&value, name, parse](const std::string& text) {
      value = as_usage([&] { return parse(text); }, name + ": ");
    };
    command.add_option_function<std::string>(name, store, help);
  }

  void add_device_options(CLI::App& command) {
    for (const char* name : {"SLUICE_DEVICE", "SLUICE_XCLBIN", "SLUICE_FPGA_TIMEOUT"}) {
      add_setting(command, *find_setting(name));
    }
  }

  void add_array_options(CLI::App& command) {
    add_parsed(command, "--mode", call_.mode, parse_mode,
               accepted_modes() + ". Default: lossless.");
    for (const char* name : {"SLUICE_CODEC", "SLUICE_FILL", "SLUICE_THREADS"}) {
      add_setting(command, *find_setting(name));
    }
    add_device_options(command);
    add_parsed(command, "--type", call_.type, parse_choice<Type>,
               one_of(words_of<Type>()) + ". Default: from the header or the name.");
    add_parsed(command, "--shape", call_.shape, parse_shape, "AxBxC, slowest dimension first.");
    command.add_option("IN", call_.in, "A raw or .npy array.")->required();
  }

  void add_file_commands() {
    CLI::App& compressing = add("compress", "Compress a raw or .npy array.", [this] {
      call_.show(compress(call_.array_options(), call_.in, call_.out));
    });
    add_array_options(compressing);
    add_setting(compressing, *find_setting("SLUICE_STORAGE"));
    compressing.add_option("OUT", call_.out, "The compressed file.")->required();

    CLI::App& decompressing =
        add("decompress", "Give back the plain file.", [this] { call_.decompress(); });
    add_device_options(decompressing);
    add_setting(decompressing, *find_setting("SLUICE_THREADS"));
    decompressing.add_option("IN", call_.in, "A compressed file.")->required();
    decompressing.add_option("OUT", call_.out, "The plain file, or - for standard output.")
        ->required();
  }

  void add_checks() {
    add("inspect", "Check a compressed file, and show what it holds.",
        [this] { call_.show(inspect(call_.in)); })
        .add_option("FILE", call_.in, "A compressed file.")
        ->required();

    CLI::App& verifying = add("verify", "Compare a compressed file with its original.", [this] {
      const Settings given = call_.load().settings;
      call_.show(verify(call_.original, call_.in, call_.mode, given.fill, given.threads));
    });
    add_parsed(verifying, "--mode", call_.mode, parse_mode, "A promise to check besides its own.");
    add_setting(verifying, *find_setting("SLUICE_FILL"));
    add_setting(verifying, *find_setting("SLUICE_THREADS"));
    verifying.add_option("ORIGINAL", call_.original, "The plain file.")->required();
    verifying.add_option("FILE", call_.in, "The compressed file.")->required();

    add_array_options(add("bench", "Time the codec in memory, beside memcpy.",
                          [this] { call_.show(bench(call_.array_options(), call_.in)); }));
  }

  void add_predict() {
    CLI::App& command =
        add("predict", "Predict ratio, time and PSNR from a sample.", [this] { call_.predict(); });
    add_array_options(command);
    add_setting(command, *find_setting("SLUICE_STORAGE"));
    add_parsed(command, "--bounds", call_.question.bounds, parse_bounds,
               "A row for each of these, as in rel:1e-2,1e-3,abs:0.5.");
    add_parsed(command, "--psnr", call_.question.psnr, parse_goal,
               "Find the largest bound that gives so many dB.");
    add_parsed(command, "--ratio", call_.question.ratio, parse_goal,
               "Find the smallest bound that gives this ratio.");
    command.add_flag("--exact-range", call_.question.exact_range,
                     "Read all of a large file for its range.");
    command.add_option_function<std::string>(
        "--plot", [this](auto& path) { call_.plot = path; },
        "Draw the bounds into a .png, .svg or .pdf file. Needs matplotlib.");
  }

  void add_hdf5() {
    CLI::App& command = add("hdf5", "Show the parameters of the HDF5 filter for a mode.", [this] {
      const Settings given = call_.load().settings;
      call_.show(describe_hdf5_filter(call_.mode.value_or(Mode{}), given.fill, given.codec));
    });
    add_parsed(command, "--mode", call_.mode, parse_mode,
               accepted_modes() + ". Default: lossless.");
    add_setting(command, *find_setting("SLUICE_CODEC"));
    add_setting(command, *find_setting("SLUICE_FILL"));
  }

  void add_model() {
    CLI::App& command = add("model", "Predict the time of each collective, at any scale.",
                            [this] { print_model(model_, call_.json); });
    for (const ModelOption& option : model_options()) {
      const auto store = [this, &option](const std::string& text) {
        as_usage([&] { option.set(model_, text); }, fmt::format("{}: ", option.name));
      };
      command.add_option_function<std::string>(option.name, store, option.help);
    }
  }

  CLI::App app_{"Sluice makes MPI jobs send and write fewer bytes.", "sluice"};
  Invocation call_;
  Words launcher_;
  ModelInputs model_;
};

int complain(Status status, const char* message) {
  std::fflush(stdout);
  std::fprintf(stderr, "sluice: %s\n", message);
  return status;
}

}  // namespace
}  // namespace sluice::tools

int main(int argc, char** argv) {
  using namespace sluice::tools;
  try {
    const int status = CommandLine().execute({argv + 1, argv + argc});
    if (std::fflush(stdout) == 0) return status;
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  } catch (const UsageError& error) {
    return complain(kWrongCall, error.what());
  } catch (const std::bad_alloc&) {
    return complain(kFailure, "out of memory");
  } catch (const std::exception& error) {
    return complain(kFailure, error.what());
  }
}
