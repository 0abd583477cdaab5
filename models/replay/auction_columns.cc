#include "models/replay/auction_columns.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cmath>

#include "core/model/context_scorer.h"
#include "core/model/feature_json.h"
#include "core/model/limits.h"
#include "models/hide/features.h"

namespace adrank {
namespace {

// A whole number of either sign within `limit`, or nothing for an empty cell.
std::optional<int64_t> ReadInteger(Row& row, int column, double limit) {
  const std::optional<double> number = row.Number(column, /*whole_units=*/true);
  if (!number) return std::nullopt;
  if (*number == std::floor(*number) && std::abs(*number) <= limit) return std::llround(*number);
  row.Fail(column, fmt::format("must be a whole number of at most {:.0f}", limit));
  return std::nullopt;
}

int64_t ReadFloor(Row& row, int column) {
  return row.Text(column).empty() ? 0 : row.Whole(column, kMaxMoneyMicros);
}

FeatureValues ReadFeatures(Row& row, int column) {
  FeatureValues features;
  if (row.Text(column).empty()) return features;
  if (const absl::Status status = ParseFeaturesJson(row.Text(column), features); !status.ok())
    row.Fail(column, "is not a JSON object of features: " + MessageOf(status));
  return features;
}

}  // namespace

AuctionColumns::AuctionColumns(std::span<const std::string> user_features) {
  schema_.waived_by[click_] = bid_type_;  // The bids may all be CPM.
  for (const std::string& name : user_features) shared_.push_back(schema_.Add(name));
}

std::string_view AuctionColumns::ReadAuctionId(Row& row) const {
  row.ApplyWindow(date_);
  if (row.Text(auction_).empty()) row.Fail(auction_, "is missing");
  return row.Key(auction_);
}

void AuctionColumns::ReadAuction(Row& row, std::string& key) const {
  key.clear();
  const auto append = [&](int column, std::string_view value) {
    if (value.find('\0') != std::string_view::npos) row.Fail(column, "has a NUL byte");
    AppendLevel(value, key);
  };
  append(shared_[kApp], row.OptionalId(shared_[kApp]));
  append(shared_[kRequest], row.Text(shared_[kRequest]));
  const int64_t floor = ReadFloor(row, shared_[kFloorCpm]);
  AppendLevel(floor > 0 ? std::to_string(floor) : "", key);
  const std::optional<double> propensity = row.Number(shared_[kPropensity]);
  if (propensity && !(*propensity >= 0 && *propensity <= kMaxHidePropensity))
    row.Fail(shared_[kPropensity], fmt::format("must be from 0 to {}", kMaxHidePropensity));
  AppendLevel(propensity ? fmt::format("{}", *propensity) : "", key);

  const FeatureValues user = ReadFeatures(row, user_features_);
  for (const int column : std::span(shared_).subspan(kFirstUserFeature)) {
    std::string_view value = row.Has(column) ? CategoricalLevel(row.Text(column)) : "";
    for (const auto& [name, given] : user) {
      if (NormalColumnName(name) == NormalColumnName(schema_.columns[column]))
        value = CategoricalLevel(given);
    }
    append(column, value);
  }
}

CandidateRow AuctionColumns::ReadCandidate(Row& row) const {
  CandidateRow candidate;
  candidate.ad_id = row.Id(ad_);
  candidate.ad_features = row.Text(ad_features_);
  if (!candidate.ad_features.empty()) ReadFeatures(row, ad_features_);
  candidate.bid_micros = ReadInteger(row, bid_, kMaxHidePriceMicros).value_or(0);
  candidate.click_probability = row.Number(click_).value_or(0);
  const std::string_view advertiser = row.Key(advertiser_);
  candidate.advertiser =
      advertiser.empty() ? StableHash(candidate.ad_id, 1) : StableHash(advertiser);
  candidate.floor_micros = ReadFloor(row, floor_);
  candidate.demand = ReadDemand(row);
  return candidate;
}

Demand AuctionColumns::ReadDemand(Row& row) const {
  Demand demand;
  if (const std::string_view text = row.Text(bid_type_); !text.empty()) {
    v1::BidType type = v1::CPC;
    if (!v1::BidType_Parse(absl::AsciiStrToUpper(std::string(text)), &type))
      row.Fail(bid_type_, "must be CPC, CPM or CPA");
    demand.bid_type = type;
  }
  demand.conversion_probability = row.Number(conversion_).value_or(0);
  demand.floor_micros = ReadFloor(row, own_floor_);
  demand.first_price = !row.Text(first_price_).empty() && row.Flag(first_price_);
  demand.priority = ReadInteger(row, priority_, INT32_MAX);
  const std::string_view group = row.Key(exclusion_group_);
  if (!group.empty() && group != "0") demand.exclusion_group = StableHash(group);
  return demand;
}

}  // namespace adrank
