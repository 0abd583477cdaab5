// The hide half's part of the summary and the report of `adrank fit`.
#pragma once

#include <vector>

#include "cli/report/section.h"
#include "models/fit/half.h"

namespace adrank {

// For a fit that had a feedback log. The warnings and the logs that were read are shown elsewhere.
std::vector<Section> HideFitSections(const FitOutput& fit);

}  // namespace adrank
