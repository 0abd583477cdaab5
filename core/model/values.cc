#include "core/model/values.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace adrank {
namespace {

std::string_view WithoutPointZero(std::string_view text) {
  if (!text.ends_with(".0")) return text;
  const std::string_view whole = text.substr(0, text.size() - 2);
  return ParseNumericId(whole.substr(whole.starts_with('-') ? 1 : 0)) ? whole : text;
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
