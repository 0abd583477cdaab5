// The estimates that a replay compares, and the judge that is kept apart from them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/model/hide_rates.h"
#include "models/hide/feedback_log.h"
#include "models/replay/replayer.h"

namespace adrank {

// Turns values by ad of the sorted `ad_ids` into values by ad of the log.
std::vector<double> ForLog(std::span<const double> values, std::span<const std::string> ad_ids,
                           double otherwise, const AuctionLog& log);

// "model": what a server with that model would do.
RateEstimate EstimateFromModel(const HideRates& rates, const AuctionLog& log);

// Of "ad-only", "biased", "corrected", "joint" and "oracle", those that are `wanted`, fitted on
// `feedback`. "biased" needs the user features in the auction log. "oracle" is each ad's raw rate.
absl::StatusOr<std::vector<RateEstimate>> EstimatesFromFeedback(
    const Feedback& feedback, const AuctionLog& log, std::span<const std::string> wanted);

// From a table of ad_id and hide_rate, which must have every ad of the log.
absl::StatusOr<Judge> JudgeFromTruth(const std::string& path, const LogOptions& options,
                                     const AuctionLog& log);

// Each ad's hides over those that its audience would give an average ad. Its raw rate would carry
// the very bias that is being judged, and a shrunken one would side with the shrunken estimate.
absl::StatusOr<Judge> JudgeFromFeedback(const BinomialTable& held_out,
                                        std::span<const std::string> ad_ids, const AuctionLog& log);

}  // namespace adrank
