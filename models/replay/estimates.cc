#include "models/replay/estimates.h"

#include <tbb/parallel_for.h>

#include "core/base/written_number.h"
#include "models/stats/inference.h"

namespace adrank {
namespace {

// Calls `visit(auction)` for those of the fold, on all cores.
template <typename Visit>
void ForEachAuction(const AuctionLog& log, Fold fold, Visit visit) {
  tbb::parallel_for(fold.index, std::max(fold.index, log.auctions.size()), fold.count,
                    [&](size_t i) { visit(log.auctions[i]); });
}

// An ad of the log as a model sees it.
struct RatedAd {
  RatedAd(const HideRates& model, const AuctionLog::Ad& ad)
      : known(model.Find(ad.id)), rate(model.network_mean()) {
    if (known != nullptr || !model.scorer().Scores(ad.described)) return;
    if (const std::optional<Levels> found = model.scorer().LevelsOf(ad.described)) {
      levels.assign(found->begin(), found->end());
      rate = model.scorer().HideRate(levels);
    }
  }

  double In(const Impression& impression) const {
    return known != nullptr ? impression.RateOf(*known) : impression.RateOf(rate, levels);
  }

  const KnownAd* known;
  double rate;
  std::vector<uint32_t> levels;
};

// The level of each user factor of `feedback` in an auction, as text. It is empty if not given.
std::vector<std::string> UserLevels(const Feedback& feedback, const AuctionLog& log,
                                    const AuctionLog::Entry& auction) {
  const std::vector<std::string_view> values = SplitLevels(auction.user);
  std::vector<std::string> levels;
  for (const int factor : feedback.table.FactorsOn(Side::kContext)) {
    const Feature& feature = feedback.features[factor];
    const size_t i = std::ranges::find(log.user_features, feature.name) - log.user_features.begin();
    const std::string_view value = i < values.size() ? values[i] : auction.app_id;
    const absl::StatusOr<double> number =
        feature.binned() ? ParseWrittenNumber(value) : absl::StatusOr<double>();
    levels.push_back(number.ok() ? feature.BinLevel(*number) : std::string(value));
  }
  return levels;
}

}  // namespace

void RateAsServed(const HideRates& model, const AuctionLog& log, Fold fold,
                  std::vector<double>& rates) {
  std::vector<RatedAd> ads;
  ads.reserve(log.ads.size());
  for (const AuctionLog::Ad& ad : log.ads) ads.emplace_back(model, ad);
  rates.resize(log.ad_of.size());
  ForEachAuction(log, fold, [&](const AuctionLog::Entry& auction) {
    FeatureValues user;
    const std::vector<std::string_view> values = SplitLevels(auction.user);
    for (size_t i = 0; i < values.size(); ++i) {
      if (!values[i].empty()) user[log.user_features[i]] = values[i];
    }
    const Impression impression =
        model.contexts().Score(auction.app_id, user, auction.hide_propensity);
    for (size_t i = auction.first; i < auction.first + auction.count; ++i)
      rates[i] = ads[log.ad_of[i]].In(impression);
  });
}

absl::StatusOr<const HideFit*> FittedEstimates::FitOf(HideModel model) {
  std::optional<HideFit>& fit = fits_[static_cast<size_t>(model)];
  if (!fit) {
    const HideFit* like = nullptr;
    if (like_ != nullptr) {
      ADRANK_ASSIGN_OR_RETURN(like, like_->FitOf(model));
    }
    ADRANK_ASSIGN_OR_RETURN(fit, FitHideRates(feedback_, {model}, like));
  }
  return &*fit;
}

absl::Status FittedEstimates::Rate(std::string_view estimate, const AuctionLog& log, Fold fold,
                                   std::vector<double>& rates) {
  if (estimate == kBiasedEstimate) return RateBiased(log, fold, rates);
  v1::Model model;
  if (estimate == kRawEstimate) {
    model = RawRates();
  } else {
    const auto* named = std::ranges::find(kHideModels, estimate, NameOf);
    ADRANK_ASSIGN_OR_RETURN(const HideFit* fit,
                            FitOf(estimate == kPerAdEstimate ? HideModel::kJoint : *named));
    fit->AddTo(feedback_, model);
  }
  if (estimate == kPerAdEstimate) {
    model.mutable_feature_model()->clear_context();
    for (v1::Ad& ad : *model.mutable_ads()) ad.clear_kind();
  }
  RateAsServed(HideRates(model), log, fold, rates);
  return absl::OkStatus();
}

absl::Status FittedEstimates::RateBiased(const AuctionLog& log, Fold fold,
                                         std::vector<double>& rates) {
  ADRANK_RETURN_IF_ERROR(Rate(NameOf(HideModel::kTwoStage), log, fold, rates));
  ADRANK_ASSIGN_OR_RETURN(const HideFit* fit, FitOf(HideModel::kTwoStage));
  // By ad of the log: how many times its rate is higher where u is 1.
  std::vector<double> factors;
  const double mean_factor = Mean(fit->prone_rates) / Mean(fit->rates);
  for (const AuctionLog::Ad& ad : log.ads) {
    const std::optional<size_t> i = feedback_.FindAd(ad.id);
    factors.push_back(i ? fit->prone_rates[*i] / fit->rates[*i] : mean_factor);
  }
  ForEachAuction(log, fold, [&](const AuctionLog::Entry& auction) {
    const std::vector<std::string> levels = UserLevels(feedback_, log, auction);
    const std::vector<std::string_view> views(levels.begin(), levels.end());
    if (!fit->indicator->IsProne(feedback_.table, FindLevels(feedback_.table, views))) return;
    for (size_t i = auction.first; i < auction.first + auction.count; ++i)
      rates[i] = std::min(1.0, rates[i] * factors[log.ad_of[i]]);
  });
  return absl::OkStatus();
}

v1::Model FittedEstimates::RawRates() const {
  v1::Model model;
  model.set_default_hide_rate(TotalsOf(feedback_.table).rate());
  const std::vector<Totals> ads = TotalsBy(feedback_.table, Side::kItem);
  for (size_t i = 0; i < ads.size(); ++i) {
    if (ads[i].trials == 0) continue;
    v1::Ad& ad = *model.add_ads();
    ad.set_ad_id(feedback_.ad_ids[i]);
    ad.set_hide_rate(ads[i].rate());
  }
  return model;
}

}  // namespace adrank
