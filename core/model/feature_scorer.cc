#include "core/model/feature_scorer.h"

#include <absl/container/inlined_vector.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace adrank {
namespace {

std::string_view LevelOf(const v1::NewAd& ad, const std::string& feature) {
  const auto found = ad.features().find(feature);
  return found == ad.features().end() ? kUnknownLevel : CategoricalLevel(found->second);
}

}  // namespace

FeatureScorer::FeatureScorer(const v1::FeatureModel& model) : intercept_(model.intercept()) {
  for (const auto& source : model.features()) {
    Feature& feature = features_.emplace_back();
    feature.name = source.name();
    feature.binned = source.binned();
    feature.bin_edges.assign(source.bin_edges().begin(), source.bin_edges().end());
    feature.first_coefficient = coefficients_.size();
    for (int i = 0; i < source.levels_size(); ++i) {
      feature.levels.emplace(CategoricalLevel(source.levels(i).value()), i);
      coefficients_.push_back(source.levels(i).coefficient());
    }
  }
  for (const auto& pair : model.pairs()) {
    pairs_[{features_[pair.first_feature()].first_coefficient + pair.first_level(),
            features_[pair.second_feature()].first_coefficient + pair.second_level()}] =
        pair.coefficient();
  }
  for (const auto& group : model.user_offsets())
    users_.push_back({std::exp(group.offset()), group.weight()});
  if (users_.empty()) users_.push_back({1, 1});
}

bool FeatureScorer::Uses(const v1::NewAd& ad) const {
  return std::ranges::any_of(features_, [&](const Feature& feature) {
    return LevelOf(ad, feature.name) != kUnknownLevel;
  });
}

std::optional<double> FeatureScorer::HideRate(const v1::NewAd& ad) const {
  absl::InlinedVector<int, 32> levels;
  for (const Feature& feature : features_) {
    const std::string_view value = LevelOf(ad, feature.name);
    const int* level = nullptr;
    if (feature.binned && value != kUnknownLevel) {
      const absl::StatusOr<double> number = ParseWrittenNumber(value);
      if (!number.ok()) return std::nullopt;
      const fmt::format_int bin(BinOf(feature.bin_edges, *number));
      level = FindOrNull(feature.levels, std::string_view(bin.data(), bin.size()));
    } else {
      level = FindOrNull(feature.levels, value);
    }
    if (level == nullptr) level = FindOrNull(feature.levels, kOtherLevel);
    levels.push_back(level != nullptr ? *level : -1);
  }
  return HideRate(levels, 0);
}

double FeatureScorer::HideRate(std::span<const int> levels, double own_effect) const {
  double score = intercept_ + own_effect;
  for (size_t i = 0; i < levels.size(); ++i) {
    if (levels[i] < 0) continue;
    const uint32_t position = features_[i].first_coefficient + levels[i];
    score += coefficients_[position];
    for (size_t j = 0; j < i && !pairs_.empty(); ++j) {
      if (levels[j] < 0) continue;
      const double* pair =
          FindOrNull(pairs_, std::pair(features_[j].first_coefficient + levels[j], position));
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
