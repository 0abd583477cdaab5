#include "models/replay/judge.h"

#include <cmath>

#include "core/base/text.h"

namespace adrank {
namespace {

// Is added to an ad's hides and to those expected. It keeps one hide in a handful of impressions
// from outweighing all other ads, and leaves an ad that was never shown to the model.
constexpr double kAddedHides = 0.3;

// A key has the ad's id, and the auction's if the table has that column.
struct TrueRates {
  StringMap<double> rates;
  bool by_auction = false;
};

std::string KeyOf(std::string_view ad_id, std::string_view auction_id) {
  std::string key;
  AppendLevel(ad_id, key);
  return key.append(auction_id);
}

absl::StatusOr<TrueRates> ReadTruth(const std::string& path, const LogOptions& options) {
  ADRANK_ASSIGN_OR_RETURN(const std::vector<LogFile> files, ListLogFiles({&path, 1}));
  Schema schema = {.what = "table of true rates"};
  const int ad_column = schema.Require("ad_id");
  const int rate_column = schema.Require("hide_rate");
  const int auction_column = schema.Add("auction_id");
  using Rate = std::pair<std::string, double>;
  const auto parse = [&](Row& row) {
    Rate rate(KeyOf(row.Id(ad_column), row.Key(auction_column)),
              row.Number(rate_column).value_or(-1));
    if (rate.second < 0 || rate.second > 1) row.Fail(rate_column, "must be from 0 to 1");
    return rate;
  };
  TrueRates truth;
  const auto keep = [&](std::span<Rate> rows) {
    for (const Rate& rate : rows) {
      truth.by_auction |= rate.first.back() != '\0';
      if (truth.rates.insert(rate).first->second != rate.second)
        return Invalid("{}: ad {} has two rates", path,
                       Quoted(rate.first.substr(0, rate.first.find('\0'))));
    }
    return absl::OkStatus();
  };
  ADRANK_RETURN_IF_ERROR(ReadLog(files, schema, options, InOrder<Rate>(parse, keep)).status());
  return truth;
}

}  // namespace

// With the k held-out hides of an ad, of which the model expects e, over f folds, and the added
// hides c, the scale is (f k + c) / (f e + c). As k is Poisson, its variance is f^2 e / (f e +
// c)^2. The share c / (f e + c) that is left to the model adds that of an ad's own effect, which is
// the same in all f folds and so counts f times.
//
// A hide that judges in one fold helps to choose in the others, so the folds' errors go together.
// That doubles the variance as far as the choice rests on an ad's luck, and not on its own effect.
absl::Status Judge::AddFeedback(FittedEstimates& fitted, std::span<const Totals> held_out,
                                const AuctionLog& log, Fold fold) {
  ADRANK_RETURN_IF_ERROR(fitted.Rate(NameOf(HideModel::kJoint), log, fold, unscaled_rates));
  ADRANK_ASSIGN_OR_RETURN(const HideFit* fit, fitted.FitOf(HideModel::kJoint));
  const auto folds = static_cast<double>(fold.count);
  const double own_variance = std::expm1(std::pow(fit->model.selection.fit.item_deviation, 2));

  const size_t first_scale = scale_variances.size();
  std::vector<double> scales;
  std::vector<uint32_t> scale_of_ad;
  StringMap<uint32_t> numbers;
  for (const AuctionLog::Ad& ad : log.ads) {
    const auto [number, added] = numbers.try_emplace(ad.id, scales.size());
    scale_of_ad.push_back(number->second);
    if (!added) continue;
    const std::optional<size_t> i = fitted.feedback().FindAd(ad.id);
    const Totals counts = i && !std::isnan(fit->audience_rates[*i]) ? held_out[*i] : Totals();
    const double expected = counts.trials > 0 ? folds * counts.trials * fit->audience_rates[*i] : 0;
    scales.push_back((folds * counts.successes + kAddedHides) / (expected + kAddedHides));
    const double luck = fold.count > 1 ? 1 / (1 + expected * own_variance) : 0;
    scale_variances.push_back((1 + luck) * folds *
                              (expected + kAddedHides * kAddedHides * own_variance) /
                              std::pow(expected + kAddedHides, 2));
  }

  rates.resize(log.ad_of.size());
  scale_of.resize(log.ad_of.size());
  for (size_t a = fold.index; a < log.auctions.size(); a += fold.count) {
    const AuctionLog::Entry& auction = log.auctions[a];
    for (size_t i = auction.first; i < auction.first + auction.count; ++i) {
      rates[i] = unscaled_rates[i] * scales[scale_of_ad[log.ad_of[i]]];
      scale_of[i] = first_scale + scale_of_ad[log.ad_of[i]];
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Judge> Judge::FromTruth(const std::string& path, const LogOptions& options,
                                       const AuctionLog& log, const v1::Model& model) {
  ADRANK_ASSIGN_OR_RETURN(const TrueRates truth, ReadTruth(path, options));
  const auto rate_of = [&](const std::string& ad_id,
                           std::string_view auction_id) -> absl::StatusOr<double> {
    if (const double* rate = FindOrNull(truth.rates, KeyOf(ad_id, auction_id))) return *rate;
    return Invalid("{} has no rate for ad {} of the auction log{}", path, Quoted(ad_id),
                   auction_id.empty() ? "" : " in auction " + Quoted(auction_id));
  };
  Judge judge;
  if (truth.by_auction) {
    for (const AuctionLog::Entry& auction : log.auctions) {
      for (const std::string* ad_id : log.CandidatesOf(auction).ad_ids) {
        ADRANK_ASSIGN_OR_RETURN(judge.rates.emplace_back(), rate_of(*ad_id, auction.id));
      }
    }
    return judge;
  }

  const HideRates estimated(model);
  v1::Model with_true_rates;
  *with_true_rates.mutable_feature_model() = model.feature_model();
  for (const AuctionLog::Ad& logged : log.ads) {
    ADRANK_ASSIGN_OR_RETURN(const double rate, rate_of(logged.id, ""));
    v1::Ad& ad = *with_true_rates.add_ads();
    ad.set_ad_id(logged.id);
    ad.set_hide_rate(rate);
    if (const KnownAd* known = estimated.Find(logged.id)) ad.set_kind(known->kind());
  }
  RateAsServed(HideRates(with_true_rates), log, {}, judge.rates);
  return judge;
}

}  // namespace adrank
