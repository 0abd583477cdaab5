// The models and requests that the benchmarks use.
#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "adrank/v1/ad_service.pb.h"
#include "adrank/v1/model.pb.h"

namespace adrank {

struct Workload {
  // Hide rates, apps with mixtures, and a feature model.
  v1::Model Model() const;

  // Bids and click rates are log-normal. `settings` supplies the rule and the like.
  v1::RankRequest Rank(std::mt19937_64& random, const v1::RankRequest& settings = {}) const;

  v1::BillRequest Bill(std::mt19937_64& random) const;

  int ads = 200'000;
  int apps = 200;
  int size = 100;  // Candidates, or clicks.
  int new_ads = 0;
  bool string_ids = false;
  bool equal_bids = false;
  // Five user features, two of them binned. With the app they have interactions, two with ads.
  bool in_context = false;
  bool mixed_demand = false;  // Every bid type, with tiers, floors, first prices and groups.
};

}  // namespace adrank
