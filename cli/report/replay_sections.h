// The summary and the report of `adrank replay`.
#pragma once

#include <vector>

#include "adrank/v1/results/replay.pb.h"
#include "cli/report/section.h"

namespace adrank {

// They open with the goal, its cost and the setting, if there was a goal.
std::vector<Section> ReplaySections(const v1::ReplayResult& replay);

// The whole sweep as plain numbers, for a CSV file.
TextTable SweepTable(const v1::ReplayResult& replay);

}  // namespace adrank
