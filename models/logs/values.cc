#include "models/logs/values.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <set>

#include "core/base/text.h"
#include "core/base/written_number.h"

namespace adrank {
namespace {

using std::chrono::sys_days;

// Time zones and wrong clocks put a row a little ahead. A later date would make the model look
// fresh for as long, and so silence the alert on a stale one.
constexpr std::chrono::days kMaxDaysAhead(31);

bool StartsWithWord(std::string_view text, std::string_view lower_case) {
  return text.size() >= lower_case.size() &&
         std::ranges::equal(text.substr(0, lower_case.size()), lower_case, {}, absl::ascii_tolower);
}

// Whether `rest`, which follows a date, is nothing or could be a time of day.
bool IsTimeOrNothing(std::string_view rest) {
  return rest.empty() || std::string_view(" T,-_").find(rest.front()) != std::string_view::npos;
}

std::optional<sys_days> DayAs(const std::string& text, const char* format) {
  std::tm time = {};
  const char* rest = strptime(text.c_str(), format, &time);
  if (rest == nullptr || !IsTimeOrNothing(rest)) return std::nullopt;
  const auto date = std::chrono::year(time.tm_year + 1900) / (time.tm_mon + 1) / time.tm_mday;
  return date.ok() && time.tm_year >= 0 ? std::optional<sys_days>(date) : std::nullopt;
}

// The number of digits tells YYYYMMDD[HH[MM[SS[mmm]]]] from Unix time in seconds, milliseconds,
// microseconds or nanoseconds. Only ten digits can be either, and as seconds, those that start with
// 20 are after May 2033. GroupQuery::IsoDay follows the same rule.
std::optional<sys_days> CalendarDayOf(std::string_view digits) {
  const size_t count = digits.size();
  if (count != 8 && count != 12 && count != 14 && count != 17 &&
      !(count == 10 && digits.starts_with("20"))) {
    return std::nullopt;
  }
  return ParseIsoDate(
      fmt::format("{}-{}-{}", digits.substr(0, 4), digits.substr(4, 2), digits.substr(6, 2)));
}

std::optional<std::chrono::sys_seconds> UnixTimeOf(std::string_view digits) {
  const size_t count = digits.size();
  if ((count != 10 && count != 13 && count != 16 && count != 19) || CalendarDayOf(digits)) {
    return std::nullopt;
  }
  return std::chrono::sys_seconds(
      std::chrono::seconds(ParseNumericId(digits.substr(0, 10)).value_or(0)));
}

// The digits at the start of `text`, unless what follows makes them part of something else.
std::string_view LeadingDigits(std::string_view text) {
  const size_t count = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string_view rest = text.substr(count);
  const bool is_fraction = rest.starts_with('.') && AllDigits(rest.substr(1));
  return IsTimeOrNothing(rest) || is_fraction ? text.substr(0, count) : "";
}

absl::StatusOr<sys_days> ParseAnyDate(std::string_view text, DateOrder order) {
  if (const auto day = ParseIsoDate(text.substr(0, 10)); day && IsTimeOrNothing(text.substr(10))) {
    return *day;
  }
  const std::string_view digits = LeadingDigits(text);
  if (const auto time = UnixTimeOf(digits)) return floor<std::chrono::days>(*time);
  if (const auto day = CalendarDayOf(digits)) return *day;
  const std::string copy(text);
  for (const char* format : {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y",
                             "%b %d, %Y", "%b %d %Y"}) {
    if (const auto day = DayAs(copy, format)) return *day;
  }
  std::set<sys_days> readings;
  const auto try_formats = [&](std::initializer_list<const char*> formats) {
    for (const char* format : formats) {
      if (const auto day = DayAs(copy, format)) readings.insert(*day);
    }
  };
  if (order != DateOrder::kMonthFirst) {
    try_formats({"%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d.%m.%Y", "%d.%m.%y"});
  }
  if (order != DateOrder::kDayFirst) try_formats({"%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"});
  // No country writes dots with the month first, so that takes the user's word.
  if (order == DateOrder::kMonthFirst) try_formats({"%m.%d.%Y", "%m.%d.%y"});
  if (readings.size() == 1) return *readings.begin();
  if (readings.empty()) {
    return Invalid("is not a date{}; write it as YYYY-MM-DD",
                   order == DateOrder::kUnknown ? "" : " in the order of --date-order");
  }
  return Invalid("could be {} or {}; give --date-order dmy or mdy",
                 FormatIsoDate(*readings.begin()), FormatIsoDate(*readings.rbegin()));
}

}  // namespace

std::optional<bool> ParseLogFlag(std::string_view text) {
  if (text == "0" || text == "1") return text == "1";
  const std::string word = absl::AsciiStrToLower(std::string(text));
  if (word == "true" || word == "yes" || word == "t" || word == "y") return true;
  if (word == "false" || word == "no" || word == "f" || word == "n") return false;
  const double number = ParseWrittenNumber(text, 0, false).value_or(-1);
  return number == 0 || number == 1 ? std::optional(number == 1) : std::nullopt;
}

std::optional<double> ParseGroupedWhole(std::string_view text, char separator) {
  const bool decimal_comma = separator == ';';
  if (text.size() < 5 || text[text.size() - 4] != (decimal_comma ? '.' : ',')) return std::nullopt;
  // A database writes 48 as 48.000 whatever the separator.
  if (decimal_comma && text.ends_with("000")) return std::nullopt;
  const absl::StatusOr<double> number = ParseWrittenNumber(text, decimal_comma ? ',' : '.');
  return number.ok() ? std::optional(*number) : std::nullopt;
}

absl::StatusOr<sys_days> ParseLogDate(std::string_view text, DateOrder order) {
  static const sys_days today = floor<std::chrono::days>(std::chrono::system_clock::now());
  ADRANK_ASSIGN_OR_RETURN(const sys_days day, ParseAnyDate(text, order));
  // Exports write "no date" as 1970-01-01 or 9999-12-31.
  if (day < std::chrono::year(1990) / 1 / 1) {
    return Invalid("is {}, which is before 1990; leave an unknown date empty", FormatIsoDate(day));
  }
  if (day > today + kMaxDaysAhead) {
    return Invalid("is {}, which is far in the future: today is {}. Leave an unknown date empty",
                   FormatIsoDate(day), FormatIsoDate(today));
  }
  return day;
}

int64_t EarliestUnixSeconds(std::string_view text, sys_days day) {
  constexpr std::chrono::hours kEasternmostZone(14);
  if (const auto time = UnixTimeOf(LeadingDigits(text))) return time->time_since_epoch().count();
  // BigQuery writes the second.
  for (const char* format :
       {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%E*S UTC", "%Y-%m-%d %H:%M:%E*S %Ez"}) {
    absl::Time time;
    if (absl::ParseTime(format, std::string(text), &time, nullptr))
      return absl::ToUnixSeconds(time);
  }
  return std::chrono::sys_seconds(day - kEasternmostZone).time_since_epoch().count();
}

bool IsRoundedId(std::string_view id) {
  return id.size() >= 5 && id[id.size() - 3] == '+' &&
         (id[1] == '.' || id[1] == ',' || id.size() == 5) && ParseWrittenNumber(id, 0, false).ok();
}

bool IsAnonymousUser(std::string_view id) {
  static constexpr std::array<std::string_view, 7> kWords = {
      "-1", "anonymous", "guest", "none", "undefined", "unknown", "(not set)"};
  // Zeros are the advertising id of a user who has opted out.
  return id.find_first_not_of("0-") == std::string_view::npos ||
         std::ranges::any_of(kWords, [&](std::string_view word) {
           return id.size() == word.size() && StartsWithWord(id, word);
         });
}

bool IsTotalLabel(std::string_view cell) {
  cell = Trim(cell);
  if (cell == "Sum") return true;
  for (const std::string_view label : {"total", "grand total", "subtotal"}) {
    if (!StartsWithWord(cell, label)) continue;
    std::string_view rest = cell.substr(label.size());
    if (StartsWithWord(rest, "s")) rest.remove_prefix(1);
    return rest.empty() || rest.starts_with(':') || rest.starts_with(" - ");
  }
  return false;
}

}  // namespace adrank
