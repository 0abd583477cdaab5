// Values as programs and spreadsheets write them. Where a spelling has two readings, the error says
// which option settles it. core/model/values.h has the rules that the server shares.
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

// A whole number with one mark that can only part its thousands, in a file with this `separator`.
// A program that writes semicolons has a decimal comma, so there it is 48.678, and elsewhere
// 48,678.
std::optional<double> ParseGroupedWhole(std::string_view text, char separator);

// The day of an ISO date or timestamp as written, of 20220425 with or without a time, of Unix time
// in UTC, of 25.04.2022 or 25 Apr 2022, or of 04/25/2022 where the order is known or plain. A day
// before 1990, or more than a month from now, is refused.
absl::StatusOr<std::chrono::sys_days> ParseLogDate(std::string_view text, DateOrder order);

// The Unix time of a timestamp that says its zone. For any other text of which ParseLogDate made
// `day`, it is the earliest that the day can mean, in the easternmost zone.
int64_t EarliestUnixSeconds(std::string_view text, std::chrono::sys_days day);

// Whether `id` is like 1.23457E+15, which a spreadsheet makes of many long ids.
bool IsRoundedId(std::string_view id);

// Whether `id` is what platforms log for every user whom they may not or cannot identify.
bool IsAnonymousUser(std::string_view id);

// Whether a cell is the label that a report gives its totals, such as "Total: Account".
bool IsTotalLabel(std::string_view cell);

// Two quick tests that every such label passes, and few other cells: for SQL, and for the reader.
inline constexpr std::string_view kTotalLabelPattern = "(?i)^ *(total|grand total|subtotal|sum$)";
inline bool MayBeTotalLabel(std::string_view cell) {
  if (cell.size() < 3) return false;
  const char first = static_cast<char>(cell.front() | ' ');  // In lower case.
  return first == 't' || first == 's' || first == 'g' || first == ' ';
}

}  // namespace adrank
