// The default estimator: thresholds from the bump in each app's remembered clicks, then the doubts
// about them, the pivot and the discounts.
#pragma once

#include <span>

#include "core/base/status.h"
#include "models/dwell/click_terms.h"

namespace adrank {

// `history` has the log's clicks in it, and `histories` points at its entry for each logged app.
absl::Status SetTermsByBump(ClickTerms& terms, const v1::ClickHistory& history,
                            std::span<AppHistory* const> histories);

}  // namespace adrank
