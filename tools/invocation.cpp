#include "tools/invocation.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "engine/fpga/device.h"
#include "tools/commands.h"
#include "tools/output_file.h"
#include "tools/python.h"

namespace sluice::tools {

LoadedSettings Invocation::load() const {
  Environment environment = settings;
  environment.merge(sluice_environment());
  LoadedSettings loaded = as_usage([&] { return load_settings(environment); });
  for (const std::string& warning : loaded.warnings) warn(warning);
  FpgaDevice::configure(loaded.settings);
  return loaded;
}

ArrayOptions Invocation::array_options() const {
  const Settings given = load().settings;
  return {{.mode = mode.value_or(Mode{}),
           .fill = given.fill,
           .codec = given.codec,
           .device = given.device,
           .threads = given.threads,
           .largest_chunk = kBlockChunkBytes},
          type,
          shape,
          given.storage_bytes_per_second};
}

void Invocation::show(const Result& result) const {
  print(result, json);
  if (!result.failure.empty()) throw Error(Cause::damaged, result.failure);
}

void Invocation::start_job(Words command, const Words& rest) const {
  if (!command.empty() && command[0].starts_with('-')) {
    throw UsageError(fmt::format("run has no option {}; see sluice run --help", command[0]));
  }
  const bool dashes_are_ours = command.empty() && !rest.empty();
  command.insert(command.end(), rest.begin() + (dashes_are_ours ? 1 : 0), rest.end());
  if (command.empty()) throw UsageError("give a launcher, as in: sluice run -- mpirun ./model");
  show(run({load(), command, dry_run}));
}

void Invocation::decompress() const {
  if (json && OutputFile::is_stream(out) && out != "/dev/null") {
    throw UsageError("--json needs a file as OUT");
  }
  const Settings given = load().settings;
  const Result result = tools::decompress(in, out, given.threads, given.device);
  if (json) show(result);
}

void Invocation::predict() const {
  const std::array given{mode.has_value(), question.psnr.has_value(), question.ratio.has_value(),
                         question.bounds || plot};
  if (std::ranges::count(given, true) > 1) {
    throw UsageError("give only one of --mode, --psnr, --ratio and --bounds or --plot");
  }
  if (std::error_code absent; plot && std::filesystem::equivalent(*plot, in, absent)) {
    throw UsageError("--plot names the input");
  }
  Question asked = question;
  if (plot && !asked.bounds) asked.bounds = parse_bounds("1e-1,1e-2,1e-3,1e-4,1e-5,1e-6");
  const Result result = tools::predict(array_options(), asked, in);
  show(result);
  if (plot) hand_to_python({"plot-prediction", "--", *plot, in, as_json(result)});
}

}  // namespace sluice::tools
