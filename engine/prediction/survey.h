// Chunks and blocks differ too much for a few to stand for all. So a cheap measure of work is taken
// all over the message, and the parts that are coded only tell how many bytes a unit of it takes.
#pragma once

#include <vector>

#include "engine/prediction/outcome.h"

namespace sluice::prediction {

class Survey {
 public:
  struct Pick {
    Bytes part;
    double weight;  // how many such parts it stands for
  };

  Survey(const Coding& coding, Bytes values, ReadAhead read_ahead);

  // Up to `count` of the parts, which follow each other from the start. Each is for an equal share
  // of the work, to which every byte adds `evenness` times the mean.
  [[nodiscard]] std::vector<Pick> pick(std::span<const Bytes> parts, size_t count,
                                       double evenness = 0) const;

 private:
  struct Run {
    size_t offset;
    double work;
  };

  // The work in each part, with its index, from the least to the most.
  [[nodiscard]] std::vector<std::pair<double, size_t>> by_work(std::span<const Bytes> parts,
                                                               double base) const;
  [[nodiscard]] double step_at(double value) const;
  [[nodiscard]] double work_at(size_t first) const;
  [[nodiscard]] double mean_work_in(Bytes part) const;

  Bytes bytes_;
  ReadAhead read_ahead_;
  ValueReader values_;
  size_t width_;
  double absolute_;
  double pwrel_;
  double last_bit_;
  size_t lag_;
  size_t row_ = 0;
  std::vector<Run> runs_;  // at the probes
  double mean_ = 0;
};

}  // namespace sluice::prediction
