// The choices that one auction runs under.
#pragma once

#include <cstdint>

#include "adrank/v1/policy.pb.h"

namespace adrank {

// A CPM bid, and a floor in CPM, is for this many impressions.
inline constexpr double kImpressionsPerMille = 1000;

// Each means what the field of that name in policy.proto or RankRequest does.
struct AuctionSettings {
  // Whether only candidates within tau of the highest eCPI may win.
  bool has_band() const { return rule == v1::BOUNDED_LOSS || rule == v1::HIDE_PRICED; }
  // The floor is divided, as a CPM bid is, so that a bid equal to it passes whatever the rounding.
  double floor_ecpi_micros() const {
    return static_cast<double>(floor_cpm_micros) / kImpressionsPerMille;
  }

  v1::RankRule rule = v1::BOUNDED_LOSS;
  double tau = 0.05;
  int64_t hide_price_micros = 0;
  int64_t floor_micros = 0;
  v1::Pricing pricing = v1::CRITICAL_PRICE;
  uint32_t slot_count = 1;
  int64_t floor_cpm_micros = 0;
};

}  // namespace adrank
