// Finds the tau and hide price of HIDE_PRICED that meet a publisher's goal.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "models/replay/replayer.h"

namespace adrank {

enum class LossMeasure : uint8_t { kWorse, kEcpi, kPaid };

// One of the two shares is set.
struct Goal {
  std::optional<double> max_loss = {};  // Prevent the most hides within it.
  std::optional<double> hide_cut = {};  // Reach it at the least loss.
  LossMeasure measure = LossMeasure::kWorse;

  const Estimate& LossOf(const ReplayResult& result) const;
  // Refuses a result on held-out auctions that misses the goal by more than chance explains.
  absl::Status Check(const ReplayResult& held_out) const;
};

struct Tuned {
  double tau = 0;
  int64_t hide_price_micros = 0;
  ReplayResult result;
};

// A loss has to be within the goal at the upper end of its interval. Where no setting reaches a
// cut, the error says how far one gets.
absl::StatusOr<Tuned> Tune(const Replayer& replayer, const RateEstimate& estimate,
                           std::span<const double> taus, const Goal& goal);

// `hide_price_micros` to three digits and within its limit.
int64_t RoundedHidePrice(double hide_price_micros);

}  // namespace adrank
