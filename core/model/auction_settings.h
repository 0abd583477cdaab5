// The choices that one auction runs under.
#pragma once

#include <cstdint>

#include "adrank/v1/policy.pb.h"

namespace adrank {

struct AuctionSettings {
  v1::RankRule rule = v1::BOUNDED_LOSS;
  double tau = 0.05;
  int64_t hide_price_micros = 0;
  int64_t floor_micros = 0;
  v1::Pricing pricing = v1::CRITICAL_PRICE;
  uint32_t slot_count = 1;
};

}  // namespace adrank
