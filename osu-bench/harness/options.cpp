#include "osu-bench/harness/options.h"

#include <CLI/CLI.hpp>
#include <map>

namespace osu {
namespace {

// MPI counts are ints.
constexpr size_t kLargestMessage = size_t{1} << 30;

size_t parse_size(const std::string& flag, const std::string& text) {
  const std::string complaint = "'" + text + "' is not a size such as 4096, 64k or 16MiB";
  if (text.find('-') != std::string::npos) throw CLI::ValidationError(flag, complaint);
  try {
    std::string digits = text;
    const CLI::AsSizeValue remove_unit(/*kb_is_1000=*/false);
    remove_unit(digits);
    return std::stoull(digits);
  } catch (const std::exception&) {
    throw CLI::ValidationError(flag, complaint);
  }
}

void set_sizes(const std::string& text, Options& options) {
  const size_t colon = text.find(':');
  const std::string min = colon == std::string::npos ? "" : text.substr(0, colon);
  const std::string max = colon == std::string::npos ? text : text.substr(colon + 1);
  if (!min.empty()) options.min_bytes = parse_size("-m", min);
  options.max_bytes =
      max.empty() ? std::max(options.max_bytes, options.min_bytes) : parse_size("-m", max);
  if (options.min_bytes > options.max_bytes) throw CLI::ValidationError("-m", "MIN is above MAX");
  if (options.max_bytes > kLargestMessage) throw CLI::ValidationError("-m", "the limit is 1 GiB");
}

// Adds an option that takes one of the words in `choices`, in any letter case.
template <typename Value>
CLI::Option* add_choice(CLI::App& app, const std::string& flags, const std::string& help,
                        const std::map<std::string, Value>& choices, Value& value) {
  const auto set = [choices, &value](const std::string& word) { value = choices.at(word); };
  return app.add_option_function<std::string>(flags, set, help)
      ->transform(CLI::IsMember(choices, CLI::ignore_case));
}

void add_osu_flags(CLI::App& app, Kind kind, Options& options) {
  app.add_option_function<std::string>(
         "-m,--message-size", [&](const std::string& text) { set_sizes(text, options); },
         "Message sizes in bytes, doubling from MIN to MAX (default 1:4m)")
      ->type_name("[MIN:]MAX");
  app.add_option_function<std::string>(
         "-M,--mem-limit",
         [&](const std::string& text) { options.memory_limit = parse_size("-M", text); },
         "Largest buffer of a rank (default 512m)")
      ->type_name("SIZE");
  app.add_option("-i,--iterations", options.iterations, "Timed rounds for each size")
      ->check(CLI::Range(1, 100'000'000));
  app.add_option("-x,--warmup", options.warmup, "Untimed rounds before those")
      ->check(CLI::Range(0, 100'000'000));
  if (has_window(kind)) {
    app.add_option("-W,--window-size", options.window, "Messages in flight (default 64)")
        ->check(CLI::Range(1, 65536));
  }
  if (kind == Kind::collective) {
    app.add_flag("--nonblocking", options.nonblocking, "Time the nonblocking call and its wait");
  }
  if (kind == Kind::collective || kind == Kind::file) {
    app.add_flag("-f,--full", options.full, "Also show the fastest and the slowest rank");
  }
  if (kind == Kind::pairs) {
    app.add_option("-p,--num-pairs", options.pairs, "Pairs of ranks (default: half the ranks)")
        ->check(CLI::Range(1, 100'000'000));
    app.add_option("-R,--print-rate", options.print_rate, "0 leaves out the message rate");
  }
  if (!goes_away(kind)) {
    app.add_flag("-z,--tail-lat", options.tails, "Also show percentiles of the rounds");
  }
  app.add_flag("-c,--validation", options.validate, "Check every round; fail above the tolerance");
  add_choice(app, "-T,--type", "Datatype (default mpi_float, or that of the data file)",
             {{"mpi_char", Type::bytes},
              {"mpi_int", Type::int32},
              {"mpi_float", Type::f32},
              {"mpi_double", Type::f64}},
             options.type);
}

void add_file_flags(CLI::App& app, Options& options) {
  app.add_option("--file", options.file, "The file to write, which must not exist")
      ->capture_default_str();
  app.add_flag("--keep", options.keep_file, "Leave the last round's file in place");
  add_choice(app, "--call", "The MPI_File call (default write_at_all)",
             {{"write", WriteCall::write},
              {"write_at", WriteCall::write_at},
              {"write_all", WriteCall::write_all},
              {"write_at_all", WriteCall::write_at_all}},
             options.write_call);
}

void add_away_flags(CLI::App& app, Options& options) {
  app.add_option_function<int>(
         "--away", [&](int milliseconds) { options.away_seconds = milliseconds / 1e3; },
         "Milliseconds outside MPI (default: twice the transfer, or 2000 when idle)")
      ->check(CLI::Range(0, 3'600'000));
  app.add_flag("--compute", options.computes, "Keep the core busy outside MPI instead of sleeping");
}

void add_gpu_flags(CLI::App& app, Kind kind, std::vector<std::string>& places) {
  app.add_option("-d,--accelerator", "Put the buffers on a GPU")
      ->type_name("TEXT")
      ->transform(CLI::IsMember({"cuda"}, CLI::ignore_case));
  if (!has_two_ranks(kind)) return;
  app.add_option("places", places, "Of rank 0's and rank 1's buffers: H for host, D for device")
      ->expected(2)
      ->transform(CLI::IsMember({"H", "D"}, CLI::ignore_case));
}

void take_type_from_name(bool type_given, Options& options) {
  const std::string name = CLI::detail::to_lower(options.data);
  if (!name.ends_with(".f32") && !name.ends_with(".f64")) return;
  const Type named = name.ends_with(".f32") ? Type::f32 : Type::f64;
  if (!type_given) options.type = named;
  if (options.type != named && options.type != Type::bytes) {
    throw CLI::ValidationError("-T", "the name of " + options.data + " says another type");
  }
}

}  // namespace

std::optional<int> parse_options(int argc, char** argv, Kind kind, bool prints, Options& options) {
  CLI::App app("An MPI benchmark that moves realistic data and checks what arrives.");
  add_osu_flags(app, kind, options);
  app.add_option("--data", options.data, "Raw values to send (default: a built-in terrain)")
      ->check(CLI::ExistingFile);
  app.add_option("--tolerance", options.tolerance, "Largest error that passes; implies -c");
  if (kind == Kind::file) add_file_flags(app, options);
  if (goes_away(kind)) add_away_flags(app, options);
  std::vector<std::string> places;
  add_gpu_flags(app, kind, places);
  try {
    app.parse(argc, argv);
    if (!(options.tolerance >= 0)) throw CLI::ValidationError("--tolerance", "must be 0 or more");
    take_type_from_name(app.count("--type") > 0, options);
  } catch (const CLI::ParseError& error) {
    if (prints) app.exit(error);
    return error.get_exit_code() == 0 ? 0 : 2;
  }
  if (kind == Kind::idle) {
    if (app.count("--message-size") == 0) options.min_bytes = options.max_bytes;
    options.iterations = options.iterations.value_or(1);
    options.warmup = options.warmup.value_or(0);
  }
  options.on_gpu.fill(app.count("--accelerator") > 0);
  if (places.size() == 2) options.on_gpu = {places[0] == "D", places[1] == "D"};
  options.validate |= app.count("--tolerance") > 0;
  return std::nullopt;
}

}  // namespace osu
