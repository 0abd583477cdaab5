// How near the estimates get to the true rates: by estimator, and over a month of nightly refits.
#include <chrono>
#include <cmath>

#include "bench/hide_study.h"
#include "models/fit/fit.h"
#include "models/stats/inference.h"

namespace adrank {
namespace {

constexpr int kDays = 30;

// Of `model` on the auctions, against their true rates in context: the root mean square of
// ln(estimate / truth).
double ErrorInContext(const v1::Model& model, const AuctionLog& log, const Judge& truth) {
  std::vector<double> rates;
  RateAsServed(HideRates(model), log, {}, rates);
  const auto [mean, variance] = LogErrors(rates, truth.rates);
  return std::sqrt(mean * mean + variance);
}

// Replaces the previous model of `options` by a fit on the log `name`. Returns the seconds it took.
absl::StatusOr<double> Refit(const SimulatedLogs& logs, const std::string& name,
                             FitOptions& options) {
  options.hides.feedback = logs.Input(name);
  const auto start = std::chrono::steady_clock::now();
  ADRANK_ASSIGN_OR_RETURN(FittedModel fitted, Fit(options));
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  options.context.previous = std::move(fitted.model);
  options.context.history = std::move(fitted.history);
  return time.count();
}

}  // namespace

absl::Status StudyAccuracy(int seeds) {
  std::vector<HideWorldOptions> worlds;
  for (const double unexplained : {0.4, 0.15}) {
    for (const double targeting : {0.3, 1.0})
      worlds.push_back({.targeting = targeting, .unexplained = unexplained});
    worlds.push_back({.targeting = 1, .unexplained = unexplained, .interaction = 0.3});
  }
  worlds.push_back({.hides_per_ad = 0.5, .targeting = 1});
  worlds.push_back({.targeting = 0, .unexplained = 0});
  const std::array<HideOptions, 4> estimators = {{{HideModel::kUncorrected},
                                                  {HideModel::kTwoStage},
                                                  {HideModel::kJoint, "1", "category+format+spam"},
                                                  {HideModel::kJoint}}};
  fmt::print(
      "| σ | Targeting | Interactions | Hides an ad | `uncorrected` | `two-stage` | Own effect, no "
      "correction | `joint` | `joint` / `two-stage` |\n|---|---|---|---|---|---|---|---|---|\n");
  for (const HideWorldOptions& world : worlds) {
    std::array<double, estimators.size()> errors = {};
    for (int seed = 1; seed <= seeds; ++seed) {
      const SimulatedLogs logs;
      ADRANK_RETURN_IF_ERROR(logs.Write({.seed = static_cast<uint64_t>(seed),
                                         .auctions = 1,
                                         .candidates = world.ads,
                                         .hides = world}));
      ADRANK_ASSIGN_OR_RETURN(const Feedback feedback, ReadFeedback(logs.Input(), {}));
      // Its one auction has every ad.
      ADRANK_ASSIGN_OR_RETURN(const AuctionLog log, logs.Auctions());
      ADRANK_ASSIGN_OR_RETURN(const Judge truth,
                              Judge::FromTruth(logs.Path("truth_ads.csv"), {}, log, {}));
      for (size_t i = 0; i < estimators.size(); ++i) {
        ADRANK_ASSIGN_OR_RETURN(const HideFit fit, FitHideRates(feedback, estimators[i]));
        std::vector<double> rates;
        rates.reserve(log.ad_ids.size());
        for (const std::string* ad_id : log.ad_ids)
          rates.push_back(fit.rates[feedback.FindAd(*ad_id).value()]);
        // Two-stage's rates are those of the users who hide less, so a common factor is left out.
        errors[i] += std::sqrt(LogErrors(rates, truth.rates).second) / seeds;
      }
    }
    fmt::print("| {} | {} | {} | {} | {:.3f} | {:.3f} | {:.3f} | {:.3f} | {:.2f} |\n",
               world.unexplained, world.targeting, world.interaction, world.hides_per_ad, errors[0],
               errors[1], errors[2], errors[3], errors[3] / errors[1]);
  }
  return absl::OkStatus();
}

absl::Status StudyRefits(int seeds) {
  fmt::print(
      "| Hides an ad | Interactions | Error of one fit | Of 30 refits | Ratio | One fit | A refit: "
      "median | "
      "Slowest | Times faster: median | Slowest |\n|---|---|---|---|---|---|---|---|---|---|\n");
  for (const HideWorldOptions& world : {HideWorldOptions{.ads = 500},
                                        {.ads = 500, .interaction = 0.3},
                                        {.ads = 1000, .hides_per_ad = 2}}) {
    std::vector<double> whole_errors;
    std::vector<double> nightly_errors;
    std::vector<double> whole_seconds;
    std::vector<std::vector<double>> seconds_by_day(kDays);
    for (int seed = 1; seed <= seeds; ++seed) {
      const SimulatedLogs logs;
      ADRANK_RETURN_IF_ERROR(logs.Write({.seed = static_cast<uint64_t>(seed),
                                         .auctions = 2000,
                                         .feedback_days = kDays,
                                         .hides = world}));
      ADRANK_ASSIGN_OR_RETURN(const AuctionLog log, logs.Auctions());
      ADRANK_ASSIGN_OR_RETURN(const Judge truth,
                              Judge::FromTruth(logs.Path("truth_auctions.csv"), {}, log, {}));
      FitOptions whole;
      ADRANK_ASSIGN_OR_RETURN(whole_seconds.emplace_back(), Refit(logs, "feedback.csv", whole));
      whole_errors.push_back(ErrorInContext(whole.context.previous, log, truth));
      FitOptions nightly;
      size_t day = 0;
      for (const std::string& name :
           logs.Split("feedback.csv", [](const std::string& date) { return date + ".csv"; })) {
        ADRANK_ASSIGN_OR_RETURN(seconds_by_day[day++].emplace_back(), Refit(logs, name, nightly));
      }
      nightly_errors.push_back(ErrorInContext(nightly.context.previous, log, truth));
    }
    // The first night has no model to carry on from.
    std::vector<double> refits;
    for (int day = 1; day < kDays; ++day) refits.push_back(Quantile(seconds_by_day[day], 0.5));
    const double whole = Quantile(whole_seconds, 0.5);
    const double median = Quantile(refits, 0.5);
    const double slowest = Quantile(refits, 1);
    fmt::print(
        "| {} | {} | {:.3f} | {:.3f} | {:.3f} | {:.2f} s | {:.3f} s | {:.3f} s | {:.0f} | {:.0f} "
        "|\n",
        world.hides_per_ad, world.interaction, Mean(whole_errors), Mean(nightly_errors),
        Mean(nightly_errors) / Mean(whole_errors), whole, median, slowest, whole / median,
        whole / slowest);
  }
  return absl::OkStatus();
}

}  // namespace adrank
