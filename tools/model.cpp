#include "tools/model.h"

#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>
#include <vector>

#include "config/error.h"
#include "config/numbers.h"
#include "config/text.h"
#include "pmpi/policy/cost_model.h"

namespace sluice::tools {
namespace {

using pmpi::AlgorithmEntry;
using pmpi::Collective;
using pmpi::Situation;

template <class Number>
Number within(Number number, int64_t least, int64_t most) {
  if (number >= static_cast<Number>(least) && number <= static_cast<Number>(most)) return number;
  throw Error(Cause::bad_input, fmt::format("{} is not from {} to {}", number, least, most));
}

int64_t parse_ranks(std::string_view text, int64_t least) {
  return static_cast<int64_t>(within(parse_whole_number(text), least, INT32_MAX));
}

Collective parse_collective(std::string_view text) {
  std::vector<std::string_view> names;
  for (size_t index = 0; index < pmpi::kCollectives; ++index) {
    names.push_back(name_of(static_cast<Collective>(index)));
    if (names.back() == lower_case(trim(text))) return static_cast<Collective>(index);
  }
  throw Error(Cause::bad_input, fmt::format("{} is not {}", in_quotes(text), one_of(names)));
}

double parse_value_bits(std::string_view text) {
  const Type type = parse_choice<Type>(text);
  if (type != Type::f32 && type != Type::f64)
    throw Error(Cause::bad_input, "the model is of f32 or f64");
  return 8.0 * static_cast<double>(width_of(type));
}

using Text = std::string_view;

constexpr auto kOptions = std::to_array<ModelOption>({
    {"--collective", "One collective, such as allreduce. Default: all.",
     [](ModelInputs& in, Text text) { in.collective = parse_collective(text); }},
    {"--ranks", "Ranks in the communicator. Default: 64.",
     [](ModelInputs& in, Text text) { in.ranks = parse_ranks(text, 2); }},
    {"--ranks-per-host", "Ranks that share a link. Default: 1.",
     [](ModelInputs& in, Text text) { in.ranks_per_host = parse_ranks(text, 1); }},
    {"--size", "One rank's part; in reduce and allreduce, the whole vector. Default: 1m.",
     [](ModelInputs& in, Text text) { in.bytes = within(parse_size(text), 1, int64_t{1} << 40); }},
    {"--link", "A host's bandwidth, each way. Default: 10gbit.",
     [](ModelInputs& in, Text text) {
       in.machine.link_bytes_per_second = parse_bytes_per_second(text);
     }},
    {"--latency-us", "Microseconds for a small message between hosts. Default: 10.",
     [](ModelInputs& in, Text text) {
       in.machine.latency_seconds = within(parse_number(text), 0, 10'000'000) / 1e6;
     }},
    {"--codec-speed", "Of one core, encoding or decoding; see sluice bench. Default: 8GB/s.",
     [](ModelInputs& in, Text text) {
       in.machine.codec_bytes_per_second = parse_bytes_per_second(text);
     }},
    {"--ratio", "Of the data at your bound; see sluice bench. Default: 8.",
     [](ModelInputs& in, Text text) {
       in.machine.ratio = within(parse_number(text), 1, 1'000'000);
     }},
    {"--type", "f32 or f64, which matters to sums. Default: f32.",
     [](ModelInputs& in, Text text) { in.machine.value_bits = parse_value_bits(text); }},
});

struct Prediction {
  std::string_view algorithm;
  std::string_view condition;
  bool applies;
  double seconds;
};

struct Forecast {
  std::string_view collective;
  std::vector<Prediction> predictions;
  double plain_seconds;
  std::string_view chosen = "plain";
};

Forecast forecast_of(const Situation& situation) {
  Forecast forecast{name_of(situation.collective), {}, plain_seconds(situation)};
  for (const AlgorithmEntry& entry : pmpi::algorithms()) {
    if (entry.collective != situation.collective) continue;
    forecast.predictions.push_back({name_of(entry.algorithm), entry.condition,
                                    entry.applies(situation), entry.seconds(situation)});
  }
  const AlgorithmEntry& best = choose_algorithm(situation, Algorithm::automatic);
  if (situation.hosts > 1 &&
      pmpi::policy::is_clearly_faster(best.seconds(situation), forecast.plain_seconds)) {
    forecast.chosen = name_of(best.algorithm);
  }
  return forecast;
}

void print_table(const std::vector<Forecast>& forecasts) {
  constexpr std::string_view kRow = "{:<14}  {:<9}  {:>10}  {:>8}  {:<6}  {}\n";
  fmt::print(kRow, "collective", "algorithm", "seconds", "speed-up", "", "condition");
  for (const Forecast& forecast : forecasts) {
    const auto print = [&](const Prediction& row) {
      const char* unchosen = row.applies ? "" : "unmet";
      fmt::print(kRow, forecast.collective, row.algorithm, fmt::format("{:.3g}", row.seconds),
                 fmt::format("{:.2f}", forecast.plain_seconds / row.seconds),
                 row.algorithm == forecast.chosen ? "chosen" : unchosen, row.condition);
    };
    print({"plain", "always", true, forecast.plain_seconds});
    for (const Prediction& row : forecast.predictions) print(row);
  }
}

void print_json(const std::vector<Forecast>& forecasts, int64_t ranks, int64_t hosts) {
  nlohmann::ordered_json all = {{"ranks", ranks}, {"hosts", hosts}};
  for (const Forecast& forecast : forecasts) {
    auto& collective = all["collectives"][std::string(forecast.collective)];
    collective = {{"chosen", forecast.chosen}, {"plain_seconds", forecast.plain_seconds}};
    for (const Prediction& row : forecast.predictions) {
      collective["algorithms"][std::string(row.algorithm)] = {
          {"condition", row.condition}, {"applies", row.applies}, {"seconds", row.seconds}};
    }
  }
  fmt::print("{}\n", all.dump());
}

}  // namespace

std::span<const ModelOption> model_options() { return kOptions; }

void print_model(const ModelInputs& inputs, bool json) {
  const int64_t hosts = (inputs.ranks + inputs.ranks_per_host - 1) / inputs.ranks_per_host;
  std::vector<Forecast> forecasts;
  for (size_t index = 0; index < pmpi::kCollectives; ++index) {
    const auto collective = static_cast<Collective>(index);
    if (inputs.collective.value_or(collective) != collective) continue;
    forecasts.push_back(forecast_of(
        {collective, static_cast<double>(inputs.bytes), inputs.ranks, hosts, inputs.machine}));
  }
  if (json) {
    print_json(forecasts, inputs.ranks, hosts);
    return;
  }
  fmt::print("Modelled, not measured: {} ranks on {} host{}.\n\n", inputs.ranks, hosts,
             hosts == 1 ? "" : "s");
  print_table(forecasts);
}

}  // namespace sluice::tools
