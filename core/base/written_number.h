// The one rule by which a number that somebody wrote is read, in a log, a request or a flag.
#pragma once

#include <string_view>

#include "core/base/status.h"

namespace adrank {

// A number as people and spreadsheets write it: 1800, 1,800.5, 1 800, 1'800, 1,5 or 1.5%. Without
// a `decimal_mark`, 1,800 has two readings and is refused, and so is 1.800 if `dot_may_group`.
absl::StatusOr<double> ParseWrittenNumber(std::string_view text, char decimal_mark = 0,
                                          bool dot_may_group = false);

}  // namespace adrank
