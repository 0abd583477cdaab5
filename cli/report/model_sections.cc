#include "cli/report/model_sections.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/base/text.h"
#include "core/model/model_file.h"
#include "models/stats/inference.h"

namespace adrank {
namespace {

constexpr const char* kCannotTell = "CANNOT_TELL";

Cell IntervalCell(bool known, const v1::Interval& interval, double unit, int decimals) {
  if (!known) return "-";
  return {fmt::format("{:.{}f}-{:.{}f}", interval.lower() / unit, decimals, interval.upper() / unit,
                      decimals),
          interval.lower()};
}

// Appends the source, the threshold and its interval. `Unit` is v1::App or v1::Segment.
template <typename Unit>
std::vector<Cell> ThresholdCells(std::vector<Cell> cells, const Unit& unit) {
  cells.emplace_back(unit.threshold_source() == v1::THRESHOLD_SOURCE_UNSPECIFIED
                         ? "-"
                         : v1::ThresholdSource_Name(unit.threshold_source()));
  cells.push_back(Cell::Seconds(unit.threshold_ms()));
  cells.push_back(
      IntervalCell(unit.has_threshold_interval_ms(), unit.threshold_interval_ms(), 1000, 2));
  return cells;
}

// What the columns of AppsSection mean, with only the sources that `table` has.
std::string AppsLegend(const TextTable& table) {
  std::string legend;
  for (const auto& [source, meaning] :
       {std::pair("POOLED", "the threshold is from all of the app's clicks"),
        {"FITTED", "the threshold is the vote of the app's ads"},
        {"SHARED", "the threshold is that of one app, given to all"},
        {"NO_COMPONENT", "the app shows no accidents"},
        {"DEFAULT", "the app has too few clicks, and takes the threshold of an unknown app"},
        {kCannotTell,
         "the app's dwell is not trusted; it has its last trustworthy terms, or no discount"}}) {
    const auto is_of_source = [name = source](const std::vector<Cell>& row) {
      return row[1].text == name;
    };
    if (std::ranges::any_of(table.rows, is_of_source))
      legend += fmt::format("\n  {}: {}", source, meaning);
  }
  return legend +
         "\n  accidental: the clicks with a dwell under the threshold; flagged: their share of "
         "those with a dwell"
         "\n  unmeasured: the share of clicks without a dwell, which are charged in full"
         "\n  factor: the share of its price that an accidental click costs";
}

}  // namespace

std::vector<int> AppsBySize(const v1::Model& model) {
  std::vector<int> order(model.apps_size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](int i) { return model.apps(i).statistics().clicks(); });
  return order;
}

Section AppsSection(const v1::Model& model) {
  Section section = {"Thresholds and discounts"};
  section.table = {{"app", "source", "threshold", "95% interval", "clicks", "accidental", "flagged",
                    "unmeasured", "factor", "95% interval"},
                   2};
  for (const int i : AppsBySize(model)) {
    const v1::App& app = model.apps(i);
    const v1::ClickStatistics& seen = app.statistics();
    std::vector<Cell>& row = section.table.rows.emplace_back(ThresholdCells({app.app_id()}, app));
    if (app.cannot_tell() != v1::CANNOT_TELL_CAUSE_UNSPECIFIED) row[1] = kCannotTell;
    const double flagged =
        static_cast<double>(seen.accidental_clicks()) / static_cast<double>(seen.measured_clicks());
    for (const Cell& cell : {Cell::Count(seen.clicks()), Cell::Count(seen.accidental_clicks()),
                             Cell::Share(flagged), Cell::Share(seen.unmeasured_share())})
      row.push_back(app.has_statistics() ? cell : "-");
    row.push_back(Cell::Decimal(app.discount_factor(), 3));
    row.push_back(
        IntervalCell(app.has_discount_factor_interval(), app.discount_factor_interval(), 1, 3));
  }
  section.note = model.pivot_app_id().empty()
                     ? "There is no pivot."
                     : fmt::format("The pivot is {}: the others are discounted against it.",
                                   Quoted(model.pivot_app_id()));
  section.note += fmt::format(" An unknown app has a threshold of {} and no discount.",
                              InSeconds(model.default_threshold_ms()));
  section.note += AppsLegend(section.table);
  return section;
}

Section HideRatesSection(const v1::Model& model) {
  Section section = {"Hide rates"};
  section.note = fmt::format("{} ads; the network's mean is {}.", WithCommas(model.ads_size()),
                             Percent(model.default_hide_rate(), 4));
  std::vector<double> rates;
  for (const v1::Ad& ad : model.ads()) rates.push_back(ad.hide_rate());
  if (!rates.empty()) {
    section.table = {{"lowest", "5%", "median", "95%", "highest"}, 0, {{}}};
    for (const double share : {0.0, 0.05, 0.5, 0.95, 1.0})
      section.table.rows[0].push_back(Percent(Quantile(rates, share), 4));
  }
  std::vector<std::string> features;
  for (const auto& feature : model.feature_model().features())
    features.push_back(Printable(feature.name()));
  if (!features.empty())
    section.note += fmt::format(" A new ad is scored from {}.", fmt::join(features, ", "));
  return section;
}

Section SegmentsSection(const v1::Model& model) {
  Section section = {
      "Thresholds by segment", "", {{"app", "segment", "source", "threshold", "95% interval"}, 3}};
  for (const int i : AppsBySize(model)) {
    for (const v1::Segment& segment : model.apps(i).segments())
      section.table.rows.push_back(
          ThresholdCells({model.apps(i).app_id(), segment.segment()}, segment));
  }
  return section;
}

std::string ModelTitle(const v1::Model& model) {
  const std::string& date = model.newest_data_date();
  return "Model " + model.version() + (date.empty() ? "" : ", from logs up to " + date);
}

std::vector<Section> DescribeClickHalf(const v1::Model& model) {
  if (!HasClickHalf(model)) return {{"", "It has no click half: no click is discounted."}};
  std::vector<Section> sections = {AppsSection(model), SegmentsSection(model)};
  if (sections.back().table.rows.empty()) sections.pop_back();
  return sections;
}

Section DescribeHideHalf(const v1::Model& model) {
  return HasHideHalf(model) ? HideRatesSection(model)
                            : Section{"", "It has no hide half: the highest eCPI always wins."};
}

std::vector<Section> DescribeModel(const v1::Model& model) {
  std::vector<Section> sections = DescribeClickHalf(model);
  sections.insert(sections.begin(), {"", ModelTitle(model)});
  sections.push_back(DescribeHideHalf(model));
  return sections;
}

}  // namespace adrank
