// The hide rates that choose the winners of a replay.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/hide_rates.h"
#include "models/hide/hide_fit.h"
#include "models/replay/auction_log.h"

namespace adrank {

// The estimates that are not one of `fit`'s estimators. docs/replay.md says what each is.
inline constexpr std::string_view kModelEstimate = "model";
inline constexpr std::string_view kPerAdEstimate = "joint-per-ad";
inline constexpr std::string_view kBiasedEstimate = "biased";
inline constexpr std::string_view kRawEstimate = "raw";
inline constexpr std::string_view kTrueEstimate = "true";

// The auctions whose position leaves `index` when it is divided by `count`.
struct Fold {
  size_t index = 0;
  size_t count = 1;
};

// Both are by candidate of the log.
struct RateEstimate {
  std::string name;
  // What the server would use. These decide what a setting costs.
  std::vector<double> served = {};
  // Under cross-validation, each auction's rates from a fit that has not seen what judges it. These
  // decide how many hides a setting prevents. Empty: the judge is independent of `served` itself.
  std::vector<double> rehearsed = {};
};

// Sets the fold's part of `rates`, which is by candidate, to what a server with `model` would use.
void RateAsServed(const HideRates& model, const AuctionLog& log, Fold fold,
                  std::vector<double>& rates);

// The estimators that have been fitted on one feedback table, which outlives this.
class FittedEstimates {
 public:
  // `like` has been made of the same ads and users, and saves selecting terms.
  explicit FittedEstimates(const Feedback& feedback, FittedEstimates* like = nullptr)
      : feedback_(feedback), like_(like) {}

  // Fits it on the first call.
  absl::StatusOr<const HideFit*> FitOf(HideModel model);

  // As RateAsServed, for any estimate but "model" and "true".
  absl::Status Rate(std::string_view estimate, const AuctionLog& log, Fold fold,
                    std::vector<double>& rates);

  const Feedback& feedback() const { return feedback_; }

 private:
  absl::Status RateBiased(const AuctionLog& log, Fold fold, std::vector<double>& rates);
  v1::Model RawRates() const;

  const Feedback& feedback_;
  FittedEstimates* like_;
  std::array<std::optional<HideFit>, kHideModels.size()> fits_;
};

}  // namespace adrank
