// The candidates of one auction, as views of parallel arrays that the caller owns.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "adrank/v1/ad_service.pb.h"
#include "core/base/status.h"

namespace adrank {

// Each array means what the field of that name in RankRequest does, and has one entry for each
// candidate or none. A candidate is named by its position in them.
struct Candidates {
  size_t size() const { return bids_micros.size(); }
  bool numeric() const { return ad_ids.empty(); }
  bool tiered() const { return !priorities.empty(); }

  // These give what an empty array stands for. A bid type may be any number that a caller sent.
  int bid_type(size_t i) const { return bid_types.empty() ? v1::CPC : bid_types[i]; }
  int64_t own_floor_micros(size_t i) const { return OrZero(candidate_floors_micros, i); }
  int32_t priority(size_t i) const { return OrZero(priorities, i); }
  uint64_t exclusion_group(size_t i) const { return OrZero(exclusion_groups, i); }

  template <typename Value>
  static Value OrZero(std::span<const Value> array, size_t i) {
    return array.empty() ? Value() : array[i];
  }

  // Exactly one of these two is given.
  std::span<const std::string* const> ad_ids = {};
  std::span<const uint64_t> numeric_ad_ids = {};

  std::span<const int64_t> bids_micros = {};
  std::span<const double> click_probabilities = {};
  std::span<const uint64_t> advertiser_ids = {};
  std::span<const int> bid_types = {};
  std::span<const double> conversion_probabilities = {};
  std::span<const int64_t> candidate_floors_micros = {};
  std::span<const bool> first_price = {};
  std::span<const int32_t> priorities = {};
  std::span<const uint64_t> exclusion_groups = {};
};

// Views of the request's own arrays.
Candidates CandidatesOf(const v1::RankRequest& request);

// Refuses arrays that are too long or not parallel, and names the first.
absl::Status CheckShape(const Candidates& candidates);

// Expected hides per impression of one candidate, and where the figure came from.
struct HideRate {
  double rate = 0;
  v1::HideRateSource source = v1::HIDE_RATE_SOURCE_UNSPECIFIED;
};

}  // namespace adrank
