#include "models/report/text_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "core/text.h"

namespace adrank {
namespace {

size_t WidthOf(const std::string& text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

}  // namespace

std::string WithCommas(int64_t number) {
  std::string text = std::to_string(number);
  for (auto at = std::ssize(text) - 3; at > (number < 0 ? 1 : 0); at -= 3) text.insert(at, ",");
  return text;
}

std::string Percent(double share, int decimals) {
  return std::isfinite(share) ? fmt::format("{:.{}f}%", 100 * share, decimals) : "-";
}

std::string SignedPercent(double share, int decimals) {
  return (std::isfinite(share) && share >= 0 ? "+" : "") + Percent(share, decimals);
}

std::string InSeconds(double milliseconds) { return fmt::format("{:.2f} s", milliseconds / 1000); }

std::string PValue(double p) {
  return std::isnan(p) ? "-" : p < 0.001 ? "<0.001" : fmt::format("{:.3f}", p);
}

std::string TextTable::ToText(size_t max_rows) const {
  std::vector<std::vector<std::string>> lines = {header};
  lines.insert(lines.end(), rows.begin(),
               rows.begin() + static_cast<ptrdiff_t>(std::min(rows.size(), max_rows)));
  std::vector<size_t> widths(header.size());
  for (std::vector<std::string>& cells : lines) {
    for (size_t i = 0; i < cells.size(); ++i) {
      cells[i] = Printable(cells[i]);
      widths[i] = std::max(widths[i], std::min<size_t>(WidthOf(cells[i]), 60));
    }
  }
  std::string text;
  for (const std::vector<std::string>& cells : lines) {
    for (size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(widths[i] - std::min(widths[i], WidthOf(cells[i])), ' ');
      text += "  " + (i < text_columns ? cells[i] + padding : padding + cells[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  if (rows.size() > max_rows) {
    text += fmt::format("  ... and {} more\n",
                        WithCommas(static_cast<int64_t>(rows.size() - max_rows)));
  }
  return text;
}

std::string TextTable::ToCsv() const {
  std::string csv;
  const auto append = [&](std::span<const std::string> cells, size_t text_cells) {
    for (size_t i = 0; i < cells.size(); ++i) {
      if (i > 0) csv += ',';
      if (i >= text_cells) {
        csv += cells[i];
        continue;
      }
      // Always quoted, or a spreadsheet that splits on semicolons would find a new cell inside.
      const std::string_view text = Trim(cells[i]);
      csv += !text.empty() && std::string_view("=+-@").find(text[0]) != std::string_view::npos
                 ? "\"'"
                 : "\"";
      for (const char c : cells[i]) csv.append(c == '"' ? 2 : 1, c);
      csv += '"';
    }
    csv += '\n';
  };
  append(header, header.size());
  for (const std::vector<std::string>& row : rows) append(row, text_columns);
  return csv;
}

}  // namespace adrank
