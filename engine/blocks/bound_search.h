// The mode ratio:N for multilevel: finds the bound at which a payload just fills its budget. Needs
// the default FP environment.
#pragma once

#include <cstddef>
#include <functional>

namespace sluice {

struct BoundTrial {
  double bound = 0;
  double bytes = 0;  // infinite if the bound is too fine for the codec
};

struct BoundSearch {
  size_t values;
  double finest;
  double coarsest;
  double least_bytes;
  double most_bytes;
  int most_trials;

  // Gives the first trial that lies between the two sizes; else the largest below them; else the
  // last.
  BoundTrial run(double start, const std::function<double(double bound)>& bytes_at) const;
};

}  // namespace sluice
