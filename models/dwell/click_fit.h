// The click half of a model, from counts: thresholds, then rates, then the pivot, then discounts.
#pragma once

#include "core/base/status.h"
#include "models/dwell/click_terms.h"

namespace adrank {

// Sets the apps, the default threshold and the pivot of `model`, adds the counts to `history`,
// which is that of `previous`, and appends to `warnings`. The apps of `previous` that the log lacks
// are carried over. The counts were made with options.ad_detail().
absl::StatusOr<v1::ClickFitResult> FitClicks(const ClickCounts& counts,
                                             const ClickFitOptions& options,
                                             const v1::Model& previous, v1::ClickHistory& history,
                                             v1::Model& model, Warnings& warnings);

}  // namespace adrank
