#include "core/base/written_number.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/base/text.h"

namespace adrank {
namespace {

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

}  // namespace

absl::StatusOr<double> ParseWrittenNumber(std::string_view text, char decimal_mark,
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

}  // namespace adrank
