// How near each estimator gets to simulated hide rates, and what that is worth in a replay.
// Prints the two tables of docs/hide-rates.md.
#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "cli/flags/command.h"
#include "models/hide/hide_fit.h"
#include "models/replay/estimates.h"
#include "models/replay/tuning.h"
#include "models/simulate/simulate.h"

namespace adrank {
namespace {

namespace fs = std::filesystem;

constexpr int kSeeds = 5;
constexpr size_t kTwoStage = 1;
constexpr size_t kJoint = 3;

struct Figures {
  std::array<double, 4> errors = {};
  double paper_cut = 0;
  double paper_loss = 0;
  double joint_loss = 0;
  double true_loss = 0;
};

// The standard deviation of ln(estimate / truth). A common factor does not change who wins, and
// two-stage's rates are those of the users who hide less, so it is left out for all.
double ErrorOf(const std::vector<double>& rates, const std::vector<double>& truth) {
  std::vector<double> errors(rates.size());
  for (size_t i = 0; i < rates.size(); ++i) errors[i] = std::log(rates[i] / truth[i]);
  const double mean = Mean(errors);
  for (double& error : errors) error = (error - mean) * (error - mean);
  return std::sqrt(Mean(errors));
}

absl::Status AddSeed(const SimulateOptions& world, const fs::path& folder, Figures& figures) {
  ADRANK_RETURN_IF_ERROR(Simulate(world, folder));
  ADRANK_ASSIGN_OR_RETURN(const Feedback feedback, ReadFeedback({{folder / "feedback.csv"},
                                                                 {folder / "ads.csv"},
                                                                 HideWorld::kUserFeatures,
                                                                 HideWorld::kAdFeatures},
                                                                {}));
  ADRANK_ASSIGN_OR_RETURN(
      const AuctionLog log,
      ReadAuctionLog(std::vector<std::string>{folder / "auctions.csv"}, {}, {}, 0));
  ADRANK_ASSIGN_OR_RETURN(const Judge judge, JudgeFromTruth(folder / "truth_ads.csv", {}, log));
  const std::array<HideOptions, 4> estimators = {{{HideModel::kUncorrected},
                                                  {HideModel::kTwoStage},
                                                  {HideModel::kJoint, "1", "category+format+spam"},
                                                  {HideModel::kJoint}}};
  std::array<RateEstimate, 4> estimates;
  for (size_t i = 0; i < estimators.size(); ++i) {
    ADRANK_ASSIGN_OR_RETURN(const HideFit fit,
                            FitHideRates(feedback.table, feedback.features, estimators[i]));
    estimates[i].rates = ForLog(fit.rates, feedback.ad_ids, fit.network_mean, log);
    figures.errors[i] += ErrorOf(estimates[i].rates, judge.rates) / kSeeds;
  }

  // The price is tuned on one half of the auctions, and all figures are from the other.
  const std::span<const AuctionLog::Entry> auctions = log.auctions;
  const Replayer tuning(log, auctions.first(auctions.size() / 2), judge, v1::CRITICAL_PRICE);
  const Replayer check(log, auctions.subspan(auctions.size() / 2), judge, v1::CRITICAL_PRICE);
  const Goal goal = {
      .hide_cut = tuning.Run(estimates[kTwoStage], v1::BOUNDED_LOSS, 0.1, 0).hides_prevented.value,
      .measure = LossMeasure::kEcpi};
  const ReplayResult paper = check.Run(estimates[kTwoStage], v1::BOUNDED_LOSS, 0.1, 0);
  figures.paper_cut += paper.hides_prevented.value / kSeeds;
  figures.paper_loss += paper.ecpi_loss.value / kSeeds;
  for (const auto& [estimate, loss] : {std::pair(estimates[kJoint], &figures.joint_loss),
                                       {{"truth", judge.rates}, &figures.true_loss}}) {
    const absl::StatusOr<Tuned> tuned = Tune(tuning, estimate, std::array{0.1}, goal);
    *loss += tuned.ok() ? check.Run(estimate, v1::HIDE_PRICED, tuned->tau, tuned->hide_price_micros)
                                  .ecpi_loss.value /
                              kSeeds
                        : NAN;
  }
  return absl::OkStatus();
}

absl::Status Run() {
  std::vector<HideWorldOptions> worlds;
  for (const double unexplained : {0.4, 0.15}) {
    for (const double targeting : {0.3, 1.0}) {
      for (const double interaction : {0.0, 0.3})
        worlds.push_back(
            {.targeting = targeting, .unexplained = unexplained, .interaction = interaction});
    }
  }
  worlds.push_back({.hides_per_ad = 0.5, .targeting = 1});
  worlds.push_back({.targeting = 0, .unexplained = 0});
  const fs::path folder =
      fs::temp_directory_path() / fmt::format("adrank-hide-accuracy-{}", getpid());
  std::string errors =
      "| σ | Targeting | Interactions | Hides an ad | `uncorrected` | `two-stage` | Own effect, no "
      "correction | `joint` | `joint` / `two-stage` |\n|---|---|---|---|---|---|---|---|---|\n";
  std::string replays =
      "| σ | Targeting | Interactions | Hides an ad | Paper: hides prevented | Paper: eCPI loss | "
      "`joint`: loss | Ratio | True rates: loss | Ratio "
      "|\n|---|---|---|---|---|---|---|---|---|---|\n";
  for (const HideWorldOptions& world : worlds) {
    Figures mean;
    for (uint64_t seed = 1; seed <= kSeeds; ++seed) {
      ADRANK_RETURN_IF_ERROR(
          AddSeed({.seed = seed, .clicks = 0, .impressions = 0, .auctions = 40'000, .hides = world},
                  folder, mean));
    }
    const std::string row = fmt::format("| {} | {} | {} | {} ", world.unexplained, world.targeting,
                                        world.interaction, world.hides_per_ad);
    errors += fmt::format("{}| {:.3f} | {:.3f} | {:.3f} | {:.3f} | {:.2f} |\n", row, mean.errors[0],
                          mean.errors[1], mean.errors[2], mean.errors[3],
                          mean.errors[kJoint] / mean.errors[kTwoStage]);
    replays += fmt::format("{}| {:.1f}% | {:.2f}% | {:.2f}% | {:.2f} | {:.2f}% | {:.2f} |\n", row,
                           100 * mean.paper_cut, 100 * mean.paper_loss, 100 * mean.joint_loss,
                           mean.joint_loss / mean.paper_loss, 100 * mean.true_loss,
                           mean.true_loss / mean.paper_loss);
  }
  fs::remove_all(folder);
  fmt::print("{}\n{}", errors, replays);
  return absl::OkStatus();
}

}  // namespace
}  // namespace adrank

int main(int argc, char** argv) {
  return adrank::RunProgram("hide-accuracy", "Compares the hide estimators on simulated logs.",
                            argc, argv, [](adrank::Command command) { command.Run(adrank::Run); });
}
