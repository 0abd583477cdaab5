// The charts of the click half: each app's dwell, and the spread of the thresholds.
#pragma once

#include <span>
#include <vector>

#include "adrank/v1/results/click_fit.pb.h"
#include "cli/report/section.h"

namespace adrank {

// A histogram for each of `apps` that has one, the reason for every other app of `model`, and the
// spread of the thresholds.
std::vector<Section> DwellSections(std::span<const v1::ClickFitResult::AppFit* const> apps,
                                   const v1::Model& model);

}  // namespace adrank
