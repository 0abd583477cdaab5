// Reading values from text in the same way when fitting and when serving, and showing text safely.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace adrank {

// Without the white space, and the no-break spaces, at either end.
std::string_view TrimSlowly(std::string_view text);
inline std::string_view Trim(std::string_view text) {
  const auto visible = [](char c) { return c > ' ' && c <= '~'; };
  return !text.empty() && visible(text.front()) && visible(text.back()) ? text : TrimSlowly(text);
}

// Whether `text` is one of the ways in which exports write "no value": empty, NULL, \N, NA...
bool IsMissing(std::string_view text);

// A finite decimal number, such as "1800", "+1800.0" or "1.8e3", and nothing after it.
std::optional<double> ParseNumber(std::string_view text);

// The number that an ad id spells, if it is that number's only spelling: "42", but not "042".
std::optional<uint64_t> ParseNumericId(std::string_view id);

// "42" for "42.0", which is how a data frame writes whole numbers once a column has a gap.
std::string_view WithoutPointZero(std::string_view text);

// YYYY-MM-DD.
std::optional<std::chrono::sys_days> ParseIsoDate(std::string_view text);
std::string FormatIsoDate(std::chrono::sys_days day);

// A user's text with its control characters escaped, so that a terminal or a log shows it as text.
std::string Printable(std::string_view text);

// The same in quotes and cut short, for an error message.
std::string Quoted(std::string_view text);

// Appends `text` as one CSV field, quoted if a reader would otherwise split or trim it.
void AppendCsvField(std::string_view text, std::string& line, char separator = ',');

}  // namespace adrank
