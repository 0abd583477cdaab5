// The hide half of a model, indexed for look-up by either kind of ad id.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "adrank/v1/model.pb.h"
#include "core/base/hash.h"
#include "core/model/feature_scorer.h"

namespace adrank {

// Immutable, so any thread may use it. Look-ups do not allocate.
class HideRates {
 public:
  // `model` has passed CheckModel.
  explicit HideRates(const v1::Model& model);
  HideRates(const HideRates&) = delete;
  HideRates& operator=(const HideRates&) = delete;

  // Null for an unknown ad.
  const double* Find(uint64_t ad_id) const { return FindOrNull(by_number_, ad_id); }
  const double* Find(std::string_view ad_id) const;

  // Starts loading what Find will read. A large model does not fit the cache.
  void Prefetch(uint64_t ad_id) const { by_number_.prefetch(ad_id); }
  void Prefetch(std::string_view ad_id) const;

  double network_mean() const { return network_mean_; }
  const FeatureScorer& scorer() const { return scorer_; }
  size_t size() const { return by_number_.size() + by_name_.size(); }

 private:
  absl::flat_hash_map<uint64_t, double> by_number_;
  std::string names_;  // The keys of by_name_, end to end.
  absl::flat_hash_map<std::string_view, double, StringHash> by_name_;
  double network_mean_;
  FeatureScorer scorer_;
};

}  // namespace adrank
