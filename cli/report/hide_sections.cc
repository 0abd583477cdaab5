#include "cli/report/hide_sections.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "models/stats/inference.h"

namespace adrank {
namespace {

std::string Count(double count) { return WithCommas(std::llround(count)); }

std::string LabelOf(const Feedback& feedback, const Factor& factor, size_t level) {
  const auto feature = std::ranges::find(feedback.features, factor.name, &Feature::name);
  return feature == feedback.features.end() ? factor.levels[level]
                                            : feature->Label(factor.levels[level]);
}

// The paper compares each cohort with the mean of the cohorts' rates, not with the pooled rate.
void AddCohorts(const std::string& feature, std::span<const std::string> labels,
                std::span<const Totals> cohorts, Section& section) {
  std::vector<double> rates;
  for (const Totals& cohort : cohorts) {
    if (cohort.trials > 0) rates.push_back(cohort.rate());
  }
  if (rates.empty()) return;
  const double mean = Mean(rates);
  Series bars = {feature, Series::Style::kBars};
  for (size_t i = 0; i < cohorts.size(); ++i) {
    if (cohorts[i].trials == 0) continue;
    section.table.rows.push_back({feature, labels[i], Count(cohorts[i].trials),
                                  Count(cohorts[i].successes), Percent(cohorts[i].rate(), 4),
                                  SignedPercent(cohorts[i].rate() / mean - 1)});
    bars.labels.push_back(labels[i]);
    bars.y.push_back(100 * (cohorts[i].rate() / mean - 1));
  }
  section.charts.push_back({feature, feature, "hide rate against the mean, %", false, {bars}});
}

Section CohortsSection(const Feedback& feedback) {
  Section section = {
      "Cohorts",
      "Each level's hide rate against the mean over its feature's levels, before any correction.",
      {{"feature", "level", "impressions", "hides", "hide rate", "against the mean"}, 2}};
  const BinomialTable& table = feedback.table;
  for (int i = 0; i < std::ssize(table.factors); ++i) {
    const Factor& factor = table.factors[i];
    std::vector<std::string> labels;
    labels.reserve(factor.levels.size());
    for (size_t level = 0; level < factor.levels.size(); ++level)
      labels.push_back(LabelOf(feedback, factor, level));
    AddCohorts(factor.name, labels, TotalsByLevel(table, i), section);
  }
  for (const auto& [name, quartiles] : feedback.quartiles) {
    AddCohorts(name + " by quartile", std::vector<std::string>{"Q1", "Q2", "Q3", "Q4"}, quartiles,
               section);
  }
  return section;
}

// Each step of the selection is tested against the one before, and each other model against the
// null.
absl::StatusOr<Section> DevianceSection(std::string title, const SelectedModel& model) {
  const BinomialTable& table = *model.collapsed;
  Section section = {std::move(title),
                     "p is from a chi-squared test against the step before or, for a model off the "
                     "path, against the null.",
                     {{"model", "terms", "deviance", "explained", "parameters", "AIC", "p"}, 2}};
  const auto fit = [&](std::vector<Term> terms) -> absl::StatusOr<SelectionStep> {
    ADRANK_ASSIGN_OR_RETURN(const Regression result, FitRegression(table, terms, {}));
    return SelectionStep{std::move(terms), result.deviance, result.parameters, result.aic};
  };
  ADRANK_ASSIGN_OR_RETURN(const SelectionStep null, fit({}));
  const auto add = [&](std::string name, const SelectionStep& step, const SelectionStep& base) {
    section.table.rows.push_back(
        {std::move(name), table.FormulaOf(step.terms), fmt::format("{:.2f}", step.deviance),
         Percent(1 - step.deviance / null.deviance), WithCommas(step.parameters),
         fmt::format("{:.2f}", step.aic),
         step.terms.empty() ? "-"
                            : PValue(ChiSquaredTail(base.deviance - step.deviance,
                                                    step.parameters - base.parameters))});
  };
  add("null", null, null);
  std::vector<Term> additive;
  for (int factor = 0; factor < std::ssize(table.factors); ++factor) {
    ADRANK_ASSIGN_OR_RETURN(const SelectionStep single, fit({additive.emplace_back(factor)}));
    add("single", single, null);
  }
  if (additive.size() > 1) {
    ADRANK_ASSIGN_OR_RETURN(const SelectionStep all, fit(additive));
    add("additive", all, null);
  }
  const std::vector<SelectionStep>& path = model.selection.path;
  for (size_t i = 0; i < path.size(); ++i) {
    if (path[i].terms.empty()) continue;
    add(i + 1 == path.size() ? "chosen" : fmt::format("step {}", i), path[i],
        i == 0 ? null : path[i - 1]);
  }
  return section;
}

Section EffectsSection(std::string title, std::string note, const Feedback& feedback,
                       const BinomialTable& table, const Regression& fit) {
  Section section = {std::move(title),
                     std::move(note),
                     {{"term", "level", "net effect", "standard error", "odds ratio", "p"}, 2}};
  const auto add = [&](std::string term, std::string level, double effect, double error) {
    const double p = 2 * NormalTail(std::abs(effect / error));
    section.table.rows.push_back({std::move(term), std::move(level), fmt::format("{:.3f}", effect),
                                  fmt::format("{:.3f}", error),
                                  fmt::format("{:.4g}", std::exp(effect)),
                                  PValue(p) + (p < 0.01   ? " **"
                                               : p < 0.05 ? " *"
                                                          : "")});
  };
  add("intercept", "", fit.intercept, fit.intercept_error);
  for (const Regression::TermFit& term : fit.terms) {
    const Factor& first = table.factors[term.term.first];
    const size_t width = term.coefficients.size() / first.levels.size();
    for (size_t cell = 0; cell < term.coefficients.size(); ++cell) {
      if (term.errors[cell] == 0) continue;
      std::string level = LabelOf(feedback, first, cell / width);
      if (term.term.second)
        level += " : " + LabelOf(feedback, table.factors[*term.term.second], cell % width);
      add(table.NameOf(term.term), std::move(level), term.coefficients[cell], term.errors[cell]);
    }
  }
  return section;
}

std::string ReferencesOf(const Feedback& feedback, const BinomialTable& table) {
  std::vector<std::string> references;
  references.reserve(table.factors.size());
  for (const Factor& factor : table.factors)
    references.push_back(
        Printable(factor.name + " " + LabelOf(feedback, factor, factor.reference)));
  return fmt::format(
      "In log odds, against each feature's most common level: {}. * is p < 0.05, and ** p < 0.01.",
      fmt::join(references, ", "));
}

Section MovedSection(const Feedback& feedback, const HideFit& fit) {
  constexpr size_t kShown = 100;
  const std::vector<Totals> ads = TotalsBy(feedback.table, Side::kItem);
  std::vector<std::pair<double, size_t>> moves;
  for (size_t ad = 0; ad < ads.size(); ++ad) {
    if (ads[ad].successes >= 1)
      moves.emplace_back(std::abs(std::log(fit.rates[ad] / fit.audience_rates[ad])), ad);
  }
  std::ranges::sort(moves, std::greater());
  moves.resize(std::min(moves.size(), kShown));
  Section section = {"Ads that correction moved most",
                     "Of the ads with a hide: the model's rate among the users who saw the ad, and "
                     "the rate that is served.",
                     {{"ad", "impressions", "hides", "among its audience", "served", "change"}}};
  for (const auto& [move, ad] : moves) {
    section.table.rows.push_back({feedback.ad_ids[ad], Count(ads[ad].trials),
                                  Count(ads[ad].successes), Percent(fit.audience_rates[ad], 4),
                                  Percent(fit.rates[ad], 4),
                                  SignedPercent(fit.rates[ad] / fit.audience_rates[ad] - 1)});
  }
  return section;
}

}  // namespace

Section HideModelSection(const Feedback& feedback, const HideFit& fit) {
  const Totals all = TotalsOf(feedback.table);
  const Regression& model = fit.model.selection.fit;
  Section section = {"Hide model", fmt::format("{} hides in {} impressions.", Count(all.successes),
                                               Count(all.trials))};
  if (fit.indicator)
    section.note +=
        " User terms: " + Printable(feedback.table.FormulaOf(fit.indicator->steadied.term_list())) +
        ".";
  if (fit.model.collapsed) {
    section.note +=
        " Ad terms: " + Printable(fit.model.collapsed->FormulaOf(model.term_list())) + ".";
    return section;
  }
  section.table = {{"term", "of", "spread in log odds"}, 2};
  for (const Regression::TermFit& term : model.terms) {
    const std::optional<Side> side = feedback.table.SideOf(term.term);
    section.table.rows.push_back({feedback.table.NameOf(term.term),
                                  !side                    ? "both"
                                  : side == Side::kContext ? "users"
                                                           : "ads",
                                  fmt::format("{:.2f}", term.deviation)});
  }
  section.table.rows.push_back(
      {"each ad's own effect", "ads", fmt::format("{:.2f}", model.item_deviation)});
  section.note += " A spread near 0 means that the log shows no such effect.";
  return section;
}

absl::StatusOr<std::vector<Section>> AnalyzeFeedback(const Feedback& feedback, const HideFit& fit,
                                                     const HideOptions& options) {
  std::vector<Section> sections = {CohortsSection(feedback)};
  if (!feedback.table.FactorsOn(Side::kContext).empty()) {
    SelectedModel own;
    if (!fit.indicator) {
      ADRANK_ASSIGN_OR_RETURN(own, FitUserModel(feedback.table, options.user_terms));
    }
    const SelectedModel& users = fit.indicator ? fit.indicator->user_model : own;
    ADRANK_ASSIGN_OR_RETURN(sections.emplace_back(), DevianceSection("Who hides: deviance", users));
    sections.push_back(EffectsSection("Who hides: net effects",
                                      ReferencesOf(feedback, *users.collapsed), feedback,
                                      *users.collapsed, users.selection.fit));
  }
  if (fit.model.collapsed) {
    ADRANK_ASSIGN_OR_RETURN(sections.emplace_back(),
                            DevianceSection("The ad model: deviance", fit.model));
    sections.push_back(EffectsSection("The ad model: net effects",
                                      ReferencesOf(feedback, *fit.model.collapsed), feedback,
                                      *fit.model.collapsed, fit.model.selection.fit));
  } else {
    sections.push_back(EffectsSection("The joint model: net effects",
                                      "In log odds, shrunken towards the mean of the term's "
                                      "levels. The error includes the doubt about that mean.",
                                      feedback, feedback.table, fit.model.selection.fit));
  }
  if (options.model != HideModel::kUncorrected) sections.push_back(MovedSection(feedback, fit));
  std::erase_if(sections, [](const Section& section) { return section.table.rows.empty(); });
  for (Section& section : sections) section.detail = true;
  return sections;
}

}  // namespace adrank
