// The columns of an auction log, and how a row is read. The server's decision log has them all.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "adrank/v1/ad_service.pb.h"
#include "models/logs/row.h"

namespace adrank {

// What only some networks give a candidate. Each is as in RankRequest.
struct Demand {
  bool operator==(const Demand&) const = default;

  int bid_type = v1::CPC;
  double conversion_probability = 0;
  int64_t floor_micros = 0;
  bool first_price = false;
  std::optional<int32_t> priority = {};
  uint64_t exclusion_group = 0;
};

// A bid or a probability that the server would reject is read as it is, so that the auction can.
struct CandidateRow {
  std::string_view ad_id;
  std::string_view ad_features;  // As JSON, which has been checked.
  int64_t bid_micros = 0;
  double click_probability = 0;
  uint64_t advertiser = 0;
  int64_t floor_micros = 0;  // For CPC bids. Exports of header bidding give each row its own.
  Demand demand;
};

class AuctionColumns {
 public:
  // The positions of an auction's own values among those that ReadAuction gives.
  enum Shared : uint8_t { kApp, kRequest, kFloorCpm, kPropensity, kFirstUserFeature };

  explicit AuctionColumns(std::span<const std::string> user_features);

  const Schema& schema() const { return schema_; }
  const std::string& NameOfShared(size_t position) const {
    return schema_.columns[shared_[position]];
  }

  // Also passes over a row outside --since and --until.
  std::string_view ReadAuctionId(Row& row) const;

  // Sets `key` to the values that belong to the whole auction; see AppendLevel. Those that the row
  // does not give are empty.
  void ReadAuction(Row& row, std::string& key) const;

  CandidateRow ReadCandidate(Row& row) const;

 private:
  Demand ReadDemand(Row& row) const;

  Schema schema_ = {.what = "auction log"};
  int auction_ = schema_.Require("auction_id");
  int ad_ = schema_.Require("ad_id");
  int bid_ = schema_.Require("bid_micros");
  int click_ = schema_.Require("p_click");
  int advertiser_ = schema_.Add("advertiser_id");
  int floor_ = schema_.Add("floor_micros");
  int date_ = schema_.Add("date");
  int bid_type_ = schema_.Add("bid_type");
  int conversion_ = schema_.Add("p_conversion");
  int own_floor_ = schema_.Add("candidate_floor_micros");
  int first_price_ = schema_.Add("first_price");
  int priority_ = schema_.Add("priority");
  int exclusion_group_ = schema_.Add("exclusion_group");
  int ad_features_ = schema_.Add("ad_features");
  int user_features_ = schema_.Add("user_features");
  std::vector<int> shared_ = {schema_.Add("app_id"), schema_.Add("request_id"),
                              schema_.Add("floor_cpm_micros"), schema_.Add("hide_propensity")};
};

}  // namespace adrank
