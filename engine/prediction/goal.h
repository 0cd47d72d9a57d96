// Finds the absolute bound at which a prediction just meets a goal.
#pragma once

#include <functional>

#include "engine/prediction/predictor.h"

namespace sluice::prediction {

// None if no bound that was tried meets it. The range must have a width. The bounds have three
// decimal digits, so that they can be typed.
std::optional<Prediction> search_for_goal(Goal goal, double least, Type type, const Range& range,
                                          const std::function<Prediction(double bound)>& at);

}  // namespace sluice::prediction
