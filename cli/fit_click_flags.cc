#include "cli/fit_click_flags.h"

namespace adrank {

void ClickFitFlags::AddTo(Command command) {
  command.Group("Thresholds");
  command
      .Choice(
          "--estimator", options_.estimator,
          {{"bump", v1::ClickFitResult::BUMP}, {"votes", v1::ClickFitResult::VOTES}},
          "Find accidents as a narrow bump in an app's dwell, or by the paper's vote of its ads")
      .OnGiven([this] { estimator_given_ = true; });
  command.Choice(
      "--threshold-rule", options_.rule,
      {{"center", ThresholdRule::kCenter}, {"crossover", ThresholdRule::kCrossover}},
      "The center of the accidents, or where an accident stops being the likelier cause");
  command
      .Add("--trust", options_.trusted_apps,
           "Apps whose missing dwell, and whose change since the last fit, are known to be honest")
      .Shown("APP");

  VoteOptions& votes = options_.votes;
  const std::vector<std::pair<std::string, Statistic>> statistics = {{"median", Statistic::kMedian},
                                                                     {"mean", Statistic::kMean}};
  const auto add_vote_choice = [&]<typename Value>(
                                   const std::string& name, Value& value,
                                   const std::vector<std::pair<std::string, Value>>& choices,
                                   const std::string& help) {
    command.Choice(name, value, choices, help).OnGiven([this, name] { vote_option_ = name; });
  };
  command.Group("The paper's vote (each of these implies --estimator votes)");
  add_vote_choice("--family", votes.family,
                  {{"lognormal", v1::LOG_NORMAL},
                   {"gamma", v1::GAMMA},
                   {"weibull", v1::WEIBULL},
                   {"auto", v1::DWELL_FAMILY_UNSPECIFIED}},
                  "The shape of a component; auto takes the best mean AIC");
  add_vote_choice("--criterion", votes.criterion,
                  {{"aic", Criterion::kAic}, {"bic", Criterion::kBic}},
                  "Chooses an ad's number of components");
  add_vote_choice("--per-ad", votes.per_ad, statistics,
                  "What an ad votes: this, of its first component");
  add_vote_choice("--across-ads", votes.across_ads, statistics,
                  "The threshold is this, of the votes");
  add_vote_choice("--thresholds", votes.shared_threshold, {{"per-app", false}, {"shared", true}},
                  "With shared, all apps take that of the largest");
  command
      .Flag("--common-ads", votes.common_ads,
            "Use the pivot's threshold for all, and only ads with 40 clicks on both app and pivot")
      .OnGiven([this] { vote_option_ = "--common-ads"; });

  DiscountOptions& discounts = options_.discounts;
  command.Group("Discounts");
  command.Choice("--interval", discounts.interval,
                 {{"agresti-coull", IntervalMethod::kAgrestiCoull},
                  {"normal", IntervalMethod::kNormal},
                  {"mle", IntervalMethod::kMle}},
                 "The interval around each app's NACR; mle has none");
  command
      .Choice("--nacr", discounts.nacr_from_mixture, {{"flagged", false}, {"mixture", true}},
              "Count the clicks under the threshold, or all accidents")
      .Excludes("--common-ads");
  command
      .Choice("--unmeasured", discounts.unmeasured_as_valid, {{"ignore", false}, {"valid", true}},
              "How clicks without dwell count in NACR")
      .Excludes("--common-ads");
  command.Add("--pivot", discounts.pivot, "The app to discount the others against").Shown("APP");
  command.Share("--pivot-limit", discounts.pivot_limit,
                "Discount the pivot too if its accidental rate is surely above this");
}

absl::StatusOr<ClickFitOptions> ClickFitFlags::Options() const {
  ClickFitOptions options = options_;
  if (!vote_option_.empty()) {
    if (estimator_given_ && options.estimator != v1::ClickFitResult::VOTES)
      return Invalid("{} tunes the paper's vote; leave it out, or give --estimator votes",
                     vote_option_);
    options.estimator = v1::ClickFitResult::VOTES;
  }
  if (options.estimator == v1::ClickFitResult::VOTES && !options.trusted_apps.empty())
    return Invalid("--trust is for the default estimator; the paper's vote doubts no app");
  return options;
}

}  // namespace adrank
