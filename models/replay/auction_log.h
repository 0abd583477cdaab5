// An auction log in memory, as the arrays that core's Auction reads.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/rank/candidates.h"
#include "models/hide/features.h"
#include "models/logs/log_reader.h"

namespace adrank {

// Moving it keeps its pointers valid.
struct AuctionLog {
  struct Entry {
    std::string tie_seed;  // The request id, or else the auction id.
    int64_t floor_micros = 0;
    uint32_t user = 0;  // In user_keys.
    size_t first = 0;   // Its candidates, in the arrays below.
    size_t count = 0;
  };

  Candidates CandidatesOf(const Entry& auction) const;

  // In an order that is random but the same for any order of rows, so any stretch is a fair sample.
  std::vector<Entry> auctions;
  std::vector<std::string> ad_ids;
  // The levels of the user features; see AppendLevel. Empty if the log lacks any of them.
  std::vector<std::string> user_keys;
  RowCounts rows;

  // By candidate.
  std::vector<uint32_t> ads;  // In ad_ids.
  std::vector<const std::string*> ad_id_pointers;
  std::vector<int64_t> bids_micros;
  std::vector<double> click_probabilities;
  std::vector<uint64_t> advertisers;
};

// Keeps each auction's `top` candidates by eCPI, or all if that is 0. The rows of an auction may be
// anywhere in the files.
absl::StatusOr<AuctionLog> ReadAuctionLog(std::span<const std::string> paths,
                                          const LogOptions& options,
                                          std::span<const Feature> user_features, size_t top);

}  // namespace adrank
