// The candidates of one auction, as views of parallel arrays that the caller owns.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "adrank/v1/ad_service.pb.h"

namespace adrank {

struct Candidates {
  size_t size() const { return bids_micros.size(); }
  bool numeric() const { return ad_ids.empty(); }

  // One of these two is empty.
  std::span<const std::string* const> ad_ids;
  std::span<const uint64_t> numeric_ad_ids;
  std::span<const int64_t> bids_micros;
  std::span<const double> click_probabilities;
  std::span<const uint64_t> advertiser_ids;  // May be empty.
};

struct HideRate {
  double rate = 0;
  v1::HideRateSource source = v1::HIDE_RATE_SOURCE_UNSPECIFIED;
};

}  // namespace adrank
