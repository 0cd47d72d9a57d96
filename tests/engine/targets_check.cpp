// Every target gives the reference's bytes for random plans, and agrees with it on damaged ones.
// Needs no library, so that it also runs under emulation.
#include <cstdio>

#include "engine/pack/codec.h"
#include "engine/pack/planner.h"
#include "engine/targets.h"
#include "tests/engine/fields.h"

namespace sluice::test {
namespace {

struct Outcome {
  Buffer payload;
  Buffer decoded;
  std::vector<Buffer> damaged;
  std::vector<size_t> choices;
  std::array<double, 2> range{};
  bool operator==(const Outcome&) const = default;
};

pack::Plan random_plan(Random& random) {
  pack::Plan plan;
  plan.mapping =
      static_cast<pack::Mapping>(random() % (static_cast<int>(pack::Mapping::wide_tapered64) + 1));
  plan.predictor.lag = random() % (random() % 2 == 0 ? 2 : pack::kMaxLag + 1);
  plan.predictor.row = std::array<size_t, 4>{0, 0, 150, 32 + random() % 2000}[random() % 4];
  plan.exponent = 4 - static_cast<int>(random() % (random() % 2 == 0 ? 8 : 40));
  plan.exact = plan.mapping < pack::Mapping::wide_grid64 && random() % 5 == 0;
  plan.coarse_tiles = plan.exact ? 0 : random() % 2;
  if (pack::is_tapered(plan.mapping))
    plan.digits = static_cast<int>(random() % (pack::max_digits(plan.mapping) + 1));
  if (random() % 3 == 0) plan.fill = {false, static_cast<int>(random() % 5), {7.5, 0, -999, -7.5}};
  return plan;
}

Buffer random_chunk(Random& random, Type type) {
  const size_t count = 1 + random() % 7000;
  if (type == Type::f64) return bytes_of(random_field<double>(random, count));
  const std::vector<float> floats = random_field<float>(random, count);
  if (type == Type::f32) return bytes_of(floats);
  // Read as the other type, they are NaNs and subnormals too.
  return bytes_of(halves_of(random() % 2 == 0 ? Type::f16 : Type::bf16, floats));
}

Outcome run(uint64_t seed) {
  Random random(seed);
  const pack::Plan plan = random_plan(random);
  const Type type = plan.mapping == pack::Mapping::bits16 ? Type::f16 : pack::type_of(plan.mapping);
  const Buffer chunk = random_chunk(random, type);
  Buffer room(3 * chunk.size() + 4096);
  const size_t bytes = pack::encode(plan, chunk, room).bytes;
  Outcome outcome{{room.data(), room.data() + bytes}, Buffer(chunk.size()), {}, {}};
  outcome.choices.push_back(pack::decode(plan, outcome.payload, outcome.decoded));
  for (int round = 0; round < 3; ++round) {
    Buffer payload = outcome.payload;
    payload[random() % std::min<size_t>(bytes, 64 << (4 * round))] ^= std::byte(random());
    Buffer out(chunk.size());
    outcome.damaged.push_back(pack::decode(plan, payload, out) == 0 ? Buffer{} : out);
  }
  pack::Planner planner(type, plan.fill, {}, 1, kChunkBytes,
                        pack::is_tapered(plan.mapping) ? 0.01 : 0);
  planner.look_at(chunk);
  const pack::Estimate estimate = planner.estimate(plan.exponent);
  const auto [lag, row] = estimate.plan.predictor;
  outcome.choices.insert(outcome.choices.end(), {estimate.bytes, lag, row});
  Range range;
  extend_range(range, chunk, type, plan.fill);
  outcome.range = {range.min, range.max};
  return outcome;
}

}  // namespace
}  // namespace sluice::test

int main() {
  int failures = 0;
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    sluice::force_cpu_target("scalar");
    const auto expected = sluice::test::run(seed);
    for (const std::string_view target : sluice::cpu_targets()) {
      if (target == "scalar") continue;
      sluice::force_cpu_target(target);
      const auto got = sluice::test::run(seed);
      if (got == expected && got.choices[0] == got.payload.size()) continue;
      std::printf("%s differs from the reference in its %s, seed %d\n", std::string(target).c_str(),
                  got.payload == expected.payload ? "decoding or choices" : "bytes",
                  static_cast<int>(seed));
      ++failures;
    }
  }
  std::printf("%d failures; fastest target: %s\n", failures,
              std::string(sluice::cpu_targets().front()).c_str());
  return failures == 0 ? 0 : 1;
}
