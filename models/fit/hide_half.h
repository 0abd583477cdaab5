// The hide half of `adrank fit`: from feedback logs to hide rates.
#pragma once

#include "models/fit/half.h"
#include "models/hide/feedback_log.h"
#include "models/hide/hide_fit.h"

namespace adrank {

struct HideHalfOptions {
  FeedbackInput feedback;
  HideOptions fit;
  // Ads come and go, so a model that kept them all would grow with every refit.
  int keep_absent_fits = 90;
};

// Finds a mistyped path or list at once, and not only after the clicks have been read.
absl::Status CheckHideHalf(const HideHalfOptions& options);

// Without a log, it carries over the previous model's hide half and its history.
absl::Status FitHideHalf(const HideHalfOptions& options, const FitContext& context,
                         FitOutput& output);

}  // namespace adrank
