// What a replay found, for people and as CSV.
#pragma once

#include <vector>

#include "cli/report/section.h"
#include "models/replay/replay.h"

namespace adrank {

std::vector<Section> DescribeReplay(const Replay& replay);

// Every row of the sweep, with shares as plain numbers.
TextTable SweepTable(const Replay& replay);

}  // namespace adrank
