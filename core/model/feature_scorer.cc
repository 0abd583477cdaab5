#include "core/model/feature_scorer.h"

#include <algorithm>
#include <cmath>

#include "core/model/values.h"

namespace adrank {

FeatureScorer::FeatureScorer(const v1::FeatureModel& model)
    : intercept_(model.intercept()), features_(model.features()) {
  for (const auto& source : model.features()) {
    const FeatureIndex::Feature& feature = features_[unseen_levels_.size()];
    uint32_t worst = 0;
    for (uint32_t level = 1; level < feature.none(); ++level) worst = feature.Worse(worst, level);
    unseen_levels_.push_back(source.has_default_coefficient() ? feature.none() : worst);
  }
  for (const auto& pair : model.pairs()) {
    pairs_[{{pair.first_feature(), pair.first_level()},
            {pair.second_feature(), pair.second_level()}}] = pair.coefficient();
  }
  for (const auto& group : model.user_offsets())
    users_.push_back({std::exp(group.offset()), group.weight()});
  if (users_.empty()) users_.push_back({1, 1});
}

bool FeatureScorer::Scores(const v1::NewAd& ad) const {
  return features_.size() > 0 && !ad.features().empty();
}

std::optional<Levels> FeatureScorer::LevelsOf(const v1::NewAd& ad, OnUnknown on_unknown) const {
  constexpr uint32_t kLeftOut = UINT32_MAX;
  Levels levels(features_.size(), kLeftOut);
  bool all_numbers = true;
  const auto set_level = [&](size_t i, std::string_view value) {
    const FeatureIndex::Feature& feature = features_[i];
    const std::optional<uint32_t> found = feature.LevelOf(value);
    all_numbers &= found.has_value();
    uint32_t level = found.value_or(feature.none());
    if (level == feature.none()) {
      level = unseen_levels_[i];
      // An ad need not be in a group.
      if (level != feature.none() || !IsMissing(value)) on_unknown(feature.name(), value);
    }
    levels[i] = levels[i] == kLeftOut ? level : feature.Worse(levels[i], level);
  };

  bool has_unknown_name = false;
  for (const auto& [name, value] : ad.features()) {
    if (const std::optional<size_t> i = features_.Find(name)) {
      set_level(*i, value);
    } else {
      has_unknown_name = true;
      on_unknown(name, std::nullopt);
    }
  }
  for (size_t i = 0; i < levels.size(); ++i) {
    if (levels[i] != kLeftOut) continue;
    if (has_unknown_name) {
      levels[i] = unseen_levels_[i];
    } else {
      set_level(i, "");
    }
  }
  if (!all_numbers) return std::nullopt;
  return levels;
}

double FeatureScorer::HideRate(std::span<const uint32_t> levels, double own_effect) const {
  double score = intercept_ + own_effect;
  for (uint32_t i = 0; i < levels.size(); ++i) {
    score += features_[i].coefficient(levels[i]);
    for (uint32_t j = 0; j < i && !pairs_.empty(); ++j) {
      const double* pair = FindOrNull(pairs_, std::pair(Cell(j, levels[j]), Cell(i, levels[i])));
      if (pair != nullptr) score += *pair;
    }
  }
  const double odds_against = std::exp(-score);
  double rate = 0;
  for (const UserGroup& group : users_)
    rate += group.weight * group.odds_ratio / (group.odds_ratio + odds_against);
  return std::min(rate, 1.0);
}

}  // namespace adrank
