// Finds the tau and hide price of HIDE_PRICED that meet a publisher's goal.
#pragma once

#include <cstdint>
#include <span>

#include "models/replay/replayer.h"

namespace adrank {

using Goal = v1::ReplayResult::Goal;

// A limit on the loss is to hold on a fresh log as long as this one, and so the setting keeps a
// margin. `taus` ascend. Where no setting reaches a cut, the error says how far one gets.
absl::StatusOr<Setting> Tune(const Replayer& replayer, const RateEstimate& estimate,
                             std::span<const double> taus, const Goal& goal);

// `hide_price_micros` to three digits and within its limit.
int64_t RoundedHidePrice(double hide_price_micros);

}  // namespace adrank
