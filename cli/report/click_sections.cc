#include "cli/report/click_sections.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <set>

#include "cli/report/model_sections.h"
#include "core/base/text.h"
#include "core/model/dwell_mixture.h"

namespace adrank {
namespace {

using Style = Series::Style;

// The positions of the apps that are in the log, most clicks first.
std::vector<int> LoggedBySize(const ClickFindings& findings, const v1::Model& model) {
  std::vector<int> order = AppsBySize(model);
  std::erase_if(order, [&](int i) { return i >= std::ssize(findings.apps); });
  return order;
}

Section MixturesSection(const ClickFindings& findings) {
  std::array<double, kMaxComponents> ads = {};
  for (const ClickFindings::App& app : findings.apps) {
    for (int k = 0; k < kMaxComponents; ++k) ads[k] += app.fit.ads_by_components[k];
  }
  const double total = std::reduce(ads.begin(), ads.end());
  if (total == 0)
    return {"", "No ad has the 100 clicks in one app that a mixture of its own needs."};
  std::string note = fmt::format(
      "{} pairs of app and ad have a {} mixture: {} with one component, {} with two and {} with "
      "three.",
      WithCommas(static_cast<int64_t>(total)), v1::DwellFamily_Name(findings.family),
      Percent(ads[0] / total), Percent(ads[1] / total), Percent(ads[2] / total));
  if (const auto& aic = findings.mean_aic_by_family) {
    note += fmt::format("\nMean AIC: LOG_NORMAL {:.1f}, GAMMA {:.1f}, WEIBULL {:.1f}.", (*aic)[0],
                        (*aic)[1], (*aic)[2]);
  }
  return {"", note};
}

Chart DwellChart(const ThresholdFit& fit, const v1::App& app) {
  Chart chart = {app.app_id(), "dwell in seconds", "share of clicks per unit of ln(dwell)", true};
  const Histogram histogram = ToHistogram(fit.bins, fit.resolution_ms, false);
  Series clicks = {"clicks", Style::kFilledSteps};
  double below = 0;
  for (size_t b = 0; b < histogram.counts.size(); ++b) {
    below += histogram.counts[b];
    if (below < 0.0005 * histogram.total() && histogram.edges[b] < -1) continue;
    clicks.x.push_back(std::exp(histogram.edges[b]));
    clicks.y.push_back(histogram.counts[b] / histogram.total() /
                       (histogram.edges[b + 1] - histogram.edges[b]));
  }
  clicks.x.push_back(std::exp(histogram.edges.back()));
  clicks.y.push_back(clicks.y.back());
  chart.series.push_back(clicks);
  for (int k = 0; fit.pooled && k < fit.pooled->size; ++k) {
    const Component& part = fit.pooled->parts[k];
    const ComponentDensity density(fit.pooled->family, part.weight, part.location, part.scale);
    Series curve = {k == 0 && fit.pooled_first_is_accidental ? "accidental component"
                                                             : fmt::format("component {}", k + 1),
                    Style::kLine};
    for (int step = -20; step <= 14; ++step) {
      const double x = part.location + step * part.scale / 4;
      if (x < std::log(clicks.x.front()) || x > histogram.edges.back()) continue;
      curve.x.push_back(std::exp(x));
      curve.y.push_back(std::exp(density.LogAt(x)));
    }
    chart.series.push_back(std::move(curve));
  }
  if (const double seconds = app.threshold_ms() / 1000.0; seconds > 0) {
    chart.series.push_back({"threshold, " + InSeconds(app.threshold_ms()),
                            Style::kDashedLine,
                            {seconds, seconds},
                            {0, std::ranges::max(clicks.y)}});
  }
  return chart;
}

Section DwellSection(const ClickFindings& findings, const v1::Model& model) {
  Section section = {"Dwell",
                     "Each app's clicks, and the mixture fitted to all of them. A FITTED threshold "
                     "comes from its ads' own mixtures."};
  for (const int i : LoggedBySize(findings, model)) {
    const ThresholdFit& fit = findings.apps[i].fit;
    if (ToHistogram(fit.bins, fit.resolution_ms).total() >= 100)
      section.charts.push_back(DwellChart(fit, model.apps(i)));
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

Section SpreadSection(const ClickFindings& findings, const v1::Model& model) {
  constexpr size_t kSegmentsShown = 6;
  std::vector<double> all;
  std::map<std::string, std::vector<double>> weeks;
  std::map<std::string, std::vector<double>> segments;
  for (int i = 0; i < std::ssize(findings.apps); ++i) {
    const ClickFindings::App& app = findings.apps[i];
    if (app.fit.has_own_threshold()) all.push_back(app.fit.threshold_ms.value);
    for (const auto& [week, ms] : app.weekly_threshold_ms)
      weeks[FormatIsoDate(MondayOf(week))].push_back(ms);
    for (const v1::Segment& segment : model.apps(i).segments()) {
      if (segment.threshold_ms() > 0) segments[segment.segment()].push_back(segment.threshold_ms());
    }
  }
  Section section = {"Spread of thresholds", "Over the apps that have a threshold of their own."};
  for (const auto& [name, groups] : {std::pair("by week", weeks), {"by segment", segments}}) {
    if (all.empty() ||
        (groups.empty() && !(weeks.empty() && segments.empty() && section.charts.empty())))
      continue;
    Chart& chart =
        section.charts.emplace_back(name, "threshold in seconds", "% of apps at or under it");
    chart.series.push_back(Cumulative("all clicks", all));
    for (const auto& [group, values] : groups) {
      if (chart.series.size() <= kSegmentsShown + 2)
        chart.series.push_back(Cumulative(group, values));
    }
  }
  return section;
}

Section WeeksSection(const ClickFindings& findings, const v1::Model& model) {
  std::set<uint16_t> weeks;
  for (const ClickFindings::App& app : findings.apps) {
    for (const auto& [week, ms] : app.weekly_threshold_ms) weeks.insert(week);
  }
  while (weeks.size() > 8) weeks.erase(weeks.begin());
  Section section = {
      "Thresholds by week", "Each week, from its Monday, is fitted by itself.", {{"app"}}};
  for (const uint16_t week : weeks) section.table.header.push_back(FormatIsoDate(MondayOf(week)));
  for (const int i : LoggedBySize(findings, model)) {
    const std::map<uint16_t, double>& own = findings.apps[i].weekly_threshold_ms;
    if (own.empty()) continue;
    std::vector<Cell>& row = section.table.rows.emplace_back(1, model.apps(i).app_id());
    for (const uint16_t week : weeks)
      row.push_back(own.contains(week) ? InSeconds(own.at(week)) : "-");
  }
  return section;
}

Section RatesSection(const ClickFindings& findings, const v1::Model& model) {
  Section section = {"Non-accidental click rates",
                     "An app's factor is its rate over the pivot's, with the benefit of the doubt "
                     "that its 95% interval leaves."};
  section.detail = true;
  section.table.header = {"app",    "measured", "NACR",       "95% interval",
                          "factor", "votes",    "dwell step", "long from"};
  Series rates = {"NACR"};
  Series factors = {"discount factor"};
  for (const int i : LoggedBySize(findings, model)) {
    const v1::App& app = model.apps(i);
    const v1::ClickStatistics& seen = app.statistics();
    if (!seen.has_nacr()) continue;
    const v1::Interval& interval = seen.nacr_interval();
    section.table.rows.push_back(
        {app.app_id(), WithCommas(seen.measured_clicks()), Percent(seen.nacr()),
         Percent(interval.lower()) + "-" + Percent(interval.upper()),
         fmt::format("{:.3f}", app.discount_factor()), WithCommas(findings.apps[i].fit.votes),
         fmt::format("{} ms", std::max(app.dwell_resolution_ms(), 1)),
         app.has_long_click_ms() ? InSeconds(app.long_click_ms()) : "-"});
    for (const auto& [series, value] :
         {std::pair(&rates, seen.nacr()), {&factors, app.discount_factor()}}) {
      series->x.push_back(static_cast<double>(seen.measured_clicks()));
      series->y.push_back(value);
      series->labels.push_back(app.app_id());
    }
    rates.y_ranges.push_back({interval.lower(), interval.upper()});
  }
  section.charts = {{"", "measured clicks", "rate or factor", true, {rates, factors}}};
  return section;
}

Section ConversionSection(const ConversionCheck& check) {
  Section section = {"Does dwell predict conversion?",
                     "",
                     {{"model of converted on ln(dwell)", "intercept", "slope", "p", "AIC"}}};
  for (const auto& [name, line] : {std::pair("linear", check.linear), {"logit", check.logit}}) {
    section.table.rows.push_back({name, fmt::format("{:.4f}", line.intercept),
                                  fmt::format("{:.4f}", line.slope),
                                  PValue(2 * NormalTail(std::abs(line.slope / line.slope_error))),
                                  fmt::format("{:.0f}", line.aic)});
  }
  section.note = fmt::format(
      "Mean ln(dwell in seconds) is {:.2f} for {} clicks that converted and {:.2f} for the other "
      "{} (t = {:.1f}, p {}).",
      check.samples[1].mean, WithCommas(static_cast<int64_t>(check.samples[1].clicks)),
      check.samples[0].mean, WithCommas(static_cast<int64_t>(check.samples[0].clicks)), check.t,
      PValue(check.p));
  return section;
}

}  // namespace

void AddExpectedDiscounts(const ClickFindings& findings, const v1::Model& model, Section& apps) {
  apps.table.header.emplace_back("discount");
  double spend = 0;
  double flagged = 0;
  double discount = 0;
  auto row = apps.table.rows.begin();
  for (const int i : AppsBySize(model)) {
    const ClickFindings::App app =
        i < std::ssize(findings.apps) ? findings.apps[i] : ClickFindings::App();
    const double own = app.flagged_spend * (1 - model.apps(i).discount_factor());
    (row++)->push_back(Percent(own / app.spend, 2));
    spend += app.spend;
    flagged += app.flagged_spend;
    discount += own;
  }
  apps.note += fmt::format(
      "\nExpected discount: {} of spend{}. Waiving every flagged click would cost {}.",
      Percent(discount / spend, 2), findings.spend_is_money ? "" : ", if all clicks cost the same",
      Percent(flagged / spend, 2));
}

std::vector<Section> DescribeClickFit(const ClickFindings& findings, const v1::Model& model,
                                      bool with_charts) {
  std::vector<Section> sections;
  if (with_charts) sections = {DwellSection(findings, model), SpreadSection(findings, model)};
  sections.push_back(WeeksSection(findings, model));
  sections.push_back(RatesSection(findings, model));
  if (findings.conversions) sections.push_back(ConversionSection(*findings.conversions));
  std::erase_if(sections, [](const Section& section) {
    return section.table.rows.empty() && section.charts.empty();
  });
  sections.insert(sections.begin(), MixturesSection(findings));
  return sections;
}

std::vector<std::string> ClickWarnings(const ClickFindings& findings, const v1::Model& model) {
  std::vector<std::string> warnings;
  if (model.pivot_app_id().empty()) {
    warnings.emplace_back(
        "No app has a threshold of its own, so no click is discounted. An app needs 1,000 measured "
        "clicks with a distinct group of very short ones.");
  }
  for (const int i : LoggedBySize(findings, model)) {
    const v1::ClickStatistics& seen = model.apps(i).statistics();
    const BinCounts& bins = findings.apps[i].fit.bins;
    const double instant = std::reduce(bins.begin(), bins.begin() + DwellBinOf(300));
    const std::string app = Quoted(model.apps(i).app_id());
    if (seen.clicks() < 1000) break;
    if (seen.unmeasured_share() > 0.5) {
      warnings.push_back(
          fmt::format("App {} has no dwell for {} of its clicks, which are charged in full.", app,
                      Percent(seen.unmeasured_share(), 0)));
    } else if (instant > 0.5 * static_cast<double>(seen.measured_clicks())) {
      warnings.push_back(
          fmt::format("In app {}, most dwell is under 300 ms. Does it report seconds, or 0 for a "
                      "click that it did not measure?",
                      app));
    }
  }
  return warnings;
}

}  // namespace adrank
