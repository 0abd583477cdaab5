// Tables and numbers for people, on a terminal or in a spreadsheet.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/base/text.h"

namespace adrank {

// 0.0731 is "7.3%".
std::string Percent(double share, int decimals = 1);
std::string SignedPercent(double share, int decimals = 1);
// 1800 is "1.80 s".
std::string InSeconds(double milliseconds);
// "0.032", or "<0.001".
std::string PValue(double p);

// What a table shows, and the number behind it, by which the HTML page sorts.
//
//   table.rows.push_back({app.app_id(), Cell::Count(app.clicks()), Cell::Share(app.nacr())});
struct Cell {
  // NOLINTBEGIN(google-explicit-constructor): a row of a table reads best as a list of its texts.
  Cell(std::string shown = "", double value = NAN) : text(std::move(shown)), number(value) {}
  Cell(const char* shown) : text(shown) {}
  // NOLINTEND(google-explicit-constructor)

  static Cell Count(int64_t count) { return {WithCommas(count), static_cast<double>(count)}; }
  static Cell Share(double share, int decimals = 1) { return {Percent(share, decimals), share}; }
  static Cell SignedShare(double share, int decimals = 1) {
    return {SignedPercent(share, decimals), share};
  }
  static Cell Seconds(double milliseconds) { return {InSeconds(milliseconds), milliseconds}; }
  static Cell Decimal(double value, int decimals);

  std::string text;
  double number = NAN;  // NaN in a cell of text, and for a figure that is not known.
};

// A cell may hold a user's text: neither form lets it act as anything else.
struct TextTable {
  // Aligned, with control characters escaped. Past `max_rows`, a line says how many are left out.
  std::string ToText(size_t max_rows = SIZE_MAX) const;

  // A text cell that a spreadsheet would take for a formula gets an apostrophe in front.
  std::string ToCsv() const;

  std::vector<std::string> header = {};
  size_t text_columns = 1;  // The first so many are text, and the rest are numbers.
  std::vector<std::vector<Cell>> rows = {};
};

}  // namespace adrank
