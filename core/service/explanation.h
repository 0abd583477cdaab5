// The workings of an auction, for a request that sets `explain`.
#pragma once

#include <span>

#include "adrank/v1/ad_service.pb.h"
#include "core/model/hide_rates.h"
#include "core/model/policy.h"
#include "core/rank/auction.h"
#include "core/service/pacer.h"

namespace adrank {

// Adds the settings, what set each price, and how each of `positions` fared. Those are what
// Auction::LookUpAll returned.
void ExplainAuction(const Settings& settings, const Auction& auction,
                    std::span<const uint32_t> positions, Pacer& pacer,
                    v1::Explanation& explanation);

// Adds each ad's own rate and the unknown features to an explanation that has its candidates. It
// scores the request again, so that a Rank without `explain` need not keep any of this.
void ExplainHideRates(const HideRates& rates, const v1::RankRequest& request,
                      const Candidates& candidates, Pacer& pacer, v1::Explanation& explanation);

}  // namespace adrank
