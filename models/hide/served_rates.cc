#include "models/hide/served_rates.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/model/feature_scorer.h"

namespace adrank {
namespace {

// Users whose scores are within a quarter of a unit of log odds are averaged as one group.
constexpr double kOffsetWidth = 0.25;

void AddUserOffsets(const Population& population, v1::FeatureModel& model) {
  struct Group {
    double impressions = 0;
    double odds = 0;  // The sum over those of the odds ratio.
  };
  std::map<int64_t, Group> groups;
  double all = 0;
  for (size_t context = 0; context < population.impressions.size(); ++context) {
    const double impressions = population.impressions[context];
    if (impressions == 0) continue;
    Group& group = groups[std::lround(population.scores[context] / kOffsetWidth)];
    group.impressions += impressions;
    group.odds += impressions * std::exp(population.scores[context]);
    all += impressions;
  }
  for (const auto& [step, group] : groups) {
    auto& offset = *model.add_user_offsets();
    offset.set_offset(std::log(group.odds / group.impressions));
    offset.set_weight(group.impressions / all);
  }
}

// By level of an ad feature: its main effect, and the mean of its interactions with users.
std::vector<double> AdCoefficients(const Population& population, int factor) {
  const BinomialTable& table = population.table;
  std::vector<double> coefficients(table.factors[factor].levels.size());
  if (const Regression::TermFit* main = population.fit.Find({factor}))
    coefficients = main->coefficients;
  for (const Regression::TermFit& term : population.fit.terms) {
    if (table.SideOf(term.term) || term.term.second != factor) continue;
    std::ranges::transform(coefficients, population.MeanShifts(term), coefficients.begin(),
                           std::plus());
  }

  // A level that only the ad table has is a value that the model has not seen. It gets what the
  // server gives such a value, or a night's refit would undo that.
  std::vector<bool> shown(coefficients.size());
  double worst = -INFINITY;
  for (size_t ad = 0; ad < table.item_count(); ++ad) {
    if (table.RowsOf(ad).empty() && table.past.OfItem(ad).trials == 0) continue;
    const uint16_t level = table.factors[factor].level_of[ad];
    shown[level] = true;
    worst = std::max(worst, coefficients[level]);
  }
  for (size_t level = 0; level < shown.size() && std::isfinite(worst); ++level) {
    if (!shown[level]) coefficients[level] = worst;
  }
  return coefficients;
}

void AddAdPairs(const Regression& fit, const BinomialTable& table, v1::FeatureModel& model) {
  const size_t user_factors = table.FactorsOn(Side::kContext).size();
  for (const Regression::TermFit& term : fit.terms) {
    if (!term.term.second || table.SideOf(term.term) != Side::kItem) continue;
    const size_t second_levels = table.factors[*term.term.second].levels.size();
    for (size_t cell = 0; cell < term.coefficients.size(); ++cell) {
      if (term.coefficients[cell] == 0) continue;
      auto& pair = *model.add_pairs();
      pair.set_first_feature(term.term.first - user_factors);
      pair.set_first_level(cell / second_levels);
      pair.set_second_feature(*term.term.second - user_factors);
      pair.set_second_level(cell % second_levels);
      pair.set_coefficient(term.coefficients[cell]);
    }
  }
}

}  // namespace

Population::Population(const Regression& fit, const BinomialTable& table,
                       std::vector<double> impressions)
    : fit(fit), table(table), impressions(std::move(impressions)) {
  for (size_t context = 0; context < this->impressions.size(); ++context)
    scores.push_back(fit.ContextScore(table, context));
}

std::vector<double> Population::MeanShifts(const Regression::TermFit& cross) const {
  const Factor& user = table.factors[cross.term.first];
  std::vector<double> shifts(cross.coefficients.size() / user.levels.size());
  std::vector<double> odds(user.levels.size());
  for (size_t context = 0; context < impressions.size(); ++context)
    odds[user.level_of[context]] += impressions[context] * std::exp(scores[context]);
  const double all = std::reduce(odds.begin(), odds.end());
  if (all == 0) return shifts;
  for (size_t cell = 0; cell < cross.coefficients.size(); ++cell)
    shifts[cell % shifts.size()] += odds[cell / shifts.size()] * std::exp(cross.coefficients[cell]);
  for (double& shift : shifts) shift = std::log(shift / all);
  return shifts;
}

v1::FeatureModel::Feature FeatureOf(const Feature& feature, std::span<const std::string> levels,
                                    std::span<const double> coefficients) {
  v1::FeatureModel::Feature served;
  served.set_name(feature.name);
  served.set_binned(feature.binned());
  if (feature.binned())
    served.mutable_bin_edges()->Assign(feature.edges->begin(), feature.edges->end());
  for (size_t i = 0; i < levels.size(); ++i) {
    auto& level = *served.add_levels();
    level.set_value(levels[i]);
    level.set_coefficient(coefficients[i]);
  }
  return served;
}

v1::FeatureModel AdSideOf(const Population& population, std::span<const Feature> features) {
  v1::FeatureModel model;
  model.set_intercept(population.fit.intercept);
  AddUserOffsets(population, model);
  for (const int index : population.table.FactorsOn(Side::kItem)) {
    const Factor& factor = population.table.factors[index];
    *model.add_features() = FeatureOf(*std::ranges::find(features, factor.name, &Feature::name),
                                      factor.levels, AdCoefficients(population, index));
  }
  AddAdPairs(population.fit, population.table, model);
  return model;
}

void AddGroups(std::span<const Grouping> groupings, const GroupEffects& effects,
               v1::FeatureModel& model) {
  model.set_intercept(model.intercept() + effects.new_item_effect);
  for (size_t g = 0; g < groupings.size(); ++g) {
    auto& feature = *model.add_features() =
        FeatureOf({groupings[g].name}, groupings[g].groups, effects.groupings[g].effects);
    feature.set_default_coefficient(effects.groupings[g].new_group_effect);
  }
}

std::vector<double> ServedRates(const v1::FeatureModel& model, const Feedback& feedback,
                                const GroupEffects* effects) {
  const FeatureScorer scorer(model);
  const std::vector<int> factors = feedback.table.FactorsOn(Side::kItem);
  std::vector<double> rates;
  for (size_t ad = 0; ad < feedback.ads.size(); ++ad) {
    Levels levels;
    for (const int factor : factors) levels.push_back(feedback.table.factors[factor].level_of[ad]);
    double own_effect = 0;
    if (effects != nullptr) {
      own_effect = effects->item_effects[ad] - effects->new_item_effect;
      for (size_t g = 0; g < feedback.groupings.size(); ++g) {
        const GroupEffects::OfGrouping& groups = effects->groupings[g];
        const uint32_t group = feedback.groupings[g].group_of[ad];
        const bool grouped = group != Grouping::kNoGroup;
        levels.push_back(grouped ? group : groups.effects.size());
        own_effect -= grouped ? groups.effects[group] : groups.new_group_effect;
      }
    }
    rates.push_back(scorer.HideRate(levels, own_effect));
  }
  return rates;
}

}  // namespace adrank
