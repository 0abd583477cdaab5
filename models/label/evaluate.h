// Whether cleaning a log of accidental clicks gives a better click model.
#pragma once

#include "adrank/v1/results/label.pb.h"
#include "models/label/impression_log.h"

namespace adrank {

// Trains the same logistic model, of the context and an effect per ad, on each labelling.
absl::StatusOr<v1::LabelEvaluation> EvaluateLabels(const AppTable& apps, const LabelInput& input);

}  // namespace adrank
