// What a hide fit found, and the feedback paper's analyses of the log, as a typed result.
#pragma once

#include "adrank/v1/results/hide_fit.pb.h"
#include "models/hide/hide_fit.h"
#include "models/logs/warn.h"

namespace adrank {

// The counts, the terms and how much they matter, and the most hidden ads. `served` has the ads of
// `feedback` first, in their order.
v1::HideFitResult DescribeHideFit(const Feedback& feedback, const HideFit& fit,
                                  const HideOptions& options, const v1::Model& served);

// Adds the cohorts, the regressions' tables and the ads that correction moved most. It fits the
// user model if `fit` has none.
absl::Status AnalyzeFeedback(const Feedback& feedback, const HideFit& fit,
                             const HideOptions& options, v1::HideFitResult& result);

// Appends what deserves a look in the log and the fit.
void WarnOfHideFit(const Feedback& feedback, const HideFit& fit, const HideOptions& options,
                   Warnings& warnings);

}  // namespace adrank
