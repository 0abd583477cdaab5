// Truth values and dates as programs and spreadsheets write them. Where a spelling has two
// readings, the error says which option settles it.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "core/base/status.h"
#include "core/model/values.h"
#include "models/logs/log_options.h"

namespace adrank {

// 1 and 0, true and false, yes and no, and their first letters, in any case.
std::optional<bool> ParseLogFlag(std::string_view text);

// The day of an ISO date or timestamp as written, of 20220425, of Unix seconds or milliseconds in
// UTC, of 25.04.2022 or 25 Apr 2022, or of 04/25/2022 where the order is known or plain.
absl::StatusOr<std::chrono::sys_days> ParseLogDate(std::string_view text, DateOrder order);

}  // namespace adrank
