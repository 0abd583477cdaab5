#include "models/logs/values.h"

#include <absl/strings/ascii.h>

#include <ctime>
#include <set>

#include "core/base/text.h"

namespace adrank {
namespace {

using std::chrono::sys_days;

std::optional<sys_days> DayAs(const std::string& text, const char* format) {
  std::tm time = {};
  const char* rest = strptime(text.c_str(), format, &time);
  if (rest == nullptr || (*rest != 0 && *rest != ' ' && *rest != 'T' && *rest != ',')) {
    return std::nullopt;
  }
  const auto date = std::chrono::year(time.tm_year + 1900) / (time.tm_mon + 1) / time.tm_mday;
  return date.ok() && time.tm_year >= 0 ? std::optional<sys_days>(date) : std::nullopt;
}

absl::StatusOr<sys_days> ParseAnyDate(std::string_view text, DateOrder order) {
  if (text.size() <= 10 || text[10] == 'T' || text[10] == ' ') {
    if (const auto day = ParseIsoDate(text.substr(0, 10))) return *day;
  }
  if (AllDigits(text) && (text.size() == 10 || text.size() == 13)) {
    return sys_days(std::chrono::days(ParseNumericId(text.substr(0, 10)).value_or(0) / 86400));
  }
  const std::string copy(text);
  if (AllDigits(text.substr(0, 8)) && text.size() >= 8) {
    if (const auto day = DayAs(copy, "%Y%m%d")) return *day;
  }
  for (const char* format : {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y",
                             "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%b %d %Y"}) {
    if (const auto day = DayAs(copy, format)) return *day;
  }
  std::set<sys_days> readings;
  const auto try_formats = [&](std::initializer_list<const char*> formats) {
    for (const char* format : formats) {
      if (const auto day = DayAs(copy, format)) readings.insert(*day);
    }
  };
  if (order != DateOrder::kMonthFirst) try_formats({"%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"});
  if (order != DateOrder::kDayFirst) try_formats({"%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"});
  if (readings.size() == 1) return *readings.begin();
  if (readings.empty()) return Invalid("is not a date; write it as YYYY-MM-DD");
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

absl::StatusOr<sys_days> ParseLogDate(std::string_view text, DateOrder order) {
  ADRANK_ASSIGN_OR_RETURN(const sys_days day, ParseAnyDate(text, order));
  // Exports write "no date" as 1970-01-01 or 9999-12-31, which would become the model's age.
  if (day < std::chrono::year(1990) / 1 / 1 || day >= std::chrono::year(2200) / 1 / 1) {
    return Invalid("is {}, outside the years 1990 to 2199; leave an unknown date empty",
                   FormatIsoDate(day));
  }
  return day;
}

}  // namespace adrank
