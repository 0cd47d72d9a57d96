// `sluice predict`.
#pragma once

#include "tools/array.h"

namespace sluice::tools {

// With none of `bounds`, `psnr` and `ratio`, the question is about the coding's mode.
struct Question {
  std::optional<std::vector<Mode>> bounds;
  std::optional<double> psnr;
  std::optional<double> ratio;
  bool exact_range = false;
};

// Reads a list such as "rel:1e-2,1e-3,abs:0.5". A number takes the kind before it, or `rel`.
std::vector<Mode> parse_bounds(std::string_view text);

Result predict(const ArrayOptions& options, const Question& question, const std::string& in);

}  // namespace sluice::tools
