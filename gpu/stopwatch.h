// Times the steps of a call's batches with events, for a BatchModel.
#pragma once

#include <deque>

#include "gpu/batch_model.h"
#include "gpu/runtime.h"

namespace sluice::gpu {

class Stopwatch {
 public:
  // Forgets the last call. Only the first steps of a call are timed, where the sizes differ most.
  void restart(bool on) {
    used_ = 0;
    on_ = on;
  }

  // `enqueue` puts the step's work on `stream`.
  template <class Enqueue>
  void time(Step step, size_t bytes, runtime::Stream stream, Enqueue enqueue) {
    if (!on_ || used_ == kMostLaps) return enqueue();
    Lap& lap = used_ < laps_.size() ? laps_[used_] : laps_.emplace_back();
    ++used_;
    lap.step = step;
    lap.bytes = bytes;
    runtime::record(lap.start, stream);
    enqueue();
    runtime::record(lap.end, stream);
  }

  // Once the streams have finished.
  void report(BatchModel& model) {
    for (size_t i = 0; i < used_; ++i) {
      const Lap& lap = laps_[i];
      model.add(lap.step, lap.bytes, runtime::seconds_between(lap.start, lap.end));
    }
    restart(false);
  }

 private:
  static constexpr size_t kMostLaps = 18;

  struct Lap {
    Step step{};
    size_t bytes = 0;
    Handle<runtime::make_timed_event, runtime::destroy_event> start, end;
  };

  std::deque<Lap> laps_;
  size_t used_ = 0;
  bool on_ = false;
};

}  // namespace sluice::gpu
