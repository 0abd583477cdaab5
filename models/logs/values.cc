#include "models/logs/values.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <set>

#include "core/text.h"

namespace adrank {
namespace {

using std::chrono::sys_days;

bool AllDigits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

// The number that `text` is if `mark` is its decimal mark and `group` parts its thousands, or NaN.
double ReadAs(const std::string& text, char mark, char group) {
  const size_t sign = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  const size_t point = std::min(text.find(mark), text.size());
  const std::vector<std::string> groups =
      absl::StrSplit(text.substr(sign, point - sign), absl::ByAnyChar(std::string{group, '\''}));
  std::string plain = text.substr(0, sign);
  for (size_t i = 0; i < groups.size(); ++i) {
    const std::string& digits = groups[i];
    if (groups.size() > 1 &&
        !(AllDigits(digits) &&
          (i > 0 ? digits.size() == 3 : digits.size() <= 3 && digits[0] != '0'))) {
      return NAN;
    }
    plain += digits;
  }
  if (point < text.size()) plain += "." + text.substr(point + 1);
  return ParseNumber(plain).value_or(NAN);
}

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

absl::StatusOr<double> ParseLogNumber(std::string_view text, char decimal_mark,
                                      bool dot_may_group) {
  const bool dot_is_plain = decimal_mark == '.' || (decimal_mark == 0 && !dot_may_group);
  if (dot_is_plain || text.find('.') == std::string_view::npos) {
    if (const std::optional<double> plain = ParseNumber(text)) return *plain;
  }
  const double scale = text.ends_with('%') ? 100 : 1;
  if (text.ends_with('%')) text = Trim(text.substr(0, text.size() - 1));
  // Spaces of any width and apostrophes only ever part thousands.
  const std::string tidy = absl::StrReplaceAll(
      std::string(text),
      {{" ", "'"}, {"\u00A0", "'"}, {"\u202F", "'"}, {"\u2019", "'"}, {"\u2212", "-"}});
  const double with_dot = decimal_mark != ',' ? ReadAs(tidy, '.', ',') : NAN;
  const double with_comma = decimal_mark != '.' ? ReadAs(tidy, ',', '.') : NAN;
  if (std::islessgreater(with_dot, with_comma) &&
      !(dot_is_plain && tidy.find(',') == std::string::npos)) {
    return Invalid("could be {} or {}; give --decimal-mark . or --decimal-mark ,", with_dot,
                   with_comma);
  }
  const double first = std::isnan(with_dot) ? with_comma : with_dot;
  if (std::isnan(first)) return Invalid("is not a number");
  return first / scale;
}

std::optional<bool> ParseLogFlag(std::string_view text) {
  if (text == "0" || text == "1") return text == "1";
  const std::string word = absl::AsciiStrToLower(std::string(text));
  if (word == "true" || word == "yes" || word == "t" || word == "y") return true;
  if (word == "false" || word == "no" || word == "f" || word == "n") return false;
  const double number = ParseLogNumber(text, 0, false).value_or(-1);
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
