// Sizes the batches of a pipeline from measured times, after HPDR's adaptive pipeline.
#pragma once

#include <array>
#include <cstddef>

namespace sluice::gpu {

// Fits seconds = latency + bytes / rate by least squares, in which old samples fade.
class CostLine {
 public:
  void add(double bytes, double seconds);

  // The rest needs this: recent samples differ in size, and larger ones took longer.
  [[nodiscard]] bool known() const;
  [[nodiscard]] double rate() const;
  [[nodiscard]] double latency() const;
  [[nodiscard]] double seconds(double bytes) const { return latency() + bytes / rate(); }
  [[nodiscard]] double bytes_within(double seconds) const { return (seconds - latency()) * rate(); }

 private:
  double weight_ = 0;
  double mean_bytes_ = 0;
  double mean_seconds_ = 0;
  double variation_ = 0;    // of the bytes
  double covariation_ = 0;  // of the bytes and the seconds
};

// What a batch goes through. Batches overlap, one in each step.
enum class Step { copy_in, code, copy_out };

class BatchModel {
 public:
  // `bytes` are those of the batch's values, in every step.
  void add(Step step, size_t bytes, double seconds);

  // The size of the batch after one of `bytes`: at least that, and at most `largest`.
  [[nodiscard]] size_t next(size_t bytes, size_t largest) const;

 private:
  std::array<CostLine, 3> lines_;
};

}  // namespace sluice::gpu
