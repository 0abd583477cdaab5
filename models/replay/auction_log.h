// An auction log in memory, as the arrays that core's Auction reads.
#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/model/auction_settings.h"
#include "core/rank/candidates.h"
#include "models/logs/log_reader.h"

namespace adrank {

// Moving it keeps its pointers valid.
struct AuctionLog {
  struct Entry {
    // Sets the floors of `settings` to this auction's.
    AuctionSettings With(AuctionSettings settings) const {
      settings.floor_micros = floor_micros;
      settings.floor_cpm_micros = floor_cpm_micros;
      return settings;
    }
    const std::string& tie_seed() const { return request_id.empty() ? id : request_id; }

    std::string id;
    std::string request_id = {};
    std::string app_id = {};
    // The value of each of user_features, or the empty one where it is not given; see AppendLevel.
    std::string user = {};
    double hide_propensity = 1;
    int64_t floor_micros = 0;
    int64_t floor_cpm_micros = 0;
    bool tiered = false;
    size_t first = 0;  // Its candidates, in the arrays below.
    size_t count = 0;
  };

  // An ad as a request named it. One that came with several sets of features is here for each.
  struct Ad {
    std::string id;
    v1::NewAd described;
  };

  Candidates CandidatesOf(const Entry& auction) const;

  // In an order that is random but the same for any order of rows.
  std::vector<Entry> auctions;
  std::vector<Ad> ads;
  std::vector<std::string> user_features;
  RowCounts rows;
  int64_t invalid_candidates = 0;  // Those that the server rejects for other reasons than a floor.

  // By candidate.
  std::vector<uint32_t> ad_of;  // In `ads`.
  std::vector<const std::string*> ad_ids;
  std::vector<int64_t> bids_micros;
  std::vector<double> click_probabilities;
  std::vector<uint64_t> advertisers;
  // These too, or empty if no candidate has any of them.
  std::vector<int> bid_types;
  std::vector<double> conversion_probabilities;
  std::vector<int64_t> candidate_floors_micros;
  absl::InlinedVector<bool, 1> first_price;  // A std::vector<bool> has no array to point to.
  std::vector<int32_t> priorities;
  std::vector<uint64_t> exclusion_groups;
};

// Keeps each auction's `top` candidates by tier and eCPI, or all if that is 0. The rows of an
// auction may be anywhere in the files. A user feature is a column, or a key in user_features.
absl::StatusOr<AuctionLog> ReadAuctionLog(std::span<const std::string> paths,
                                          const LogOptions& options,
                                          std::vector<std::string> user_features, size_t top = 0);

}  // namespace adrank
