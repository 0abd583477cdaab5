// The summary and the report of `adrank fit`.
#pragma once

#include <vector>

#include "cli/report/section.h"
#include "models/fit/half.h"

namespace adrank {

// The warnings come first, then what was read, and then each half.
std::vector<Section> FitSections(const FitOutput& fit);

}  // namespace adrank
