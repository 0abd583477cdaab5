// The summary of `adrank abtest`.
#pragma once

#include <vector>

#include "adrank/v1/results/abtest.pb.h"
#include "cli/report/section.h"

namespace adrank {

std::vector<Section> AbTestSections(const v1::AbTestResult& result);

}  // namespace adrank
