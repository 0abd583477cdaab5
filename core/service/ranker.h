// Answers a RankRequest from a snapshot.
#pragma once

#include <vector>

#include "adrank/v1/ad_service.pb.h"
#include "core/base/status.h"
#include "core/model/snapshot.h"
#include "core/rank/auction.h"
#include "core/service/pacer.h"

namespace adrank {

// How many of the names and values of some features the model could not use.
struct UnknownFeatures {
  void operator()(std::string_view, std::optional<std::string_view> value) {
    ++(value ? values : names);
  }

  uint32_t names = 0;
  uint32_t values = 0;
};

// One per thread, reused. Once it and the response have seen their largest auction, a Rank without
// `explain` does not allocate.
class Ranker {
 public:
  // `response` is empty on entry, and stays so on an error, which names the malformed field.
  absl::Status Rank(const Snapshot& snapshot, const v1::RankRequest& request,
                    v1::RankResponse& response);

  // The same for a caller that holds the candidates in arrays of its own; the request's are
  // ignored.
  absl::Status Rank(const Snapshot& snapshot, const v1::RankRequest& request,
                    const Candidates& candidates, v1::RankResponse& response);

  // The expected micros that the last request, which succeeded, would have paid under MAX_REVENUE.
  // This runs a second auction.
  double PaidUnderMaxRevenue(const v1::RankRequest& request);

  // A large auction calls `pause` now and then. It must not use this ranker.
  void set_pause(std::function<void()> pause) { pacer_.set_pause(std::move(pause)); }

  // These describe the last Rank that succeeded.
  const Auction& auction() const { return auction_; }
  const Settings& settings() const { return settings_; }
  int app_index() const { return app_index_; }
  // How many candidates were near enough to the top to be looked up, and how many of those the
  // model lacks.
  uint32_t ads_looked_up() const { return ads_looked_up_; }
  uint32_t ads_unknown() const { return ads_unknown_; }
  const UnknownFeatures& unknown_user_features() const { return unknown_user_features_; }
  const UnknownFeatures& unknown_ad_features() const { return unknown_ad_features_; }

 private:
  absl::Status CheckTokenIds(const v1::RankRequest& request, const Candidates& candidates);
  void AddWinnerTokens(const TokenCodec& codec, const v1::BillingTerms& terms,
                       const v1::RankRequest& request, const Candidates& candidates,
                       v1::RankResponse& response);
  absl::Status ScoreNewAds(const HideRates& rates, const Impression& impression,
                           const v1::RankRequest& request, const Candidates& candidates);

  Pacer pacer_;
  Auction auction_;
  Auction comparison_;
  v1::WinnerTerms winner_terms_;
  Settings settings_;
  int app_index_ = kUnknownApp;
  uint32_t ads_looked_up_ = 0;
  uint32_t ads_unknown_ = 0;
  UnknownFeatures unknown_user_features_;
  UnknownFeatures unknown_ad_features_;
  std::vector<bool> described_;
};

void SetError(const absl::Status& status, v1::Error& error);

}  // namespace adrank
