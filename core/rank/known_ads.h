// Which candidates a model knows.
#pragma once

#include <cstdint>

#include "core/model/hide_rates.h"
#include "core/rank/candidates.h"

namespace adrank {

// Null for an ad that the model lacks.
inline const KnownAd* FindAd(const HideRates& rates, const Candidates& candidates,
                             uint32_t position) {
  return candidates.numeric() ? rates.Find(candidates.numeric_ad_ids[position])
                              : rates.Find(*candidates.ad_ids[position]);
}

// A known rate is preferred to any features.
inline bool IsScoredFromFeatures(const HideRates& rates, const Candidates& candidates,
                                 const v1::NewAd& ad) {
  return FindAd(rates, candidates, ad.index()) == nullptr && rates.scorer().Scores(ad);
}

}  // namespace adrank
