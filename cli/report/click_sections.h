// The click half's part of the summary and the report of `adrank fit`.
#pragma once

#include <vector>

#include "adrank/v1/results/click_fit.pb.h"
#include "cli/report/section.h"

namespace adrank {

// The warnings and the logs that were read are shown elsewhere.
std::vector<Section> ClickFitSections(const v1::ClickFitResult& result, const v1::Model& model,
                                      bool with_charts);

}  // namespace adrank
