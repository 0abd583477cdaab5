// The paper's estimator: thresholds by the votes of ads, then rates, the pivot and the discounts.
#pragma once

#include "core/base/status.h"
#include "models/dwell/click_terms.h"

namespace adrank {

// It uses the clicks of the log alone, each with the same weight, and doubts none of them.
absl::Status SetTermsByVotes(ClickTerms& terms);

}  // namespace adrank
