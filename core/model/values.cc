#include "core/model/values.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/base/text.h"

namespace adrank {
namespace {

std::string_view WithoutPointZero(std::string_view text) {
  if (!text.ends_with(".0")) return text;
  const std::string_view whole = text.substr(0, text.size() - 2);
  return ParseNumericId(whole.substr(whole.starts_with('-') ? 1 : 0)) ? whole : text;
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

}  // namespace

bool IsMissing(std::string_view text) {
  static constexpr std::array<std::string_view, 12> kSpellings = {
      "NULL", "null", "Null", "\\N", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "-nan", "--"};
  if (text.empty()) return true;
  const char first = text.front();
  return (first == 'N' || first == 'n' || first == '\\' || first == '#' || first == '-') &&
         std::ranges::find(kSpellings, text) != kSpellings.end();
}

std::string_view CanonicalId(std::string_view text) {
  text = Trim(text);
  return IsMissing(text) && text != "NA" ? std::string_view() : WithoutPointZero(text);
}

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

std::string_view CategoricalLevel(std::string_view value) {
  value = Trim(value);
  if (IsMissing(value)) return kUnknownLevel;
  if (value == "TRUE" || value == "True") return "true";
  if (value == "FALSE" || value == "False") return "false";
  return WithoutPointZero(value);
}

size_t BinOf(std::span<const double> edges, double value) {
  return std::ranges::upper_bound(edges, value) - edges.begin();
}

}  // namespace adrank
