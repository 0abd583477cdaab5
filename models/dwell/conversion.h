// The check that dwell predicts conversion (section 2.1 of the paper).
#pragma once

#include <optional>
#include <span>

#include "adrank/v1/results/click_fit.pb.h"
#include "models/dwell/click_counts.h"

namespace adrank {

// Leaves out zero dwell, and takes each click at the middle of its bin. Empty unless at least two
// clicks of each kind, with differing dwell, are left.
std::optional<v1::ClickFitResult::ConversionCheck> CheckConversions(
    std::span<const AppClicks> apps);

}  // namespace adrank
