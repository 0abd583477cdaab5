#include "cli/report/model_sections.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/base/text.h"
#include "core/model/model_file.h"
#include "models/stats/inference.h"

namespace adrank {
namespace {

template <typename Unit>
std::vector<Cell> ThresholdCells(std::vector<Cell> cells, const Unit& unit) {
  const v1::Interval& interval = unit.threshold_interval_ms();
  cells.push_back(unit.threshold_source() == v1::THRESHOLD_SOURCE_UNSPECIFIED
                      ? "-"
                      : v1::ThresholdSource_Name(unit.threshold_source()));
  cells.push_back(InSeconds(unit.threshold_ms()));
  cells.push_back(
      unit.has_threshold_interval_ms()
          ? fmt::format("{:.2f}-{:.2f}", interval.lower() / 1000, interval.upper() / 1000)
          : "-");
  return cells;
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
  section.table = {
      {"app", "source", "threshold", "95% interval", "clicks", "flagged", "unmeasured", "factor"},
      2};
  for (const int i : AppsBySize(model)) {
    const v1::App& app = model.apps(i);
    const v1::ClickStatistics& seen = app.statistics();
    std::vector<Cell>& row = section.table.rows.emplace_back(ThresholdCells({app.app_id()}, app));
    row.push_back(app.has_statistics() ? WithCommas(seen.clicks()) : "-");
    row.push_back(Percent(static_cast<double>(seen.accidental_clicks()) /
                          static_cast<double>(seen.measured_clicks())));
    row.push_back(app.has_statistics() ? Percent(seen.unmeasured_share()) : "-");
    row.push_back(fmt::format("{:.3f}", app.discount_factor()));
  }
  section.note = model.pivot_app_id().empty()
                     ? "There is no pivot."
                     : fmt::format("The pivot is {}: the others are discounted against it.",
                                   Quoted(model.pivot_app_id()));
  section.note += fmt::format(" An unknown app has a threshold of {} and no discount.",
                              InSeconds(model.default_threshold_ms()));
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

std::vector<Section> DescribeModel(const v1::Model& model) {
  std::vector<Section> sections = {{"", "Model " + model.version()}};
  if (!model.newest_data_date().empty())
    sections[0].note += ", from logs up to " + model.newest_data_date();
  sections.push_back(HasClickHalf(model)
                         ? AppsSection(model)
                         : Section{"", "It has no click half: no click is discounted."});
  Section segments = {
      "Thresholds by segment", "", {{"app", "segment", "source", "threshold", "95% interval"}, 3}};
  for (const int i : AppsBySize(model)) {
    for (const v1::Segment& segment : model.apps(i).segments()) {
      segments.table.rows.push_back(
          ThresholdCells({model.apps(i).app_id(), segment.segment()}, segment));
    }
  }
  if (!segments.table.rows.empty()) sections.push_back(std::move(segments));
  sections.push_back(HasHideHalf(model)
                         ? HideRatesSection(model)
                         : Section{"", "It has no hide half: the highest eCPI always wins."});
  return sections;
}

}  // namespace adrank
