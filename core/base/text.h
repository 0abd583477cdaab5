// Reading numbers and dates from text, and showing text safely.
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

// Whether `text` is one or more of 0 to 9, and nothing else.
bool AllDigits(std::string_view text);

// A finite decimal number, such as "1800", "+1800.0" or "1.8e3", and nothing after it.
std::optional<double> ParseNumber(std::string_view text);

// The number that an id spells, if it is that number's only spelling: "42", but not "042".
std::optional<uint64_t> ParseNumericId(std::string_view id);

// YYYY-MM-DD.
std::optional<std::chrono::sys_days> ParseIsoDate(std::string_view text);
std::string FormatIsoDate(std::chrono::sys_days day);

// A user's text with its control characters escaped, so that a terminal or a log shows it as text.
std::string Printable(std::string_view text);

// The same in quotes and cut short, for an error message.
std::string Quoted(std::string_view text);

// 1234567 is "1,234,567".
std::string WithCommas(int64_t number);

// Appends `text` between two of `quote`, with each `quote` inside it doubled, as CSV and SQL do.
void AppendQuoted(std::string_view text, char quote, std::string& out);

// Appends `text` as one CSV field, quoted if a reader would otherwise split or trim it.
void AppendCsvField(std::string_view text, std::string& line, char separator = ',');

}  // namespace adrank
