#include "cli/report/dwell_sections.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "core/model/dwell_mixture.h"

namespace adrank {
namespace {

using AppFit = v1::ClickFitResult::AppFit;
using Style = Series::Style;

// The density on the axis of ln(dwell), from where there is enough of it to see.
Series ClicksSeries(const v1::ClickFitResult::DwellHistogram& histogram) {
  constexpr double kUnseenShare = 0.0005;
  constexpr double kAlwaysShownSeconds = 0.37;
  const auto& edges = histogram.edges_seconds();
  const double total = std::reduce(histogram.clicks().begin(), histogram.clicks().end());
  Series series = {"clicks", Style::kFilledSteps};
  double below = 0;
  for (int bin = 0; bin < histogram.clicks_size(); ++bin) {
    below += histogram.clicks(bin);
    if (below < kUnseenShare * total && edges[bin] < kAlwaysShownSeconds) continue;
    series.x.push_back(edges[bin]);
    series.y.push_back(histogram.clicks(bin) / total / std::log(edges[bin + 1] / edges[bin]));
  }
  series.x.push_back(*edges.rbegin());
  series.y.push_back(series.y.back());
  return series;
}

Chart DwellChart(const AppFit& app) {
  const v1::DwellMixture& mixture = app.histogram().mixture();
  const Series clicks = ClicksSeries(app.histogram());
  Chart chart = {app.terms().app_id(),
                 "dwell in seconds",
                 "share of clicks per unit of ln(dwell)",
                 true,
                 {clicks}};
  const int first_visit = app.histogram().first_is_accidental() ? 1 : 0;
  for (int k = 0; k < mixture.components_size(); ++k) {
    const v1::DwellMixture::Component& part = mixture.components(k);
    const ComponentDensity density(mixture.family(), part.weight(), part.location(), part.scale(),
                                   part.shape());
    Series& curve = chart.series.emplace_back(
        k < first_visit ? "accidents" : fmt::format("visits {}", k + 1 - first_visit),
        Style::kLine);
    // In quarters of a scale, and further to the left, where a skewed component has its tail.
    for (int step = -20; step <= 14; ++step) {
      const double x = part.location() + step * part.scale() / 4;
      if (std::exp(x) < clicks.x.front() || std::exp(x) > clicks.x.back()) continue;
      curve.x.push_back(std::exp(x));
      curve.y.push_back(std::exp(density.LogAt(x)));
    }
  }
  if (const double seconds = app.terms().threshold_ms() / 1000.0; seconds > 0) {
    chart.series.push_back({"threshold, " + InSeconds(app.terms().threshold_ms()),
                            Style::kDashedLine,
                            {seconds, seconds},
                            {0, std::ranges::max(clicks.y)}});
  }
  return chart;
}

Section WithoutHistogramSection(std::span<const AppFit* const> apps, const v1::Model& model) {
  Section section = {"Apps without a histogram", "", {{"app", "reason"}, 2}};
  std::set<std::string_view> logged;
  for (const AppFit* app : apps) {
    logged.insert(app->terms().app_id());
    if (app->has_histogram()) continue;
    section.table.rows.push_back(
        {app->terms().app_id(), app->terms().statistics().measured_clicks() == 0
                                    ? "none of its clicks has a dwell"
                                    : "fewer than 20 of its dwells are above 0 and at most 600 s"});
  }
  for (const v1::App& app : model.apps()) {
    if (!logged.contains(app.app_id()))
      section.table.rows.push_back({app.app_id(), "it has no clicks in the log"});
  }
  return section;
}

Series Cumulative(std::string name, std::vector<double> milliseconds) {
  std::ranges::sort(milliseconds);
  Series series = {std::move(name), Style::kLine};
  for (size_t i = 0; i < 2 * milliseconds.size(); ++i) {
    const size_t apps_below = (i + 1) / 2;
    series.x.push_back(milliseconds[i / 2] / 1000);
    series.y.push_back(100.0 * static_cast<double>(apps_below) /
                       static_cast<double>(milliseconds.size()));
  }
  return series;
}

Section SpreadSection(std::span<const AppFit* const> apps) {
  constexpr size_t kMostSeries = 9;  // All clicks, and eight weeks or segments.
  using Groups = std::map<std::string, std::vector<double>>;
  std::vector<double> all;
  Groups weeks;
  Groups segments;
  for (const AppFit* app : apps) {
    if (app->terms().has_threshold_interval_ms()) all.push_back(app->terms().threshold_ms());
    for (const auto& week : app->weeks()) weeks[week.monday()].push_back(week.threshold_ms());
    for (const v1::Segment& segment : app->terms().segments()) {
      if (segment.threshold_ms() > 0) segments[segment.segment()].push_back(segment.threshold_ms());
    }
  }
  Section section = {"Spread of thresholds", "Over the apps that have a threshold of their own."};
  if (all.empty()) return section;
  const auto add_chart = [&](const std::string& name, const Groups& groups) {
    Chart& chart =
        section.charts.emplace_back(name, "threshold in seconds", "% of apps at or under it");
    chart.series.push_back(Cumulative("all clicks", all));
    for (const auto& [group, values] : groups) {
      if (chart.series.size() < kMostSeries) chart.series.push_back(Cumulative(group, values));
    }
  };
  if (!weeks.empty() || segments.empty()) add_chart("by week", weeks);
  if (!segments.empty()) add_chart("by segment", segments);
  return section;
}

}  // namespace

std::vector<Section> DwellSections(std::span<const AppFit* const> apps, const v1::Model& model) {
  Section dwell = {"Dwell",
                   "Each app's dwell from above 0 to 600 s, and the components that were fitted to "
                   "it. Clicks to the left of the "
                   "dashed line are flagged as accidental: about half of the accidents."};
  for (const AppFit* app : apps) {
    if (app->has_histogram()) dwell.charts.push_back(DwellChart(*app));
  }
  return {std::move(dwell), WithoutHistogramSection(apps, model), SpreadSection(apps)};
}

}  // namespace adrank
