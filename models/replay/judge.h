// The hide rates that a replay's winners are judged by. They never come from the hides that chose
// the winners, or an ad that was lucky in the log would be both picked and praised for it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "models/replay/estimates.h"

namespace adrank {

struct Judge {
  // Sets the fold's part from hides that the estimates have not seen. `held_out` is by ad of
  // `fitted`, and is one of fold.count equal parts of the feedback.
  //
  // The joint model says how the app and the user change a rate. Each ad's rate is then scaled by
  // its held-out hides over those that the model expects, so that the model's own opinion of it
  // cancels.
  absl::Status AddFeedback(FittedEstimates& fitted, std::span<const Totals> held_out,
                           const AuctionLog& log, Fold fold);

  // From a table of ad_id and hide_rate, which must have every ad of the log. With auction_id too,
  // a rate is that of one candidate. Without, it is over all users, and is put in context as
  // `model` would put it, if there is one.
  static absl::StatusOr<Judge> FromTruth(const std::string& path, const LogOptions& options,
                                         const AuctionLog& log, const v1::Model& model);

  std::vector<double> rates;  // By candidate.

  // The rates share their errors: each is a known part times a scale that one ad has in one fold.
  // The first two are by candidate, and all are empty for true rates.
  std::vector<double> unscaled_rates;
  std::vector<uint32_t> scale_of;
  std::vector<double> scale_variances;
};

}  // namespace adrank
