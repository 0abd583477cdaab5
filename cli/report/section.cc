#include "cli/report/section.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/base/text.h"
#include "report_assets.h"

namespace adrank {
namespace {

using nlohmann::json;

// Four digits are plenty for a chart, and keep a page of thousands of apps small.
json Numbers(std::span<const double> values) {
  json numbers = json::array();
  for (const double value : values)
    numbers.push_back(ParseNumber(fmt::format("{:.4g}", value)).value_or(NAN));
  return numbers;
}

json ToJson(const Chart& chart) {
  constexpr std::array kStyles = {"points",     "line",        "markedLine",
                                  "dashedLine", "filledSteps", "bars"};
  json all = json::array();
  for (const Series& series : chart.series) {
    all.push_back({{"name", series.name},
                   {"style", kStyles[static_cast<int>(series.style)]},
                   {"x", Numbers(series.x)},
                   {"y", Numbers(series.y)},
                   {"labels", series.labels},
                   {"yRanges", series.y_ranges}});
  }
  return {{"name", chart.name},
          {"xTitle", chart.x_title},
          {"yTitle", chart.y_title},
          {"logX", chart.log_x},
          {"series", all}};
}

json ToJson(const TextTable& table) {
  json rows = json::array();
  for (const std::vector<Cell>& row : table.rows) {
    json& cells = rows.emplace_back(json::array());
    for (const Cell& cell : row) cells.push_back({{"text", cell.text}, {"number", cell.number}});
  }
  return rows;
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
  json page = {{"title", title}, {"sections", json::array()}};
  for (const Section& section : sections) {
    json charts = json::array();
    for (const Chart& chart : section.charts) charts.push_back(ToJson(chart));
    page["sections"].push_back({{"title", section.title},
                                {"note", section.note},
                                {"header", section.table.header},
                                {"textColumns", section.table.text_columns},
                                {"rows", ToJson(section.table)},
                                {"charts", std::move(charts)}});
  }
  // With no "<" in it, the data cannot end its element. The script sets only textContent.
  const std::string data = absl::StrReplaceAll(
      page.dump(-1, ' ', false, json::error_handler_t::replace), {{"<", "\\u003c"}});
  return absl::StrReplaceAll(
      kReportPage,
      {{"/*DATA*/", data}, {"/*CHART_LIBRARY*/", kChartLibrary}, {"/*SCRIPT*/", kReportScript}});
}

}  // namespace adrank
