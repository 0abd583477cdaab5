// What a command read, in sentences.
#pragma once

#include <string>

#include "adrank/v1/results/log_summary.pb.h"
#include "adrank/v1/results/warning.pb.h"

namespace adrank {

// One sentence that accounts for every row, and an indented line for each of the first bad rows and
// for each column that may have been missed. The last line has no line end.
std::string LogSummaryText(const v1::LogSummary& log);

// The sentence of a warning about reading. WarningText calls it.
std::string LogWarningText(const v1::Warning& warning);

}  // namespace adrank
