// The hide rate of an ad that the model does not know, from its features.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "adrank/v1/ad_service.pb.h"
#include "adrank/v1/model.pb.h"
#include "core/base/hash.h"
#include "core/model/values.h"

namespace adrank {

// Immutable, so any thread may use it.
class FeatureScorer {
 public:
  // `model` has passed CheckModel.
  explicit FeatureScorer(const v1::FeatureModel& model);

  // Whether `ad` has a value for any feature of the model.
  bool Uses(const v1::NewAd& ad) const;

  // Empty if a binned feature is not a number.
  std::optional<double> HideRate(const v1::NewAd& ad) const;

  // From the position of each feature's level, or -1, and an effect of the ad's own in log odds.
  double HideRate(std::span<const int> levels, double own_effect) const;

 private:
  struct Feature {
    std::string name;
    bool binned;
    std::vector<double> bin_edges;
    StringMap<int> levels;
    uint32_t first_coefficient;
  };
  struct UserGroup {
    double odds_ratio;
    double weight;
  };

  double intercept_;
  std::vector<Feature> features_;
  std::vector<double> coefficients_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, double> pairs_;
  std::vector<UserGroup> users_;
};

}  // namespace adrank
