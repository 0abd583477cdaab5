// The summary and the report of `adrank fit`.
#pragma once

#include <vector>

#include "cli/report/section.h"
#include "models/fit/half.h"

namespace adrank {

// The warnings come first, then what was read, and then each half. `in_full` is for a fit that
// was told to analyze: it adds the charts and the tables of detail, and lists every warning.
std::vector<Section> FitSections(const FitOutput& fit, bool in_full);

}  // namespace adrank
