// The hide rate of an ad that the model does not know, from its features and groups.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "adrank/v1/ad_service.pb.h"
#include "adrank/v1/model.pb.h"
#include "core/model/feature_index.h"

namespace adrank {

// Immutable, so any thread may use it.
//
//   if (const std::optional<Levels> levels = scorer.LevelsOf(ad)) rate = scorer.HideRate(*levels);
class FeatureScorer {
 public:
  // `model` has passed CheckModel.
  explicit FeatureScorer(const v1::FeatureModel& model);

  // Whether the model has features and `ad` names any, even with no value or by an unknown name.
  bool Scores(const v1::NewAd& ad) const;

  // Empty if a binned feature is not a number.
  //
  // Whoever uploads an ad chooses its values, and would choose one that the model has not seen
  // whenever that scored better than the true one. So it counts as the feature's worst level. So
  // does a feature that is left out while an unknown name is given, which may be its misspelling.
  std::optional<Levels> LevelsOf(const v1::NewAd& ad, OnUnknown on_unknown = kIgnoreUnknown) const;

  // Over all users. `own_effect` is in log odds.
  double HideRate(std::span<const uint32_t> levels, double own_effect = 0) const;

 private:
  struct UserGroup {
    double odds_ratio;
    double weight;
  };
  // A feature's position, and that of one of its levels.
  using Cell = std::pair<uint32_t, uint32_t>;

  double intercept_;
  FeatureIndex features_;
  std::vector<uint32_t> unseen_levels_;  // By feature: what a value without a level counts as.
  absl::flat_hash_map<std::pair<Cell, Cell>, double> pairs_;
  std::vector<UserGroup> users_;
};

}  // namespace adrank
