#include "cli/report/hide_fit_sections.h"

#include <fmt/format.h>

#include <cmath>

#include "cli/report/model_sections.h"

namespace adrank {
namespace {

using Result = v1::HideFitResult;

Cell Count(double count) { return Cell::Count(std::llround(count)); }

// Hide rates are near 0.1%.
Cell Rate(double rate) { return Cell::Share(rate, 4); }

Section ModelSection(const Result& hides) {
  Section section = {"Hide model",
                     fmt::format("{} hides in {} impressions", Count(hides.hides()).text,
                                 Count(hides.impressions()).text)};
  if (hides.earlier_hides() > 0)
    section.note +=
        fmt::format(", and the weight of {} from earlier fits", Count(hides.earlier_hides()).text);
  section.note += ".";
  if (hides.has_half_life_days())
    section.note += fmt::format(" A day's weight halves every {} days.", hides.half_life_days());
  if (!hides.user_terms().empty())
    section.note += " User terms: " + Printable(hides.user_terms()) + ".";
  if (!hides.ad_terms().empty()) section.note += " Ad terms: " + Printable(hides.ad_terms()) + ".";
  if (hides.spreads().empty()) return section;

  constexpr std::array kSides = {"", "users", "ads", "both", "groups of ads", "ads"};
  section.table = {{"term", "of", "spread in log odds"}, 2};
  for (const Result::Spread& spread : hides.spreads()) {
    section.table.rows.push_back(
        {spread.side() == Result::EACH_AD ? "each ad's own effect" : spread.name(),
         kSides[spread.side()], Cell::Decimal(spread.deviation(), 2)});
  }
  section.note +=
      "\nThe spread is the standard deviation of a term's effects. At 0.7 a typical level doubles "
      "or "
      "halves the rate, and near 0 the log shows no such effect.";
  return section;
}

Section AdsSection(std::string title, const std::string& which,
                   const google::protobuf::RepeatedPtrField<Result::Ad>& ads, int count) {
  Section section = {
      std::move(title),
      fmt::format(
          "The {} {}. Impressions and hides are those of this log. The audience rate is the "
          "model's for the users who saw the ad. The hide rate is its quality: the rate over "
          "all users, drawn towards that of similar ads where it has few hides. The correction "
          "is the step from one to the other.",
          count, which),
      {{"ad", "impressions", "hides", "audience rate", "hide rate", "correction"}}};
  for (int i = 0; i < count; ++i) {
    const Result::Ad& ad = ads[i];
    const double audience = ad.has_audience_rate() ? ad.audience_rate() : NAN;
    section.table.rows.push_back({ad.ad_id(), Count(ad.impressions()), Count(ad.hides()),
                                  Rate(audience), Rate(ad.hide_rate()),
                                  Cell::SignedShare(ad.hide_rate() / audience - 1)});
  }
  return section;
}

Section CohortsSection(const Result& hides) {
  Section section = {
      "Cohorts",
      "Each level's hide rate against the mean over its feature's levels, before any correction.",
      {{"feature", "level", "impressions", "hides", "hide rate", "against the mean"}, 2}};
  if (hides.has_half_life_days())
    section.note +=
        " The levels' counts are of the days that this fit added, weighted by their age.";
  for (const Result::Cohorts& cohorts : hides.cohorts()) {
    const std::string name = cohorts.feature() + (cohorts.quartiles() ? " by quartile" : "");
    Series bars = {name, Series::Style::kBars};
    for (const Result::Cohorts::Cohort& cohort : cohorts.cohorts()) {
      section.table.rows.push_back(
          {name, cohort.label(), Count(cohort.impressions()), Count(cohort.hides()),
           Rate(cohort.hides() / cohort.impressions()), Cell::SignedShare(cohort.against_mean())});
      bars.labels.push_back(cohort.label());
      bars.y.push_back(100 * cohort.against_mean());
    }
    if (!bars.y.empty())
      section.charts.push_back({name, name, "hide rate against the mean, %", false, {bars}});
  }
  return section;
}

Section DevianceSection(const std::string& subject, const Result::Analysis& analysis) {
  Section section = {
      subject + ": deviance",
      "Deviance is how badly a model fits, and \"explained\" how much of the null model's "
      "it removes. AIC adds a cost for each parameter; lower is better. p is from a "
      "chi-squared test against the step before or, for a model off the path, against the null.",
      {{"model", "terms", "deviance", "explained", "parameters", "AIC", "p"}, 2}};
  constexpr std::array kRoles = {"", "null", "single", "additive", "step", "chosen"};
  int steps = 0;
  for (const Result::Step& step : analysis.steps()) {
    std::string name = kRoles[step.role()];
    if (step.role() == Result::Step::ON_PATH) name += fmt::format(" {}", ++steps);
    section.table.rows.push_back({name, step.formula(), Cell::Decimal(step.deviance(), 2),
                                  Cell::Share(step.explained()), Cell::Count(step.parameters()),
                                  Cell::Decimal(step.aic(), 2),
                                  step.has_p() ? Cell(PValue(step.p()), step.p()) : "-"});
  }
  return section;
}

Section EffectsSection(const std::string& subject, const Result::Analysis& analysis) {
  std::vector<std::string> references;
  for (const Result::Effect& reference : analysis.references())
    references.push_back(Printable(reference.term() + " " + reference.levels(0)));
  Section section = {subject + ": net effects",
                     "A net effect is what a level adds to the log odds of a hide with all else "
                     "equal, and the odds "
                     "ratio is the factor that this makes. * is p < 0.05, and ** p < 0.01. ",
                     {{"term", "level", "net effect", "standard error", "odds ratio", "p"}, 2}};
  section.note += analysis.steps().empty()
                      ? "Effects are shrunken towards the mean of the term's levels, and the error "
                        "includes the doubt about that mean."
                      : fmt::format("Each is against its feature's most common level: {}.",
                                    fmt::join(references, ", "));
  for (const Result::Effect& effect : analysis.effects()) {
    const double p = effect.p();
    const double odds_ratio = std::exp(effect.effect());
    section.table.rows.push_back({effect.term().empty() ? "intercept" : effect.term(),
                                  fmt::format("{}", fmt::join(effect.levels(), " : ")),
                                  Cell::Decimal(effect.effect(), 3),
                                  Cell::Decimal(effect.error(), 3),
                                  {fmt::format("{:.4g}", odds_ratio), odds_ratio},
                                  {PValue(p) + (p < 0.01   ? " **"
                                                : p < 0.05 ? " *"
                                                           : ""),
                                   p}});
  }
  return section;
}

}  // namespace

std::vector<Section> HideFitSections(const FitOutput& fit) {
  const Result& hides = fit.result.hides();
  std::vector<Section> sections = {HideRatesSection(fit.model), ModelSection(hides)};
  if (hides.carried_ads() > 0) {
    sections[0].note +=
        fmt::format("\nAds that only the previous model has, and that are kept: {}.",
                    WithCommas(hides.carried_ads()));
  }
  if (hides.dropped_ads() > 0) {
    sections[0].note += fmt::format("\nAds dropped for being absent past --keep-absent-fits: {}.",
                                    WithCommas(hides.dropped_ads()));
  }
  // The summary has room for a few ads. A report, or --details, has the analyses and all of them.
  constexpr int kAdsInSummary = 5;
  const int listed = hides.most_hidden_ads_size();
  sections.push_back(
      AdsSection("The most hidden ads", "ads with the highest rates", hides.most_hidden_ads(),
                 hides.has_served_model() ? listed : std::min(listed, kAdsInSummary)));

  const std::string served = hides.spreads().empty() ? "The ad model" : "The joint model";
  for (Section section :
       {CohortsSection(hides), DevianceSection("Who hides", hides.user_model()),
        EffectsSection("Who hides", hides.user_model()),
        DevianceSection(served, hides.served_model()), EffectsSection(served, hides.served_model()),
        AdsSection("Ads that correction moved most",
                   "ads with a hide whose audience was least usual", hides.most_corrected_ads(),
                   hides.most_corrected_ads_size())}) {
    section.detail = true;
    if (!section.table.rows.empty()) sections.push_back(std::move(section));
  }
  return sections;
}

}  // namespace adrank
