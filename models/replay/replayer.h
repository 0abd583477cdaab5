// Runs logged auctions through core's Auction, and compares the outcome with MAX_REVENUE's.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/model/auction_settings.h"
#include "models/replay/auction_log.h"
#include "models/stats/inference.h"

namespace adrank {

// The hide rates that choose the winners. Ads are numbered as in the auction log.
struct RateEstimate {
  std::string name;
  std::vector<double> rates;
  // Of an estimate that depends on the user: which kinds are prone to hide, and their rates.
  std::vector<bool> prone_users = {};
  std::vector<double> prone_rates = {};
};

// The hide rates that the winners are judged by, and the variance of each.
struct Judge {
  std::vector<double> rates;
  std::vector<double> variances;
};

// Shares of what MAX_REVENUE gives, with 95% intervals.
struct ReplayResult {
  // How much impressions must grow to make up the eCPI: (1 + growth)(1 - loss) = 1.
  double BreakEvenGrowth() const { return ecpi_loss.value / (1 - ecpi_loss.value); }

  Estimate ecpi_loss;
  Estimate paid_loss;  // Of price x click probability. A band lowers critical prices too.
  Estimate hides_prevented;
  Estimate winners_changed;
};

// Fills the first slot of each auction, as the paper does. The log and the judge outlive it.
class Replayer {
 public:
  Replayer(const AuctionLog& log, std::span<const AuctionLog::Entry> auctions, const Judge& judge,
           v1::Pricing pricing);

  // The intervals resample blocks of auctions, and add the judge's own uncertainty.
  ReplayResult Run(const RateEstimate& estimate, v1::RankRule rule, double tau,
                   int64_t hide_price_micros) const;

  // The price of a hide at which an average ad's hides would cost all of an average auction's eCPI.
  double BreakEvenHidePrice(const RateEstimate& estimate) const;

 private:
  struct Outcome {
    int64_t ad = -1;  // None, if every bid is under the floor.
    double ecpi = 0;
    double paid = 0;
  };

  std::vector<Outcome> Outcomes(const RateEstimate& estimate, AuctionSettings settings) const;

  const AuctionLog& log_;
  const std::span<const AuctionLog::Entry> auctions_;
  const Judge& judge_;
  const v1::Pricing pricing_;
  std::vector<Outcome> baseline_;
};

}  // namespace adrank
