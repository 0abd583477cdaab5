// Tables and numbers for people, on a terminal or in a spreadsheet.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace adrank {

// 1234567 is "1,234,567".
std::string WithCommas(int64_t number);
// 0.0731 is "7.3%".
std::string Percent(double share, int decimals = 1);
std::string SignedPercent(double share, int decimals = 1);
// 1800 is "1.80 s".
std::string InSeconds(double milliseconds);
// "0.032", or "<0.001".
std::string PValue(double p);

// A cell may hold a user's text: neither form lets it act as anything else.
struct TextTable {
  // Aligned, with control characters escaped. Past `max_rows`, a line says how many are left out.
  std::string ToText(size_t max_rows = SIZE_MAX) const;

  // A text cell that a spreadsheet would take for a formula gets an apostrophe in front.
  std::string ToCsv() const;

  std::vector<std::string> header = {};
  size_t text_columns = 1;  // The first so many are text, and the rest are numbers.
  std::vector<std::vector<std::string>> rows = {};
};

}  // namespace adrank
