#include "models/replay/estimates.h"

#include <cmath>

#include "core/base/text.h"
#include "models/hide/hide_fit.h"
#include "models/hide/table_counter.h"

namespace adrank {
namespace {

absl::Status CheckOverlap(std::span<const std::string> ad_ids, const AuctionLog& log) {
  if (std::ranges::any_of(log.ad_ids, [&](const std::string& id) {
        return std::ranges::binary_search(ad_ids, id);
      }))
    return absl::OkStatus();
  return Invalid("no ad of the auction log, such as {}, is in the feedback log",
                 Quoted(log.ad_ids.front()));
}

RateEstimate Biased(const Feedback& feedback, const HideFit& fit, const AuctionLog& log) {
  RateEstimate estimate = {"biased", ForLog(fit.rates, feedback.ad_ids, fit.network_mean, log)};
  estimate.prone_rates = ForLog(fit.prone_rates, feedback.ad_ids, Mean(fit.prone_rates), log);
  for (const std::string& key : log.user_keys) {
    std::vector<uint16_t> levels;
    for (const std::string_view level : SplitLevels(key)) {
      const Factor& factor = feedback.table.factors[levels.size()];
      levels.push_back(FindLevel(factor, level).value_or(factor.reference));
    }
    estimate.prone_users.push_back(fit.indicator->IsProne(feedback.table, levels));
  }
  return estimate;
}

}  // namespace

std::vector<double> ForLog(std::span<const double> values, std::span<const std::string> ad_ids,
                           double otherwise, const AuctionLog& log) {
  std::vector<double> result;
  for (const std::string& ad_id : log.ad_ids) {
    const auto found = std::ranges::lower_bound(ad_ids, ad_id);
    result.push_back(found != ad_ids.end() && *found == ad_id ? values[found - ad_ids.begin()]
                                                              : otherwise);
  }
  return result;
}

RateEstimate EstimateFromModel(const HideRates& rates, const AuctionLog& log) {
  RateEstimate estimate = {"model", {}};
  for (const std::string& ad_id : log.ad_ids) {
    const KnownAd* ad = rates.Find(ad_id);
    estimate.rates.push_back(ad != nullptr ? ad->hide_rate : rates.network_mean());
  }
  return estimate;
}

absl::StatusOr<std::vector<RateEstimate>> EstimatesFromFeedback(
    const Feedback& feedback, const AuctionLog& log, std::span<const std::string> wanted) {
  ADRANK_RETURN_IF_ERROR(CheckOverlap(feedback.ad_ids, log));
  const auto wants = [&](std::string_view name) { return std::ranges::count(wanted, name) > 0; };
  const bool biased = wants("biased") && !log.user_keys.empty();
  std::vector<RateEstimate> estimates;
  for (const auto& [name, model] : {std::pair("joint", HideModel::kJoint),
                                    {"corrected", HideModel::kTwoStage},
                                    {"ad-only", HideModel::kUncorrected}}) {
    const bool also_biased = biased && model == HideModel::kTwoStage;
    if (!wants(name) && !also_biased) continue;
    ADRANK_ASSIGN_OR_RETURN(const HideFit fit,
                            FitHideRates(feedback.table, feedback.features, {model}));
    if (wants(name))
      estimates.push_back({name, ForLog(fit.rates, feedback.ad_ids, fit.network_mean, log)});
    if (also_biased) estimates.push_back(Biased(feedback, fit, log));
  }
  if (wants("oracle")) {
    const double mean = TotalsOf(feedback.table).rate();
    std::vector<double> raw;
    for (const Totals& ad : TotalsBy(feedback.table, Side::kItem))
      raw.push_back(ad.trials > 0 ? ad.rate() : mean);
    estimates.push_back({"oracle", ForLog(raw, feedback.ad_ids, mean, log)});
  }
  return estimates;
}

absl::StatusOr<Judge> JudgeFromTruth(const std::string& path, const LogOptions& options,
                                     const AuctionLog& log) {
  ADRANK_ASSIGN_OR_RETURN(const std::vector<LogFile> files, ListLogFiles({&path, 1}));
  Schema schema = {.what = "table of true rates"};
  const int ad_column = schema.Require("ad_id");
  const int rate_column = schema.Require("hide_rate");
  using Rate = std::pair<std::string, double>;
  StringMap<double> rates;
  const auto parse = [&](Row& row) {
    Rate rate(row.Id(ad_column), row.Number(rate_column).value_or(-1));
    if (rate.second < 0 || rate.second > 1) row.Fail(rate_column, "must be from 0 to 1");
    return rate;
  };
  const auto keep = [&](std::span<Rate> rows) {
    for (const Rate& rate : rows) {
      if (rates.insert(rate).first->second != rate.second)
        return Invalid("{}: ad {} has two rates", path, Quoted(rate.first));
    }
    return absl::OkStatus();
  };
  ADRANK_RETURN_IF_ERROR(ReadLog(files, schema, options, InOrder<Rate>(parse, keep)).status());
  Judge judge = {{}, std::vector<double>(log.ad_ids.size())};
  for (const std::string& ad_id : log.ad_ids) {
    const double* rate = FindOrNull(rates, ad_id);
    if (rate == nullptr)
      return Invalid("{} has no rate for ad {} of the auction log", path, Quoted(ad_id));
    judge.rates.push_back(*rate);
  }
  return judge;
}

absl::StatusOr<Judge> JudgeFromFeedback(const BinomialTable& held_out,
                                        std::span<const std::string> ad_ids,
                                        const AuctionLog& log) {
  // Keeps one hide in a handful of impressions from outweighing all other ads.
  constexpr double kPriorHides = 0.1;
  ADRANK_RETURN_IF_ERROR(CheckOverlap(ad_ids, log));
  const Totals all = TotalsOf(held_out);
  if (all.successes == 0) return Invalid("the held-out feedback has no hides to judge by");
  // With an effect per ad, the users' effects are free of which ads they saw.
  ADRANK_ASSIGN_OR_RETURN(const Regression fit,
                          FitRegression(held_out, MainEffects(held_out.FactorsOn(Side::kContext)),
                                        {Penalty::kEstimated, true}));
  std::vector<double> odds(held_out.context_count);
  for (size_t i = 0; i < odds.size(); ++i) odds[i] = std::exp(fit.ContextScore(held_out, i));
  std::vector<Totals> ads(held_out.item_count());  // With trials weighted by those odds.
  double weighted_trials = 0;
  for (size_t ad = 0; ad < ads.size(); ++ad) {
    for (const BinomialRow& row : held_out.RowsOf(ad)) {
      ads[ad].Add({row.trials * odds[row.context], row.successes});
    }
    weighted_trials += ads[ad].trials;
  }
  std::vector<double> rates;
  std::vector<double> variances;
  for (const Totals& ad : ads) {
    const double scale = all.rate() / (ad.trials / weighted_trials * all.successes + kPriorHides);
    rates.push_back(scale * (ad.successes + kPriorHides));
    variances.push_back(scale * scale * ad.successes);
  }
  return Judge{ForLog(rates, ad_ids, all.rate(), log), ForLog(variances, ad_ids, 0, log)};
}

}  // namespace adrank
