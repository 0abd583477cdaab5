#include "cli/report/click_sections.h"

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "cli/report/dwell_sections.h"
#include "cli/report/model_sections.h"

namespace adrank {
namespace {

using AppFit = v1::ClickFitResult::AppFit;
using Apps = std::span<const AppFit* const>;

// The model's table of apps, with what the discounts would cost on the fitted log.
Section DiscountsSection(const v1::ClickFitResult& result, const v1::Model& model) {
  Section section = AppsSection(model);
  section.table.header.emplace_back("discount");
  auto row = section.table.rows.begin();
  for (const int i : AppsBySize(model)) {
    const bool logged = i < result.apps_size();
    (row++)->push_back(logged ? Cell::Share(result.apps(i).flagged_spend() *
                                                (1 - model.apps(i).discount_factor()) /
                                                result.apps(i).spend(),
                                            2)
                              : "-");
  }
  section.note = fmt::format(
      "{} of the {} clicks are accidental ({}).\nExpected discount: {} of spend{}. Waiving every "
      "accidental click would cost {}.\n{}\n"
      "  discount: the share of the app's spend in this log that the factor takes off",
      WithCommas(result.accidental_clicks()), WithCommas(result.clicks()),
      Percent(static_cast<double>(result.accidental_clicks()) /
              static_cast<double>(result.clicks())),
      Percent(result.discount_share(), 2),
      result.spend_is_money() ? "" : ", if all clicks cost the same",
      Percent(result.waiver_share(), 2), section.note);
  return section;
}

std::string AdMixturesText(const v1::ClickFitResult::AdMixtures& mixtures) {
  const auto& ads = mixtures.ads_by_components();
  const int64_t total = std::reduce(ads.begin(), ads.end());
  if (total == 0) return "No ad has the 100 clicks in one app that a mixture of its own needs.";
  const auto share = [&](int k) {
    return Percent(static_cast<double>(ads[k]) / static_cast<double>(total));
  };
  std::string text = fmt::format(
      "{} pairs of app and ad have a {} mixture: {} with one component, {} with two and {} with "
      "three.",
      WithCommas(total), v1::DwellFamily_Name(mixtures.family()), share(0), share(1), share(2));
  if (const auto& aic = mixtures.mean_aic_by_family(); !aic.empty()) {
    text += fmt::format("\nMean AIC: LOG_NORMAL {:.1f}, GAMMA {:.1f}, WEIBULL {:.1f}.", aic[0],
                        aic[1], aic[2]);
  }
  return text;
}

Section WeeksSection(Apps apps) {
  constexpr size_t kMostWeeks = 8;
  std::set<std::string> mondays;
  for (const AppFit* app : apps) {
    for (const auto& week : app->weeks()) mondays.insert(week.monday());
  }
  while (mondays.size() > kMostWeeks) mondays.erase(mondays.begin());
  Section section = {
      "Thresholds by week", "Each week, from its Monday, is fitted by itself.", {{"app"}}};
  section.table.header.insert(section.table.header.end(), mondays.begin(), mondays.end());
  for (const AppFit* app : apps) {
    if (app->weeks().empty()) continue;
    std::vector<Cell>& row = section.table.rows.emplace_back(1, app->terms().app_id());
    for (const std::string& monday : mondays) {
      const auto week = std::ranges::find(app->weeks(), monday, &v1::ClickFitResult::Week::monday);
      row.push_back(week != app->weeks().end() ? Cell::Seconds(week->threshold_ms()) : "-");
    }
  }
  return section;
}

Section RatesSection(Apps apps, bool voted) {
  Section section = {
      "Non-accidental click rates",
      "An app's factor is its rate over the pivot's, with the benefit of the doubt.\n"
      "  behind it: how many measured clicks the rate is as precise as\n"
      "  NACR: the share of those that are not under the threshold\n"
      "  dwell step: the step in which the app reports dwell\n"
      "  long from: the dwell from which a visit is more likely long than short\n"};
  section.note += voted ? "  votes: the ads that voted on the threshold"
                        : "  trust: how far the factor has gone from the last trustworthy one to "
                          "what the clicks say";
  section.detail = true;
  section.table.header = {"app",          "behind it", "NACR",
                          "95% interval", "factor",    voted ? "votes" : "trust",
                          "dwell step",   "long from"};
  Series rates = {"NACR"};
  Series factors = {"discount factor"};
  for (const AppFit* fit : apps) {
    const v1::App& app = fit->terms();
    const v1::ClickStatistics& seen = app.statistics();
    if (!seen.has_nacr()) continue;
    const v1::Interval& interval = seen.nacr_interval();
    const int64_t clicks = seen.has_effective_clicks() ? std::llround(seen.effective_clicks())
                                                       : seen.measured_clicks();
    Cell trust = Cell::Share(fit->trust(), 0);
    if (fit->doubt() != v1::CANNOT_TELL_CAUSE_UNSPECIFIED)
      trust.text += fmt::format(" ({})", v1::CannotTellCause_Name(fit->doubt()));
    const int32_t step_ms = std::max(app.dwell_resolution_ms(), 1);
    section.table.rows.push_back(
        {app.app_id(),
         Cell::Count(clicks),
         Cell::Share(seen.nacr()),
         {Percent(interval.lower()) + "-" + Percent(interval.upper()), interval.lower()},
         Cell::Decimal(app.discount_factor(), 3),
         voted ? Cell::Count(fit->votes()) : trust,
         {fmt::format("{} ms", step_ms), static_cast<double>(step_ms)},
         app.has_long_click_ms() ? Cell::Seconds(app.long_click_ms()) : "-"});
    for (const auto& [series, value] :
         {std::pair(&rates, seen.nacr()), {&factors, app.discount_factor()}}) {
      series->x.push_back(static_cast<double>(clicks));
      series->y.push_back(value);
      series->labels.push_back(app.app_id());
    }
    rates.y_ranges.push_back({interval.lower(), interval.upper()});
  }
  if (!rates.x.empty())
    section.charts = {{"", "clicks behind the rate", "rate or factor", true, {rates, factors}}};
  return section;
}

Section ConversionSection(const v1::ClickFitResult::ConversionCheck& check) {
  Section section = {"Does dwell predict conversion?",
                     "",
                     {{"model of converted on ln(dwell)", "intercept", "slope", "p", "AIC"}}};
  for (const auto& [name, line] : {std::pair("linear", check.linear()), {"logit", check.logit()}}) {
    section.table.rows.push_back({name,
                                  Cell::Decimal(line.intercept(), 4),
                                  Cell::Decimal(line.slope(), 4),
                                  {PValue(line.p()), line.p()},
                                  Cell::Decimal(line.aic(), 0)});
  }
  section.note = fmt::format(
      "Mean ln(dwell in seconds) is {:.2f} for {} clicks that converted and {:.2f} for the other "
      "{} (t = {:.1f}, p {}).\nA slope above 0 with a small p says that longer visits convert more "
      "often. The model with the lower AIC fits better.",
      check.converted().mean(), WithCommas(check.converted().clicks()),
      check.not_converted().mean(), WithCommas(check.not_converted().clicks()), check.t(),
      PValue(check.p()));
  return section;
}

}  // namespace

std::vector<Section> ClickFitSections(const v1::ClickFitResult& result, const v1::Model& model,
                                      bool with_charts) {
  std::vector<const AppFit*> apps(result.apps().pointer_begin(), result.apps().pointer_end());
  std::ranges::stable_sort(apps, std::greater(),
                           [](const AppFit* app) { return app->terms().statistics().clicks(); });
  std::vector<Section> sections = {DiscountsSection(result, model), SegmentsSection(model),
                                   WeeksSection(apps)};
  if (with_charts) {
    std::ranges::move(DwellSections(apps, model), std::back_inserter(sections));
    sections.push_back(RatesSection(apps, result.estimator() == v1::ClickFitResult::VOTES));
  }
  if (result.has_conversions()) sections.push_back(ConversionSection(result.conversions()));
  std::erase_if(sections, [](const Section& section) {
    return section.table.rows.empty() && section.charts.empty();
  });
  if (result.has_ad_mixtures())
    sections.insert(sections.begin() + 1, {"", AdMixturesText(result.ad_mixtures())});
  return sections;
}

}  // namespace adrank
