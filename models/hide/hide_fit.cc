#include "models/hide/hide_fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/hide/served_context.h"
#include "models/hide/served_rates.h"

namespace adrank {
namespace {

// An interaction of an earlier fit is kept until its spread, in log odds, has shrunk to this.
constexpr double kFadedDeviation = 0.03;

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

// The terms of `formula`, which was given as `option`.
absl::StatusOr<std::vector<Term>> TermsOf(std::string_view option, const std::string& formula,
                                          const BinomialTable& table,
                                          std::span<const int> factors) {
  absl::StatusOr<std::vector<Term>> terms = ParseTerms(formula, table, factors);
  return terms.ok() ? terms : At(option, terms.status());
}

// Maximum likelihood on `collapsed`: with the terms of `like` or of `formula`, or else by selection
// among all its factors.
absl::StatusOr<SelectedModel> FitClassical(BinomialTable collapsed, std::string_view option,
                                           const std::string& formula, const SelectedModel* like) {
  const std::vector<int> factors = AllFactors(collapsed);
  std::vector<Term> fixed;
  std::vector<Term> candidates;
  if (like != nullptr) {
    fixed = like->selection.fit.term_list();
  } else if (formula.empty()) {
    candidates = MainEffects(Varying(collapsed, factors));
    for (const Term& term : Interactions(Varying(collapsed, factors))) candidates.push_back(term);
  } else {
    ADRANK_ASSIGN_OR_RETURN(fixed, TermsOf(option, formula, collapsed, factors));
  }
  ADRANK_ASSIGN_OR_RETURN(TermSelection selection, SelectForward(collapsed, fixed, candidates, {}));
  return SelectedModel{std::move(collapsed), std::move(selection)};
}

absl::StatusOr<SelectedModel> FitUsers(const BinomialTable& table, const std::string& user_terms,
                                       const SelectedModel* like) {
  return FitClassical(Collapse(table, FactorsOf(table, Side::kContext)), "--user-terms", user_terms,
                      like);
}

// Without it, a level that happens to have no hides would be served a rate of almost 0.
absl::StatusOr<Regression> Steady(const SelectedModel& model) {
  return FitRegression(*model.collapsed, model.selection.fit.term_list(),
                       {.penalty = Penalty::kWeak});
}

class HideFitter {
 public:
  HideFitter(const Feedback& feedback, const HideOptions& options, const HideFit* like)
      : feedback_(feedback), table_(feedback.table), options_(options), like_(like) {}

  absl::StatusOr<HideFit> Run() {
    fit_.kinds.resize(table_.item_count());
    ADRANK_RETURN_IF_ERROR(options_.model == HideModel::kJoint      ? FitJoint()
                           : options_.model == HideModel::kTwoStage ? FitTwoStage()
                                                                    : FitUncorrected());
    Totals expected;
    for (size_t ad = 0; ad < fit_.rates.size(); ++ad)
      expected.Add({1, fit_.rates[ad]}, feedback_.ads[ad].impressions);
    fit_.network_mean = std::min(expected.rate(), 1.0);
    return std::move(fit_);
  }

 private:
  // Fits the paper's ad model on `factors`, and serves it without the terms of users. Returns the
  // regression that is served.
  absl::StatusOr<Regression> FitAdModel(std::vector<Factor> factors) {
    ADRANK_ASSIGN_OR_RETURN(
        fit_.model, FitClassical(Collapse(table_, std::move(factors)), "--ad-terms",
                                 options_.ad_terms, like_ != nullptr ? &like_->model : nullptr));
    ADRANK_ASSIGN_OR_RETURN(Regression steadied, Steady(fit_.model));
    fit_.feature_model = AdSideOf({steadied, *fit_.model.collapsed, {}}, feedback_.features);
    fit_.rates = ServedRates(fit_.feature_model, feedback_);
    return steadied;
  }

  // `rate_of(context, ad)` is the fitted rate of a row.
  template <typename RateOf>
  void SetAudienceRates(RateOf rate_of) {
    for (size_t ad = 0; ad < table_.item_count(); ++ad) {
      Totals expected;
      for (const BinomialRow& row : table_.RowsOf(ad))
        expected.Add({1, rate_of(row.context, ad)}, row.trials);
      fit_.audience_rates.push_back(expected.rate());
    }
  }

  absl::Status FitUncorrected() {
    ADRANK_RETURN_IF_ERROR(FitAdModel(FactorsOf(table_, Side::kItem)).status());
    SetAudienceRates([&](size_t, size_t ad) { return fit_.rates[ad]; });
    return absl::OkStatus();
  }

  absl::Status FitTwoStage() {
    UserIndicator& indicator = fit_.indicator.emplace();
    ADRANK_ASSIGN_OR_RETURN(indicator.user_model,
                            FitUsers(table_, options_.user_terms,
                                     like_ != nullptr ? &like_->indicator->user_model : nullptr));
    ADRANK_ASSIGN_OR_RETURN(indicator.steadied, Steady(indicator.user_model));
    const std::vector<Totals> users = TotalsBy(table_, Side::kContext);
    Totals scores;
    for (size_t i = 0; i < users.size(); ++i)
      scores.Add({1, indicator.steadied.ContextScore(table_, i)}, users[i].trials);
    indicator.mean_score = scores.rate();
    Factor prone = {"u", Side::kContext, {"0", "1"}};
    for (size_t i = 0; i < users.size(); ++i)
      prone.level_of.push_back(
          indicator.steadied.ContextScore(table_, i) > indicator.mean_score ? 1 : 0);

    std::vector<Factor> factors = FactorsOf(table_, Side::kItem);
    factors.insert(factors.begin(), prone);
    ADRANK_ASSIGN_OR_RETURN(const Regression steadied, FitAdModel(std::move(factors)));
    const std::vector<uint16_t>& u = fit_.model.collapsed->factors.front().level_of;
    fit_.prone_rates = ServedRates(
        AdSideOf({steadied, *fit_.model.collapsed, {u.begin(), u.end()}}, feedback_.features),
        feedback_);
    SetAudienceRates([&](size_t context, size_t ad) {
      return (prone.level_of[context] == 1 ? fit_.prone_rates : fit_.rates)[ad];
    });
    return absl::OkStatus();
  }

  absl::StatusOr<TermSelection> SelectJoint() const {
    constexpr RegressionOptions kShrunken = {Penalty::kEstimated, true};
    if (like_ != nullptr) {
      const Regression& start = like_->model.selection.fit;
      return SelectForward(table_, start.term_list(), {}, kShrunken, &start);
    }
    std::vector<Term> fixed;
    for (const auto& [side, option, formula] :
         {std::tuple(Side::kContext, "--user-terms", options_.user_terms),
          {Side::kItem, "--ad-terms", options_.ad_terms}}) {
      std::vector<Term> terms = MainEffects(Varying(table_, table_.FactorsOn(side)));
      if (!formula.empty()) {
        ADRANK_ASSIGN_OR_RETURN(
            terms, TermsOf(option, formula, table_,
                           side == Side::kContext ? table_.FactorsOn(side) : AllFactors(table_)));
      }
      for (const Term& term : terms) AddTerm(term, fixed);
    }
    std::vector<Term> candidates = Interactions(Varying(table_, AllFactors(table_)));
    std::erase_if(candidates, [&](const Term& term) {
      return !(table_.SideOf(term) == Side::kContext ? options_.user_terms : options_.ad_terms)
                  .empty();
    });
    const Regression* earlier = feedback_.earlier_fit ? &*feedback_.earlier_fit : nullptr;
    for (const Term& term : candidates) {
      const Regression::TermFit* was = earlier != nullptr ? earlier->Find(term) : nullptr;
      if (was != nullptr && was->deviation > kFadedDeviation) AddTerm(term, fixed);
    }
    return SelectForward(table_, fixed, candidates, kShrunken, earlier);
  }

  absl::Status FitJoint() {
    ADRANK_ASSIGN_OR_RETURN(fit_.model.selection, SelectJoint());
    const Regression& joint = fit_.model.selection.fit;
    fit_.groups = FitGroupEffects(table_, joint, feedback_.groupings);

    std::vector<double> impressions;
    impressions.reserve(feedback_.users.size());
    for (const TableCounter::Context& user : feedback_.users) impressions.push_back(user.trials);
    const Population population(joint, table_, std::move(impressions));
    fit_.feature_model = AdSideOf(population, feedback_.features);
    AddGroups(feedback_.groupings, *fit_.groups, fit_.feature_model);
    fit_.rates = ServedRates(fit_.feature_model, feedback_, &*fit_.groups);
    fit_.kinds = AddContext(population, feedback_, fit_.feature_model);

    Regression grouped = joint;
    grouped.item_effects = fit_.groups->item_effects;
    SetAudienceRates(std::bind_front(&Scorer::Rate, Scorer(grouped, table_)));
    return absl::OkStatus();
  }

  const Feedback& feedback_;
  const BinomialTable& table_;
  const HideOptions& options_;
  const HideFit* like_;
  HideFit fit_;
};

}  // namespace

absl::StatusOr<SelectedModel> FitUserModel(const BinomialTable& table,
                                           const std::string& user_terms) {
  return FitUsers(table, user_terms, nullptr);
}

void HideFit::AddTo(const Feedback& feedback, v1::Model& served) const {
  served.set_default_hide_rate(network_mean);
  *served.mutable_feature_model() = feature_model;
  for (size_t i = 0; i < rates.size(); ++i) {
    v1::Ad& ad = *served.add_ads();
    ad.set_ad_id(feedback.ad_ids[i]);
    ad.set_hide_rate(rates[i]);
    if (kinds[i] > 0) ad.set_kind(kinds[i]);
  }
}

absl::StatusOr<HideFit> FitHideRates(const Feedback& feedback, const HideOptions& options,
                                     const HideFit* like) {
  return HideFitter(feedback, options, like).Run();
}

}  // namespace adrank
