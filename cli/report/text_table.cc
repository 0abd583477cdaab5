#include "cli/report/text_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace adrank {
namespace {

size_t WidthOf(const std::string& text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

}  // namespace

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

Cell Cell::Decimal(double value, int decimals) {
  return {std::isfinite(value) ? fmt::format("{:.{}f}", value, decimals) : "-", value};
}

std::string TextTable::ToText(size_t max_rows) const {
  std::vector<std::vector<std::string>> lines = {header};
  for (const std::vector<Cell>& row : std::span(rows).first(std::min(rows.size(), max_rows))) {
    std::ranges::transform(row, std::back_inserter(lines.emplace_back()), &Cell::text);
  }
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
  const auto append = [&](std::span<const Cell> cells, size_t text_cells) {
    for (size_t i = 0; i < cells.size(); ++i) {
      if (i > 0) csv += ',';
      if (i >= text_cells) {
        csv += cells[i].text;
        continue;
      }
      // Always quoted, or a spreadsheet that splits on semicolons would find a new cell inside.
      const bool formula = Trim(cells[i].text).find_first_of("=+-@") == 0;
      AppendQuoted((formula ? "'" : "") + cells[i].text, '"', csv);
    }
    csv += '\n';
  };
  append(std::vector<Cell>(header.begin(), header.end()), header.size());
  for (const std::vector<Cell>& row : rows) append(row, text_columns);
  return csv;
}

}  // namespace adrank
