#include "core/model/context_scorer.h"

#include <algorithm>
#include <cmath>

#include "core/model/values.h"

namespace adrank {
namespace {

// Odds ratios stay within this and its inverse, so that no rate is 0 / 0 or infinity / infinity.
constexpr double kLargestOddsRatio = 1e100;

double Bounded(double odds_ratio) {
  return std::clamp(odds_ratio, 1 / kLargestOddsRatio, kLargestOddsRatio);
}

}  // namespace

// With the odds ratio m, the ad's rate q becomes q m / (1 - q + q m).
double Impression::RateOf(double ad_rate, std::span<const uint32_t> ad_levels) const {
  double odds_ratio = odds_ratio_;
  if (!ad_levels.empty()) {
    for (const AdEffects& effects : ad_effects_)
      odds_ratio *= effects.odds_ratios[ad_levels[effects.ad_feature]];
  }
  if (odds_ratio == 1) return ad_rate;
  const double hides = ad_rate * Bounded(odds_ratio);
  return hides / (1 - ad_rate + hides);
}

ContextScorer::ContextScorer(const v1::FeatureModel& model)
    : intercept_(model.context().intercept()),
      features_(model.context().features()),
      app_feature_(features_.Find("app_id")) {
  for (size_t i = 0; i < features_.size(); ++i) no_levels_.push_back(features_[i].none());
  const auto indexed = [&](const v1::FeatureModel::Interaction& pair) {
    const size_t rows = features_[pair.first_feature()].none() + 1;
    return Interaction{pair.first_feature(),
                       pair.second_feature(),
                       pair.coefficients_size() / rows,
                       {pair.coefficients().begin(), pair.coefficients().end()}};
  };
  for (const auto& pair : model.context().user_pairs()) user_pairs_.push_back(indexed(pair));
  for (const auto& pair : model.context().ad_pairs()) {
    for (double& cell : ad_pairs_.emplace_back(indexed(pair)).cells) cell = std::exp(cell);
  }
  for (const auto& kind : model.context().ad_kinds())
    kinds_.emplace_back(kind.levels().begin(), kind.levels().end());
}

Impression ContextScorer::Score(std::string_view app_id, const FeatureValues& user,
                                double propensity, OnUnknown on_unknown) const {
  Levels levels = no_levels_;
  bool has_level = false;
  // Returns whether the value has a level.
  const auto set_level = [&](size_t i, std::string_view value) {
    const FeatureIndex::Feature& feature = features_[i];
    const uint32_t level = feature.LevelOf(value).value_or(feature.none());
    if (level == feature.none()) return false;
    // A map has no order, and two of its names can spell one feature.
    levels[i] = levels[i] == feature.none() ? level : feature.Worse(levels[i], level);
    return has_level = true;
  };
  if (app_feature_ && !app_id.empty()) set_level(*app_feature_, app_id);
  for (const auto& [name, value] : user) {
    const std::optional<size_t> i = features_.Find(name);
    if (!i) {
      on_unknown(name, std::nullopt);
    } else if (!set_level(*i, value) && !IsMissing(value)) {
      on_unknown(name, value);
    }
  }

  Impression impression;
  impression.kinds_ = &kinds_;
  impression.odds_ratio_ = Bounded(propensity);
  if (!has_level) return impression;
  double score = intercept_;
  for (size_t i = 0; i < levels.size(); ++i) score += features_[i].coefficient(levels[i]);
  for (const Interaction& pair : user_pairs_) score += pair.RowOf(levels)[levels[pair.second]];
  impression.odds_ratio_ *= std::exp(score);
  for (const Interaction& pair : ad_pairs_)
    impression.ad_effects_.push_back({pair.second, pair.RowOf(levels)});
  return impression;
}

}  // namespace adrank
