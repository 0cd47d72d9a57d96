#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "pmpi/report/totals.h"

namespace sluice::pmpi::report {
namespace {

struct Reason {
  std::string_view key;
  std::string_view advice;
};

constexpr std::array<Reason, kSkips> kReasons = {{
    {"same host", "shared memory is faster than coding; SLUICE_POLICY=always codes anyway"},
    {"too small", "under SLUICE_MIN_BYTES"},
    {"mode off", "a setting or rule says off"},
    {"not faster", "on this link, coding would cost more time than it saves"},
    {"did not shrink", "noise, or full precision; a bound such as rel:1e-4 may help"},
    {"paused", "by MPI_Pcontrol(0)"},
    {"unknown peer", "the peer is outside MPI_COMM_WORLD"},
    {"not accelerated", "a call, or a use of it, that Sluice passes on"},
    {"estimate only", "SLUICE_POLICY=estimate changes nothing"},
    {"file not selected", "SLUICE_FILES does not match the file's name"},
    {"file has plain content", "the file was not empty when it was opened"},
    {"file unsupported", "the file is used in a way that needs plain bytes"},
}};

Sums::Calls sum_of(const Sums& sums, size_t families) {
  Sums::Calls all{};
  for (const Sums::Calls& family : std::span(sums.families).first(families)) {
    all.calls += family.calls;
    all.compressed += family.compressed;
    all.raw_bytes += family.raw_bytes;
    all.wire_bytes += family.wire_bytes;
  }
  return all;
}

uint64_t cpu_bytes(const Sums& sums) {
  uint64_t bytes = sum_of(sums, kFamilies).raw_bytes;
  for (const DeviceKind kind : kAccelerators) bytes -= sums.offloaded[kind];
  return bytes;
}

bool mentions_fpga(const Sums& sums, DeviceKind device) {
  return is_fpga(device) || sums.fpga.encode_cycles + sums.fpga.decode_cycles > 0;
}

// The general mode alone would call a job lossless whose traffic is not.
std::string modes_text(const Settings& given) {
  std::string text = to_string(given.mode);
  for (size_t i = 0; i < kFamilies; ++i) {
    const std::optional<Mode>& own = given.family_modes[i];
    if (own) text += fmt::format(", {} {}", name_of(static_cast<Family>(i)), to_string(*own));
  }
  if (!given.files.empty()) text += ", files " + to_string(given.file_mode);
  return given.rules.empty() ? text : text + ", with rules";
}

std::string estimated_mode(size_t index) {
  return index < kEstimatedModes.size() ? to_string(kEstimatedModes[index]) : "as set";
}

std::string size_text(uint64_t bytes) {
  constexpr std::array<std::string_view, 6> kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return fmt::format("{:.{}f} {}", amount, unit == 0 ? 0 : 1, kUnits[unit]);
}

std::string sizes_text(uint64_t raw, uint64_t wire) {
  if (wire == 0) return fmt::format("{:>12}{:>12}{:>8}", "-", "-", "-");
  return fmt::format("{:>12}{:>12}{:>8.2f}", size_text(raw), size_text(wire),
                     static_cast<double>(raw) / static_cast<double>(wire));
}

std::string calls_table(const Sums& sums) {
  std::string text = fmt::format("  {:<12}{:>10}{:>12}{:>12}{:>12}{:>8}\n", "family", "calls",
                                 "compressed", "raw", "wire", "ratio");
  const auto row = [&](std::string_view name, const Sums::Calls& calls) {
    text += fmt::format("  {:<12}{:>10}{:>12}{}\n", name, calls.calls, calls.compressed,
                        sizes_text(calls.raw_bytes, calls.wire_bytes));
  };
  for (size_t i = 0; i < kFamilies; ++i) {
    if (sums.families[i].calls > 0) row(name_of(static_cast<Family>(i)), sums.families[i]);
  }
  row("all", sum_of(sums, kFamilies));
  return text;
}

std::string fpga_text(const Sums& sums, DeviceKind device) {
  if (!mentions_fpga(sums, device)) return {};
  const FpgaWork& work = sums.fpga;
  const bool simulated = device == DeviceKind::fpga_sim || sums.offloaded[DeviceKind::fpga_sim] > 0;
  return fmt::format(
      "  The {}FPGA encoded {} in {} cycles and decoded {} in {}; {} went to the CPU.\n",
      simulated ? "simulated " : "", size_text(work.encoded_bytes), work.encode_cycles,
      size_text(work.decoded_bytes), work.decode_cycles, size_text(cpu_bytes(sums)));
}

std::string estimates_table(const Sums& sums) {
  if (sums.estimates[0].raw_bytes == 0) return {};
  std::string text = fmt::format("  {:<22}{:>12}{:>12}{:>8}{:>26}\n", "estimate for", "raw", "wire",
                                 "ratio", "seconds saved, all ranks");
  for (size_t i = 0; i < sums.estimates.size(); ++i) {
    const Sums::Estimate& estimate = sums.estimates[i];
    text += fmt::format("  {:<22}{}{:>26.3f}\n", estimated_mode(i),
                        sizes_text(estimate.raw_bytes, estimate.wire_bytes),
                        static_cast<double>(estimate.nanoseconds_saved) * 1e-9);
  }
  return text;
}

}  // namespace

std::string as_json(const Totals& totals, const JobFacts& job) {
  using Json = nlohmann::ordered_json;
  const Sums& sums = totals.sums;
  const Sums::Calls all = sum_of(sums, kFamilies);
  const Sums::Calls messages = sum_of(sums, static_cast<size_t>(Family::file_write));
  Json json = {{"raw_bytes", all.raw_bytes}, {"wire_bytes", all.wire_bytes}};
  for (size_t i = 0; i < kFamilies; ++i) {
    const Sums::Calls& calls = sums.families[i];
    json["calls"][std::string(name_of(static_cast<Family>(i)))] = {
        {"calls", calls.calls},
        {"compressed", calls.compressed},
        {"raw_bytes", calls.raw_bytes},
        {"wire_bytes", calls.wire_bytes}};
  }
  for (size_t i = 0; i < kSkips; ++i)
    json["skipped"][std::string(kReasons[i].key)] = sums.skipped[i];
  json["devices"]["cpu"] = cpu_bytes(sums);
  for (const DeviceKind kind : kAccelerators) {
    if (sums.offloaded[kind] > 0)
      json["devices"][std::string(name_of(kind))] = sums.offloaded[kind];
  }
  if (mentions_fpga(sums, job.settings.device)) {
    json["fpga"] = {{"encoded_bytes", sums.fpga.encoded_bytes},
                    {"encode_cycles", sums.fpga.encode_cycles},
                    {"decoded_bytes", sums.fpga.decoded_bytes},
                    {"decode_cycles", sums.fpga.decode_cycles}};
  }
  json["transports"][std::string(name_of(job.settings.transport))] = messages.wire_bytes;
  json["largest_bound"] = totals.largest_bound;
  if (job.settings.verify) json["largest_error"] = totals.largest_error;
  json["over_ratio_bytes"] = sums.over_ratio_bytes;
  json["ranks"] = job.ranks;
  json["hosts"] = job.hosts;
  json["link_bytes_per_second"] = job.link_bytes_per_second;
  for (size_t i = 0; job.settings.policy == Policy::estimate && i < sums.estimates.size(); ++i) {
    const Sums::Estimate& estimate = sums.estimates[i];
    json["estimates"][estimated_mode(i)] = {
        {"raw_bytes", estimate.raw_bytes},
        {"wire_bytes", estimate.wire_bytes},
        {"seconds_saved", static_cast<double>(estimate.nanoseconds_saved) * 1e-9}};
  }
  json["notes"] = totals.notes;
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

std::string as_table(const Totals& totals, const JobFacts& job) {
  const Sums& sums = totals.sums;
  std::string text = fmt::format("sluice: {} rank{} on {} host{}, mode {}, policy {}", job.ranks,
                                 job.ranks == 1 ? "" : "s", job.hosts, job.hosts == 1 ? "" : "s",
                                 modes_text(job.settings), name_of(job.settings.policy));
  if (job.link_bytes_per_second > 0) {
    text += fmt::format(", link {:.3g} Gb/s", job.link_bytes_per_second * 8e-9);
  }
  text += '\n' + calls_table(sums) + estimates_table(sums) + fpga_text(sums, job.settings.device);
  if (sum_of(sums, kFamilies).raw_bytes == 0) text += "  Nothing was compressed.\n";
  for (size_t i = 0; i < kSkips; ++i) {
    if (sums.skipped[i] == 0) continue;
    text += fmt::format("  {} went plain, {}: {}\n", size_text(sums.skipped[i]), kReasons[i].key,
                        kReasons[i].advice);
  }
  if (totals.largest_bound > 0)
    text += fmt::format("  Largest bound: {:g}\n", totals.largest_bound);
  if (job.settings.verify) text += fmt::format("  Largest error: {:g}\n", totals.largest_error);
  if (sums.over_ratio_bytes > 0) {
    text += fmt::format("  {} missed the ratio, for the sake of exact values or the bound.\n",
                        size_text(sums.over_ratio_bytes));
  }
  for (const std::string& sentence : totals.notes) text += "  " + sentence + '\n';
  return text;
}

}  // namespace sluice::pmpi::report
