// What the hide fit found, and the feedback paper's analyses of the log.
#pragma once

#include <vector>

#include "cli/report/section.h"
#include "models/hide/feedback_log.h"
#include "models/hide/hide_fit.h"

namespace adrank {

// The terms, and how much they matter.
Section HideModelSection(const Feedback& feedback, const HideFit& fit);

// Cohorts, the user selection bias model, the ad model's effects, and the ads that correction moved
// most. It fits the user model if `fit` has none.
absl::StatusOr<std::vector<Section>> AnalyzeFeedback(const Feedback& feedback, const HideFit& fit,
                                                     const HideOptions& options);

}  // namespace adrank
