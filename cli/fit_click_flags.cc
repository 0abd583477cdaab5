#include "cli/fit_click_flags.h"

namespace adrank {

void AddClickFitFlags(Command command, ClickFitOptions& clicks) {
  ThresholdOptions& thresholds = clicks.thresholds;
  const std::vector<std::pair<std::string, Statistic>> statistics = {{"median", Statistic::kMedian},
                                                                     {"mean", Statistic::kMean}};
  command.Group("Thresholds");
  command.Choice("--family", thresholds.family,
                 {{"lognormal", v1::LOG_NORMAL},
                  {"gamma", v1::GAMMA},
                  {"weibull", v1::WEIBULL},
                  {"auto", v1::DWELL_FAMILY_UNSPECIFIED}},
                 "The shape of a component; auto takes the best mean AIC");
  command.Choice("--criterion", thresholds.criterion,
                 {{"aic", Criterion::kAic}, {"bic", Criterion::kBic}},
                 "Chooses an ad's number of components");
  command.Choice("--per-ad", thresholds.per_ad, statistics,
                 "What an ad votes: this, of its first component");
  command.Choice("--across-ads", thresholds.across_ads, statistics,
                 "The threshold is this, of the votes");
  command.Choice(
      "--threshold-rule", thresholds.rule,
      {{"center", ThresholdRule::kCenter}, {"crossover", ThresholdRule::kCrossover}},
      "The first component's center, or where an accident stops being the likelier cause");
  command.Choice("--thresholds", clicks.shared_threshold, {{"per-app", false}, {"shared", true}},
                 "With shared, all apps take that of the largest");

  DiscountOptions& discounts = clicks.discounts;
  command.Group("Discounts");
  command.Choice("--interval", discounts.interval,
                 {{"agresti-coull", IntervalMethod::kAgrestiCoull},
                  {"normal", IntervalMethod::kNormal},
                  {"mle", IntervalMethod::kMle}},
                 "The interval around each app's NACR; mle has none");
  command.Choice("--nacr", discounts.nacr_from_mixture, {{"flagged", false}, {"mixture", true}},
                 "Count the clicks under the threshold, or the whole first component");
  command.Choice("--unmeasured", discounts.unmeasured_as_valid,
                 {{"ignore", false}, {"valid", true}}, "How clicks without dwell count in NACR");
  command
      .Flag("--common-ads", discounts.common_ads,
            "Use the pivot's threshold for all, and only ads with 40 clicks on both app and pivot")
      .Excludes("--nacr")
      .Excludes("--unmeasured");
  command.Add("--pivot", discounts.pivot, "The app to discount the others against").Shown("APP");
  command.Share("--pivot-limit", discounts.pivot_limit,
                "Discount the pivot too if its accidental rate is surely above this");
}

}  // namespace adrank
