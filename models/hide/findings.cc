#include "models/hide/findings.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/model/values.h"
#include "models/stats/inference.h"

namespace adrank {
namespace {

using Result = v1::HideFitResult;

constexpr size_t kAdsListed = 100;

// Lists the ads with the highest keys, of those for which `key_of` gives one.
template <typename KeyOf, typename RateOf>
void ListAds(const Feedback& feedback, const HideFit& fit, KeyOf key_of, RateOf rate_of,
             google::protobuf::RepeatedPtrField<Result::Ad>& list) {
  std::vector<std::pair<double, size_t>> ranked;
  for (size_t ad = 0; ad < feedback.ads.size(); ++ad) {
    if (const std::optional<double> key = key_of(ad)) ranked.emplace_back(-*key, ad);
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), kAdsListed));
  for (const auto& [key, ad] : ranked) {
    Result::Ad& listed = *list.Add();
    listed.set_ad_id(feedback.ad_ids[ad]);
    listed.set_impressions(feedback.ads[ad].logged.trials);
    listed.set_hides(feedback.ads[ad].logged.successes);
    listed.set_hide_rate(rate_of(ad));
    if (!std::isnan(fit.audience_rates[ad])) listed.set_audience_rate(fit.audience_rates[ad]);
  }
}

void AddSpreads(const Feedback& feedback, const HideFit& fit, Result& result) {
  const auto add = [&](const std::string& name, Result::Side side, double deviation) {
    Result::Spread& spread = *result.add_spreads();
    spread.set_name(name);
    spread.set_side(side);
    spread.set_deviation(deviation);
  };
  for (const Regression::TermFit& term : fit.model.selection.fit.terms) {
    const std::optional<Side> side = feedback.table.SideOf(term.term);
    add(feedback.table.NameOf(term.term),
        !side                    ? Result::BOTH
        : side == Side::kContext ? Result::USERS
                                 : Result::ADS,
        term.deviation);
  }
  for (size_t g = 0; g < feedback.groupings.size(); ++g)
    add(feedback.groupings[g].name, Result::GROUPS, fit.groups->groupings[g].deviation);
  add("", Result::EACH_AD, fit.groups->item_deviation);
}

std::string LabelOf(const Feedback& feedback, const Factor& factor, size_t level) {
  const auto feature = std::ranges::find(feedback.features, factor.name, &Feature::name);
  return feature == feedback.features.end() ? factor.levels[level]
                                            : feature->Label(factor.levels[level]);
}

// The paper compares each cohort with the mean of the cohorts' rates, not with the pooled rate.
template <typename Label>
Result::Cohorts CohortsOf(const std::string& feature, std::span<const Totals> totals, Label label) {
  Totals mean;
  for (const Totals& cohort : totals) {
    if (cohort.trials > 0) mean.Add({1, cohort.rate()});
  }
  Result::Cohorts cohorts;
  cohorts.set_feature(feature);
  for (size_t i = 0; i < totals.size(); ++i) {
    if (totals[i].trials == 0) continue;
    Result::Cohorts::Cohort& cohort = *cohorts.add_cohorts();
    cohort.set_label(label(i));
    cohort.set_impressions(totals[i].trials);
    cohort.set_hides(totals[i].successes);
    if (mean.successes > 0) cohort.set_against_mean(totals[i].rate() / mean.rate() - 1);
  }
  return cohorts;
}

void AddCohorts(const Feedback& feedback, Result& result) {
  const BinomialTable& table = feedback.table;
  for (int i = 0; i < std::ssize(table.factors); ++i) {
    *result.add_cohorts() =
        CohortsOf(table.factors[i].name, TotalsByLevel(table, i),
                  [&](size_t level) { return LabelOf(feedback, table.factors[i], level); });
  }
  for (const auto& [name, quartiles] : feedback.quartiles) {
    auto& cohorts = *result.add_cohorts() =
        CohortsOf(name, quartiles, [](size_t quarter) { return fmt::format("Q{}", quarter + 1); });
    cohorts.set_quartiles(true);
  }
}

// Each step of the selection is tested against the one before, and each other model against the
// null.
absl::Status AddSteps(const SelectedModel& model, Result::Analysis& analysis) {
  const BinomialTable& table = *model.collapsed;
  const auto fit = [&](std::vector<Term> terms) -> absl::StatusOr<SelectionStep> {
    ADRANK_ASSIGN_OR_RETURN(const Regression result, FitRegression(table, terms, {}));
    return SelectionStep{std::move(terms), result.deviance, result.parameters, result.aic};
  };
  ADRANK_ASSIGN_OR_RETURN(const SelectionStep null, fit({}));
  const auto add = [&](Result::Step::Role role, const SelectionStep& step,
                       const SelectionStep& base) {
    Result::Step& row = *analysis.add_steps();
    row.set_role(role);
    row.set_formula(table.FormulaOf(step.terms));
    row.set_deviance(step.deviance);
    if (null.deviance > 0) row.set_explained(1 - step.deviance / null.deviance);
    row.set_parameters(step.parameters);
    row.set_aic(step.aic);
    if (!step.terms.empty())
      row.set_p(ChiSquaredTail(base.deviance - step.deviance, step.parameters - base.parameters));
  };
  add(Result::Step::NULL_MODEL, null, null);
  std::vector<Term> additive;
  for (int factor = 0; factor < std::ssize(table.factors); ++factor) {
    ADRANK_ASSIGN_OR_RETURN(const SelectionStep single, fit({additive.emplace_back(factor)}));
    add(Result::Step::SINGLE, single, null);
  }
  if (additive.size() > 1) {
    ADRANK_ASSIGN_OR_RETURN(const SelectionStep all, fit(additive));
    add(Result::Step::ADDITIVE, all, null);
  }
  const std::vector<SelectionStep>& path = model.selection.path;
  for (size_t i = 0; i < path.size(); ++i) {
    if (path[i].terms.empty()) continue;
    add(i + 1 == path.size() ? Result::Step::CHOSEN : Result::Step::ON_PATH, path[i],
        i == 0 ? null : path[i - 1]);
  }
  return absl::OkStatus();
}

absl::StatusOr<Result::Analysis> AnalysisOf(const Feedback& feedback, const SelectedModel& model) {
  const BinomialTable& table = model.collapsed ? *model.collapsed : feedback.table;
  const Regression& fit = model.selection.fit;
  Result::Analysis analysis;
  const auto add = [&](double effect, double error) {
    Result::Effect* row = analysis.add_effects();
    row->set_effect(effect);
    row->set_error(error);
    row->set_p(2 * NormalTail(std::abs(effect / error)));
    return row;
  };
  add(fit.intercept, fit.intercept_error);
  for (const Regression::TermFit& term : fit.terms) {
    const Factor& first = table.factors[term.term.first];
    const size_t width = term.coefficients.size() / first.levels.size();
    for (size_t cell = 0; cell < term.coefficients.size(); ++cell) {
      if (term.errors[cell] == 0) continue;
      Result::Effect& row = *add(term.coefficients[cell], term.errors[cell]);
      row.set_term(table.NameOf(term.term));
      row.add_levels(LabelOf(feedback, first, cell / width));
      if (term.term.second)
        row.add_levels(LabelOf(feedback, table.factors[*term.term.second], cell % width));
    }
  }
  if (!model.collapsed) return analysis;
  for (const Factor& factor : table.factors) {
    Result::Effect& reference = *analysis.add_references();
    reference.set_term(factor.name);
    reference.add_levels(LabelOf(feedback, factor, factor.reference));
  }
  ADRANK_RETURN_IF_ERROR(AddSteps(model, analysis));
  return analysis;
}

// An ad feature is confounded if it is aliased once user features are in the model, but not before.
void WarnOfConfounding(const BinomialTable& table, Warnings& warnings) {
  const std::vector<Term> ad_terms = MainEffects(table.FactorsOn(Side::kItem));
  std::vector<Term> all_terms = MainEffects(table.FactorsOn(Side::kContext));
  all_terms.insert(all_terms.end(), ad_terms.begin(), ad_terms.end());
  size_t columns = 0;
  for (const Term& term : all_terms) columns += table.CellCount(term);
  if (ad_terms.empty() || ad_terms.size() == all_terms.size() || columns > kMaxCoefficients) return;
  const std::vector<int> with_users = CountAliased(table, all_terms);
  if (std::ranges::max(with_users) == 0) return;
  const std::vector<int> alone = CountAliased(table, ad_terms);
  for (size_t i = 0; i < ad_terms.size(); ++i) {
    if (with_users[ad_terms[i].first] > alone[i])
      Warn(warnings, v1::Warning::FEATURE_CONFOUNDED, table.NameOf(ad_terms[i]));
  }
}

void WarnOfPooling(const BinomialTable& table, Warnings& warnings) {
  // Below this share of the ads, the pooled values are just the rare ones.
  constexpr double kNotableShare = 0.1;
  for (const int index : table.FactorsOn(Side::kItem)) {
    const Factor& factor = table.factors[index];
    if (factor.levels.size() <= kLevelsKept) continue;
    const auto pooled = static_cast<double>(
        std::ranges::count(factor.level_of, FindLevel(factor, kOtherLevel).value()));
    const auto ads = static_cast<double>(table.item_count());
    if (pooled > kNotableShare * ads)
      Warn(warnings, v1::Warning::FEATURE_POOLED, factor.name, pooled, ads);
  }
}

}  // namespace

Result DescribeHideFit(const Feedback& feedback, const HideFit& fit, const HideOptions& options,
                       const v1::Model& served) {
  Result result;
  result.set_estimator(std::string(NameOf(options.model)));
  for (size_t ad = 0; ad < feedback.ads.size(); ++ad) {
    result.set_impressions(result.impressions() + feedback.ads[ad].logged.trials);
    result.set_hides(result.hides() + feedback.ads[ad].logged.successes);
    result.set_earlier_hides(result.earlier_hides() + feedback.table.past.OfItem(ad).successes);
  }
  const Recency& recency = feedback.recency;
  if (std::isfinite(recency.half_life_days) && (!recency.weights.empty() || feedback.earlier_fit))
    result.set_half_life_days(recency.half_life_days);

  if (fit.indicator)
    result.set_user_terms(feedback.table.FormulaOf(fit.indicator->steadied.term_list()));
  if (fit.model.collapsed) {
    result.set_ad_terms(fit.model.collapsed->FormulaOf(fit.model.selection.fit.term_list()));
  } else {
    AddSpreads(feedback, fit, result);
  }
  const auto rate_of = [&](size_t ad) { return served.ads(static_cast<int>(ad)).hide_rate(); };
  const auto shown_rate = [&](size_t ad) {
    return feedback.ads[ad].impressions > 0 ? std::optional(rate_of(ad)) : std::nullopt;
  };
  ListAds(feedback, fit, shown_rate, rate_of, *result.mutable_most_hidden_ads());
  return result;
}

absl::Status AnalyzeFeedback(const Feedback& feedback, const HideFit& fit,
                             const HideOptions& options, Result& result) {
  ADRANK_ASSIGN_OR_RETURN(*result.mutable_served_model(), AnalysisOf(feedback, fit.model));
  // Earlier fits may have counted every day of the log.
  if (feedback.table.rows.empty()) return absl::OkStatus();
  AddCohorts(feedback, result);
  if (!feedback.table.FactorsOn(Side::kContext).empty()) {
    SelectedModel own;
    if (!fit.indicator) {
      ADRANK_ASSIGN_OR_RETURN(own, FitUserModel(feedback.table, options.user_terms));
    }
    ADRANK_ASSIGN_OR_RETURN(*result.mutable_user_model(),
                            AnalysisOf(feedback, fit.indicator ? fit.indicator->user_model : own));
  }
  if (options.model == HideModel::kUncorrected) return absl::OkStatus();
  const auto move = [&](size_t ad) -> std::optional<double> {
    if (feedback.ads[ad].logged.successes < 1 || std::isnan(fit.audience_rates[ad]))
      return std::nullopt;
    return std::abs(std::log(fit.rates[ad] / fit.audience_rates[ad]));
  };
  ListAds(
      feedback, fit, move, [&](size_t ad) { return fit.rates[ad]; },
      *result.mutable_most_corrected_ads());
  return absl::OkStatus();
}

void WarnOfHideFit(const Feedback& feedback, const HideFit& fit, const HideOptions& options,
                   Warnings& warnings) {
  const BinomialTable& table = feedback.table;
  Totals logged;
  Totals all = TotalsOf(table);
  for (const Feedback::Ad& ad : feedback.ads) logged.Add(ad.logged);
  for (const Totals& ad : table.past.items) all.Add(ad);
  if (all.successes == 0) Warn(warnings, v1::Warning::NO_HIDES);
  if (!fit.model.selection.fit.converged) Warn(warnings, v1::Warning::REGRESSION_NOT_CONVERGED);
  if (options.model != HideModel::kUncorrected) {
    // The last of them is the app.
    if (feedback.user_features.size() == 1) Warn(warnings, v1::Warning::NO_USER_FEATURES);
    // One day's log says little of what the earlier ones could tell apart.
    if (!feedback.earlier_fit) WarnOfConfounding(table, warnings);
  }
  WarnOfPooling(table, warnings);
  if (feedback.ads_without_features > 0)
    Warn(warnings, v1::Warning::ADS_NOT_IN_TABLE, "",
         static_cast<double>(feedback.ads_without_features));
  if (feedback.impressions_without_user > 0)
    Warn(warnings, v1::Warning::USERS_NOT_IN_TABLE, "", feedback.impressions_without_user,
         logged.trials);
  if (feedback.recency.repeated_days > 0)
    Warn(warnings, v1::Warning::FEEDBACK_DAYS_REPEATED, "", feedback.recency.repeated_days);
  if (feedback.earlier_fit && feedback.undated) Warn(warnings, v1::Warning::FEEDBACK_UNDATED);
}

}  // namespace adrank
