// Runs logged auctions through core's Auction, and compares the outcome with MAX_REVENUE's.
#pragma once

#include <optional>
#include <vector>

#include "adrank/v1/results/replay.pb.h"
#include "models/replay/judge.h"

namespace adrank {

using Setting = v1::ReplayResult::Setting;

// Fills the first slot of each auction, as the paper does. The log and the judge outlive it.
class Replayer {
 public:
  Replayer(const AuctionLog& log, const Judge& judge, v1::Pricing pricing);

  // The intervals take the auctions as a random sample, and add the judge's own uncertainty.
  Setting Run(const RateEstimate& estimate, v1::RankRule rule, double tau,
              int64_t hide_price_micros) const;

  // The price of a hide at which an average ad's hides would cost all of an average auction's eCPI.
  double BreakEvenHidePrice(const RateEstimate& estimate) const;

 private:
  struct Outcome {
    std::optional<size_t> winner;  // A candidate of the log. None, if all were rejected.
    double ecpi = 0;
    double paid = 0;
  };

  std::vector<Outcome> Outcomes(std::span<const double> rates, AuctionSettings settings) const;
  v1::Figure HidesPrevented(std::span<const Outcome> outcomes) const;

  const AuctionLog& log_;
  const Judge& judge_;
  const v1::Pricing pricing_;
  std::vector<Outcome> baseline_;
};

}  // namespace adrank
