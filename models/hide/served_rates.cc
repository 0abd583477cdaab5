#include "models/hide/served_rates.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/model/feature_scorer.h"

namespace adrank {
namespace {

// Users whose scores are within a quarter of a unit of log odds are averaged as one group.
constexpr double kOffsetWidth = 0.25;

// The mean odds ratio that the cross terms with `ad_factor` give each of its levels.
std::vector<double> CrossShifts(const Regression& fit, const BinomialTable& table, int ad_factor,
                                std::span<const double> odds) {
  std::vector<const Regression::TermFit*> crosses;
  for (const Regression::TermFit& term : fit.terms) {
    if (!table.SideOf(term.term) && term.term.second == ad_factor) crosses.push_back(&term);
  }
  const size_t level_count = table.factors[ad_factor].levels.size();
  std::vector<double> shifts(level_count);
  if (crosses.empty() || odds.empty()) return shifts;
  // Users who agree on the features that interact are one group here.
  std::map<std::vector<uint16_t>, double> groups;
  std::vector<uint16_t> key(crosses.size());
  double total = 0;
  for (size_t context = 0; context < odds.size(); ++context) {
    for (size_t i = 0; i < crosses.size(); ++i)
      key[i] = table.factors[crosses[i]->term.first].level_of[context];
    groups[key] += odds[context];
    total += odds[context];
  }
  for (size_t level = 0; level < level_count; ++level) {
    double sum = 0;
    for (const auto& [user_levels, group_odds] : groups) {
      double score = 0;
      for (size_t i = 0; i < crosses.size(); ++i)
        score += crosses[i]->coefficients[user_levels[i] * level_count + level];
      sum += group_odds * std::exp(score);
    }
    shifts[level] = std::log(sum / total);
  }
  return shifts;
}

// Sets the user offsets, and returns each context's trials times its odds ratio.
std::vector<double> AverageUsers(const Regression& fit, const BinomialTable& table,
                                 std::span<const Totals> users, v1::FeatureModel& model) {
  std::vector<double> odds(users.size());
  std::map<int64_t, std::pair<double, double>> groups;
  double all_trials = 0;
  for (size_t context = 0; context < users.size(); ++context) {
    if (users[context].trials == 0) continue;
    const double score = fit.ContextScore(table, context);
    odds[context] = users[context].trials * std::exp(score);
    auto& [trials, group_odds] = groups[std::lround(score / kOffsetWidth)];
    trials += users[context].trials;
    group_odds += odds[context];
    all_trials += users[context].trials;
  }
  for (const auto& [step, group] : groups) {
    auto& offset = *model.add_user_offsets();
    offset.set_offset(std::log(group.second / group.first));
    offset.set_weight(group.first / all_trials);
  }
  return odds;
}

}  // namespace

v1::FeatureModel AdSideOf(const Regression& fit, const BinomialTable& table,
                          std::span<const Feature> features, std::span<const Totals> users) {
  v1::FeatureModel model;
  model.set_intercept(fit.intercept + fit.new_item_effect);
  const std::vector<double> odds = AverageUsers(fit, table, users, model);
  const std::vector<int> ad_factors = table.FactorsOn(Side::kItem);
  for (const int index : ad_factors) {
    const Factor& factor = table.factors[index];
    const Feature& source = *std::ranges::find(features, factor.name, &Feature::name);
    auto& feature = *model.add_features();
    feature.set_name(factor.name);
    feature.set_binned(source.binned());
    if (source.binned())
      feature.mutable_bin_edges()->Assign(source.edges->begin(), source.edges->end());
    const std::vector<double> shifts = CrossShifts(fit, table, index, odds);
    const auto main = std::ranges::find(fit.terms, Term{index}, &Regression::TermFit::term);
    for (size_t i = 0; i < factor.levels.size(); ++i) {
      auto& level = *feature.add_levels();
      level.set_value(factor.levels[i]);
      level.set_coefficient(shifts[i] + (main == fit.terms.end() ? 0 : main->coefficients[i]));
    }
  }
  for (const Regression::TermFit& term : fit.terms) {
    if (!term.term.second || table.SideOf(term.term) != Side::kItem) continue;
    const size_t second_levels = table.factors[*term.term.second].levels.size();
    for (size_t cell = 0; cell < term.coefficients.size(); ++cell) {
      if (term.coefficients[cell] == 0) continue;
      auto& pair = *model.add_pairs();
      pair.set_first_feature(term.term.first - ad_factors.front());
      pair.set_first_level(cell / second_levels);
      pair.set_second_feature(*term.term.second - ad_factors.front());
      pair.set_second_level(cell % second_levels);
      pair.set_coefficient(term.coefficients[cell]);
    }
  }
  return model;
}

std::vector<double> ServedRates(const v1::FeatureModel& model, const BinomialTable& table,
                                std::span<const double> own_effects) {
  const FeatureScorer scorer(model);
  const std::vector<int> factors = table.FactorsOn(Side::kItem);
  std::vector<double> rates(table.item_count());
  std::vector<uint32_t> levels(factors.size());
  for (size_t ad = 0; ad < rates.size(); ++ad) {
    for (size_t i = 0; i < factors.size(); ++i) levels[i] = table.factors[factors[i]].level_of[ad];
    rates[ad] = scorer.HideRate(levels, own_effects.empty() ? 0 : own_effects[ad]);
  }
  return rates;
}

}  // namespace adrank
