#include "models/hide/hide_fit.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/text.h"
#include "models/hide/served_rates.h"

namespace adrank {
namespace {

std::vector<Factor> FactorsOf(const BinomialTable& table, Side side) {
  std::vector<Factor> factors;
  for (const int factor : table.FactorsOn(side)) factors.push_back(table.factors[factor]);
  return factors;
}

std::vector<int> AllFactors(const BinomialTable& table) {
  std::vector<int> all(table.factors.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::vector<int> Varying(const BinomialTable& table, std::vector<int> factors) {
  std::erase_if(factors, [&](int factor) { return table.factors[factor].levels.size() < 2; });
  return factors;
}

void Append(std::vector<Term>& terms, const std::vector<Term>& more) {
  for (const Term& term : more) {
    if (std::ranges::count(terms, term) == 0) terms.push_back(term);
  }
}

// Maximum likelihood on `collapsed`, with `formula` or else by selection among all its factors.
absl::StatusOr<SelectedModel> FitClassical(BinomialTable collapsed, std::string_view option,
                                           const std::string& formula) {
  const std::vector<int> factors = AllFactors(collapsed);
  std::vector<Term> fixed;
  std::vector<Term> candidates;
  if (formula.empty()) {
    candidates = MainEffects(Varying(collapsed, factors));
    Append(candidates, Interactions(Varying(collapsed, factors)));
  } else {
    absl::StatusOr<std::vector<Term>> parsed = ParseTerms(formula, collapsed, factors);
    if (!parsed.ok()) return At(option, parsed.status());
    fixed = *std::move(parsed);
  }
  ADRANK_ASSIGN_OR_RETURN(Selection selection, SelectForward(collapsed, fixed, candidates, {}));
  return SelectedModel{std::move(collapsed), std::move(selection)};
}

// Without it, a level that happens to have no hides would be served a rate of almost 0.
absl::StatusOr<Regression> Steady(const SelectedModel& model) {
  return FitRegression(*model.collapsed, model.selection.fit.term_list(),
                       {.penalty = Penalty::kWeak});
}

absl::Status FitUncorrected(const BinomialTable& table, std::span<const Feature> features,
                            const HideOptions& options, HideFit& fit) {
  ADRANK_ASSIGN_OR_RETURN(fit.model, FitClassical(Collapse(table, FactorsOf(table, Side::kItem)),
                                                  "--ad-terms", options.ad_terms));
  ADRANK_ASSIGN_OR_RETURN(const Regression steadied, Steady(fit.model));
  fit.feature_model = AdSideOf(steadied, *fit.model.collapsed, features);
  fit.rates = fit.audience_rates = ServedRates(fit.feature_model, table);
  return absl::OkStatus();
}

absl::Status FitTwoStage(const BinomialTable& table, std::span<const Feature> features,
                         const HideOptions& options, HideFit& fit) {
  UserIndicator& indicator = fit.indicator.emplace();
  ADRANK_ASSIGN_OR_RETURN(indicator.user_model, FitUserModel(table, options.user_terms));
  ADRANK_ASSIGN_OR_RETURN(indicator.steadied, Steady(indicator.user_model));
  const std::vector<Totals> users = TotalsBy(table, Side::kContext);
  const double impressions = TotalsOf(table).trials;
  for (size_t i = 0; i < users.size(); ++i) {
    indicator.mean_score +=
        indicator.steadied.ContextScore(table, i) * users[i].trials / impressions;
  }
  Factor prone = {"u", Side::kContext, {"0", "1"}};
  for (size_t i = 0; i < users.size(); ++i) {
    prone.level_of.push_back(indicator.steadied.ContextScore(table, i) > indicator.mean_score ? 1
                                                                                              : 0);
  }

  std::vector<Factor> factors = FactorsOf(table, Side::kItem);
  factors.insert(factors.begin(), prone);
  ADRANK_ASSIGN_OR_RETURN(
      fit.model, FitClassical(Collapse(table, std::move(factors)), "--ad-terms", options.ad_terms));
  ADRANK_ASSIGN_OR_RETURN(const Regression steadied, Steady(fit.model));
  fit.feature_model = AdSideOf(steadied, *fit.model.collapsed, features);
  fit.rates = ServedRates(fit.feature_model, table);
  std::vector<Totals> only_prone;
  for (const uint16_t level : fit.model.collapsed->factors.front().level_of)
    only_prone.push_back({static_cast<double>(level), 0});
  if (std::ranges::count(prone.level_of, 1) == 0) only_prone.clear();
  fit.prone_rates =
      ServedRates(AdSideOf(steadied, *fit.model.collapsed, features, only_prone), table);
  for (size_t ad = 0; ad < table.item_count(); ++ad) {
    Totals expected;
    for (const BinomialRow& row : table.RowsOf(ad)) {
      const double rate = (prone.level_of[row.context] == 1 ? fit.prone_rates : fit.rates)[ad];
      expected.Add({row.trials, row.trials * rate});
    }
    fit.audience_rates.push_back(expected.rate());
  }
  return absl::OkStatus();
}

absl::Status FitJoint(const BinomialTable& table, std::span<const Feature> features,
                      const HideOptions& options, HideFit& fit) {
  const std::vector<int> user_factors = table.FactorsOn(Side::kContext);
  const auto terms_of = [&](std::string_view option, const std::string& formula,
                            const std::vector<int>& allowed,
                            Side side) -> absl::StatusOr<std::vector<Term>> {
    if (formula.empty()) return MainEffects(Varying(table, table.FactorsOn(side)));
    absl::StatusOr<std::vector<Term>> terms = ParseTerms(formula, table, allowed);
    return terms.ok() ? terms : At(option, terms.status());
  };
  ADRANK_ASSIGN_OR_RETURN(std::vector<Term> fixed, terms_of("--user-terms", options.user_terms,
                                                            user_factors, Side::kContext));
  ADRANK_ASSIGN_OR_RETURN(const std::vector<Term> ad_terms,
                          terms_of("--ad-terms", options.ad_terms, AllFactors(table), Side::kItem));
  Append(fixed, ad_terms);
  std::vector<Term> candidates = Interactions(Varying(table, AllFactors(table)));
  std::erase_if(candidates, [&](const Term& term) {
    return !(table.SideOf(term) == Side::kContext ? options.user_terms : options.ad_terms).empty();
  });
  ADRANK_ASSIGN_OR_RETURN(fit.model.selection,
                          SelectForward(table, fixed, candidates, {Penalty::kEstimated, true}));

  const Regression& joint = fit.model.selection.fit;
  fit.feature_model = AdSideOf(joint, table, features, TotalsBy(table, Side::kContext));
  std::vector<double> own_effects = joint.item_effects;
  for (double& effect : own_effects) effect -= joint.new_item_effect;
  fit.rates = ServedRates(fit.feature_model, table, own_effects);
  const Scorer scorer(joint, table);
  fit.audience_rates.resize(table.item_count());
  tbb::parallel_for(size_t{0}, table.item_count(), [&](size_t ad) {
    Totals expected;
    for (const BinomialRow& row : table.RowsOf(ad)) {
      expected.Add({row.trials, row.trials * scorer.Rate(row.context, ad)});
    }
    fit.audience_rates[ad] = expected.rate();
  });
  return absl::OkStatus();
}

// An ad feature is confounded if it is aliased once user features are in the model, but not before.
void WarnOfConfounding(const BinomialTable& table, std::vector<std::string>& warnings) {
  const std::vector<Term> ad_terms = MainEffects(table.FactorsOn(Side::kItem));
  const std::vector<Term> all_terms = MainEffects(AllFactors(table));
  size_t columns = 0;
  for (const Term& term : all_terms) columns += table.CellCount(term);
  if (ad_terms.empty() || ad_terms.size() == all_terms.size() || columns > kMaxCoefficients) return;
  const std::vector<int> with_users = CountAliased(table, all_terms);
  if (std::ranges::max(with_users) == 0) return;
  const std::vector<int> alone = CountAliased(table, ad_terms);
  for (size_t i = 0; i < ad_terms.size(); ++i) {
    if (with_users[ad_terms[i].first] <= alone[i]) continue;
    warnings.push_back(
        fmt::format("The ad feature {} cannot be told apart from its targeting: some of its levels "
                    "were shown only to "
                    "users who saw no others. The rates of those ads rest on the prior; untargeted "
                    "traffic would settle them.",
                    Quoted(table.NameOf(ad_terms[i]))));
  }
}

}  // namespace

absl::StatusOr<SelectedModel> FitUserModel(const BinomialTable& table,
                                           const std::string& user_terms) {
  return FitClassical(Collapse(table, FactorsOf(table, Side::kContext)), "--user-terms",
                      user_terms);
}

bool UserIndicator::IsProne(const BinomialTable& table, std::span<const uint16_t> levels) const {
  double score = 0;
  for (const Regression::TermFit& fit : steadied.terms) {
    const Term& term = fit.term;
    score += fit.coefficients[term.second
                                  ? levels[term.first] * table.factors[*term.second].levels.size() +
                                        levels[*term.second]
                                  : levels[term.first]];
  }
  return score > mean_score;
}

absl::StatusOr<HideFit> FitHideRates(const BinomialTable& table, std::span<const Feature> features,
                                     const HideOptions& options) {
  HideFit fit;
  const auto estimator = options.model == HideModel::kJoint      ? FitJoint
                         : options.model == HideModel::kTwoStage ? FitTwoStage
                                                                 : FitUncorrected;
  ADRANK_RETURN_IF_ERROR(estimator(table, features, options, fit));
  const std::vector<Totals> ads = TotalsBy(table, Side::kItem);
  const Totals all = TotalsOf(table);
  for (size_t ad = 0; ad < ads.size(); ++ad)
    fit.network_mean += fit.rates[ad] * ads[ad].trials / all.trials;
  fit.network_mean = std::min(fit.network_mean, 1.0);
  if (options.model != HideModel::kUncorrected) WarnOfConfounding(table, fit.warnings);
  if (all.successes == 0)
    fit.warnings.emplace_back("The log has no hides, so every ad has the same rate.");
  if (!fit.model.selection.fit.converged) {
    fit.warnings.emplace_back(
        "The regression stopped at its limit of iterations, so the rates may be slightly off.");
  }
  return fit;
}

}  // namespace adrank
