// How the app and the user of one impression change each ad's hide rate.
//
//   const Impression impression = rates.contexts().Score(app_id, user_features, propensity);
//   const double rate = impression.RateOf(*rates.Find(ad_id));
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "adrank/v1/model.pb.h"
#include "core/model/feature_index.h"

namespace adrank {

// The largest hide_propensity. It makes a rate of one in a million an even chance.
inline constexpr double kMaxHidePropensity = 1e6;

// A model holds millions of these, and without padding they take a sixth less of its index.
#pragma pack(push, 4)
class KnownAd {
 public:
  KnownAd(double hide_rate, uint32_t kind) : hide_rate_(hide_rate), kind_(kind) {}

  // Over all users. It is a copy, because no reference may bind to a double that is not aligned.
  double hide_rate() const { return hide_rate_; }
  // As in v1::Ad.
  uint32_t kind() const { return kind_; }

 private:
  double hide_rate_;
  uint32_t kind_;
};
#pragma pack(pop)

// It points into the ContextScorer that made it, and allocates only past 8 interactions with ads.
class Impression {
 public:
  double RateOf(const KnownAd& ad) const {
    if (ad.kind() == 0) return RateOf(ad.hide_rate());
    return RateOf(ad.hide_rate(), (*kinds_)[ad.kind() - 1]);
  }

  // For an ad with `ad_rate` over all users. `ad_levels` are by ad feature, or empty if not known.
  double RateOf(double ad_rate, std::span<const uint32_t> ad_levels = {}) const;

 private:
  friend class ContextScorer;

  // This user's row of an interaction with an ad feature.
  struct AdEffects {
    uint32_t ad_feature;
    const double* odds_ratios;  // By its level.
  };

  double odds_ratio_ = 1;
  absl::InlinedVector<AdEffects, 8> ad_effects_;
  const std::vector<std::vector<uint32_t>>* kinds_ = nullptr;
};

// Immutable, so any thread may use it. v1::FeatureModel::Context gives the equation.
class ContextScorer {
 public:
  // `model` has passed CheckModel.
  explicit ContextScorer(const v1::FeatureModel& model);

  // A feature that is not given, or whose value has no level, is averaged over. `propensity` is a
  // further factor on the odds, from 0 to kMaxHidePropensity.
  Impression Score(std::string_view app_id, const FeatureValues& user, double propensity = 1,
                   OnUnknown on_unknown = kIgnoreUnknown) const;

 private:
  struct Interaction {
    const double* RowOf(const Levels& levels) const { return &cells[levels[first] * width]; }

    uint32_t first;
    uint32_t second;
    size_t width;
    std::vector<double> cells;
  };

  double intercept_;
  FeatureIndex features_;
  std::optional<size_t> app_feature_;
  Levels no_levels_;
  std::vector<Interaction> user_pairs_;  // In log odds.
  std::vector<Interaction> ad_pairs_;    // As odds ratios, so that a candidate costs no exp().
  std::vector<std::vector<uint32_t>> kinds_;
};

}  // namespace adrank
