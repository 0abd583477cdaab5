#include "cli/report/section.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <cmath>

#include "core/base/json.h"
#include "report_assets.h"

namespace adrank {
namespace {

template <typename Items, typename Write>
std::string JsonArray(const Items& items, Write write) {
  std::string json = "[";
  for (const auto& item : items) json.append(json.size() > 1 ? "," : "").append(write(item));
  return json + "]";
}

// Four digits are plenty for a chart, and keep a page of thousands of apps small.
std::string Coordinate(double value) {
  return std::isfinite(value) ? fmt::format("{:.4g}", value) : "null";
}

std::string SeriesJson(const Series& series) {
  constexpr std::array kStyles = {"points",     "line",        "markedLine",
                                  "dashedLine", "filledSteps", "bars"};
  return fmt::format(
      R"({{"name":{},"style":"{}","x":{},"y":{},"labels":{},"yRanges":{}}})",
      JsonString(series.name), kStyles[static_cast<int>(series.style)],
      JsonArray(series.x, Coordinate), JsonArray(series.y, Coordinate),
      JsonArray(series.labels, JsonString),
      JsonArray(series.y_ranges, [](const auto& ends) { return JsonArray(ends, Coordinate); }));
}

std::string ChartJson(const Chart& chart) {
  return fmt::format(R"({{"name":{},"xTitle":{},"yTitle":{},"logX":{},"series":{}}})",
                     JsonString(chart.name), JsonString(chart.x_title), JsonString(chart.y_title),
                     chart.log_x, JsonArray(chart.series, SeriesJson));
}

std::string CellJson(const Cell& cell) {
  return fmt::format(R"({{"text":{},"number":{}}})", JsonString(cell.text),
                     std::isfinite(cell.number) ? fmt::format("{}", cell.number) : "null");
}

std::string SectionJson(const Section& section) {
  return fmt::format(
      R"({{"title":{},"note":{},"header":{},"textColumns":{},"rows":{},"charts":{},"warnsAbout":{}}})",
      JsonString(section.title), JsonString(section.note),
      JsonArray(section.table.header, JsonString), section.table.text_columns,
      JsonArray(section.table.rows, [](const auto& row) { return JsonArray(row, CellJson); }),
      JsonArray(section.charts, ChartJson), JsonArray(section.warns_about, JsonString));
}

}  // namespace

std::string ToText(std::span<const Section> sections, bool details) {
  constexpr size_t kShortTable = 20;
  std::string text;
  for (const Section& section : sections) {
    if ((section.detail && !details) || (!section.charts.empty() && section.table.rows.empty()))
      continue;
    if (!text.empty()) text += '\n';
    if (!section.title.empty()) text += section.title + '\n';
    if (!section.table.rows.empty()) text += section.table.ToText(details ? SIZE_MAX : kShortTable);
    if (!section.note.empty()) text += section.note + '\n';
  }
  return text;
}

std::string ToHtml(const std::string& title, std::span<const Section> sections) {
  // With no "<" in it, the data cannot end its element. The script sets only textContent.
  const std::string data = fmt::format(R"({{"title":{},"sections":{}}})", JsonString(title),
                                       JsonArray(sections, SectionJson));
  return absl::StrReplaceAll(
      kReportPage,
      {{"/*DATA*/", data}, {"/*CHART_LIBRARY*/", kChartLibrary}, {"/*SCRIPT*/", kReportScript}});
}

}  // namespace adrank
