// Numbers, truth values and dates as programs and spreadsheets write them. Where a spelling has two
// readings, the error says which option settles it.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "core/status.h"
#include "models/logs/log_options.h"

namespace adrank {

// Also 1,800.5, 1 800, 1'800, 1,5 and 1.5%. Without a `decimal_mark`, 1,800 is refused, and so is
// 1.800 if `dot_may_group`.
absl::StatusOr<double> ParseLogNumber(std::string_view text, char decimal_mark, bool dot_may_group);

// 1 and 0, true and false, yes and no, and their first letters, in any case.
std::optional<bool> ParseLogFlag(std::string_view text);

// The day of an ISO date or timestamp as written, of 20220425, of Unix seconds or milliseconds in
// UTC, of 25.04.2022 or 25 Apr 2022, or of 04/25/2022 where the order is known or plain.
absl::StatusOr<std::chrono::sys_days> ParseLogDate(std::string_view text, DateOrder order);

}  // namespace adrank
