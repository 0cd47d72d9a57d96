#include "engine/multilevel/head.h"

#include "engine/multilevel/lattice.h"

namespace sluice::multilevel {
namespace {

struct [[gnu::packed]] Fixed {
  std::array<uint8_t, 2> inner_and_marks;
  uint16_t lane_length;
  uint32_t rows;
  uint32_t row_length;
  uint32_t patches;
  double step;
  double knee;
  double origin;
};

void require_sound(bool sound) {
  if (!sound) throw_damaged_frame("its plan contradicts itself");
}

void read_shape(const Fixed& fixed, Plan& plan) {
  const uint64_t plane = uint64_t{fixed.rows} * fixed.row_length;
  require_sound(plane > 0 && plane < 2 * uint64_t{plan.count});
  plan.shape = {static_cast<uint32_t>(divide_up(plan.count, plane)), fixed.rows, fixed.row_length};
  plan.inner = fixed.inner_and_marks[0];
  require_sound(plan.inner < kAxes);
}

void read_passes(PayloadReader& reader, Plan& plan) {
  Axes left = Lattice(plan).lengths;
  for (uint32_t& levels : left) plan.pass_count += levels = levels_of(levels);
  for (Pass& pass : std::span(plan.passes).first(plan.pass_count)) {
    const auto [axes, share, weight] = reader.get<std::array<uint8_t, 3>>();
    pass = {static_cast<uint8_t>(axes & 3), static_cast<uint8_t>(axes >> 3), share,
            static_cast<uint8_t>(axes >> 2 & 1), weight};
    require_sound(pass.axis < kAxes && left[pass.axis]-- > 0 && pass.across != pass.axis);
    require_sound(share > 0 && (weight == 0 || plan.knee == 0));
  }
}

}  // namespace

std::vector<std::byte> Head::bytes(Type type) const {
  uint8_t marks = kMarks;
  while (marks > 0 && plan.marks[marks - 1] == 0) --marks;
  std::vector<std::byte> out(sizeof(Fixed) + marks * width_of(type) + 3 * plan.pass_count);
  std::byte* at = put(out.data(), Fixed{{plan.inner, marks},
                                        static_cast<uint16_t>(lane_length),
                                        plan.shape[1],
                                        plan.shape[2],
                                        patches,
                                        plan.step,
                                        plan.knee,
                                        plan.origin});
  for (size_t i = 0; i < marks; ++i, at += width_of(type)) {
    std::memcpy(at, &plan.marks[i], width_of(type));
  }
  for (const Pass& pass : std::span(plan.passes).first(plan.pass_count)) {
    const uint8_t axes = pass.axis | pass.across << 2 | pass.curve << 3;
    at = put(at, std::array{axes, pass.share, pass.across_weight});
  }
  model.write(out);
  return out;
}

Head Head::read(Type type, uint32_t count, PayloadReader& reader) {
  const auto fixed = reader.get<Fixed>();
  Head head{{.count = count, .step = fixed.step, .knee = fixed.knee, .origin = fixed.origin},
            fixed.lane_length,
            fixed.patches};
  const size_t marks = fixed.inner_and_marks[1];
  require_sound(marks <= kMarks && head.patches <= count && fixed.step > 0 && fixed.knee >= 0);
  require_sound(head.lane_length > 0 && head.lane_length <= kLongestLane &&
                head.lane_length % kLaneUnit == 0);
  read_shape(fixed, head.plan);
  for (size_t i = 0; i < marks; ++i) {
    std::memcpy(&head.plan.marks[i], reader.take(width_of(type)).data(), width_of(type));
  }
  read_passes(reader, head.plan);
  head.model = Model::read(reader);
  return head;
}

}  // namespace sluice::multilevel
