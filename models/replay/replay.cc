#include "models/replay/replay.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/model/model_file.h"
#include "models/replay/estimates.h"

namespace adrank {
namespace {

class ReplayRun {
 public:
  explicit ReplayRun(const ReplayOptions& options) : options_(options), taus_(options.taus) {
    std::ranges::sort(taus_);
  }

  absl::StatusOr<Replay> Run() {
    if (!options_.model_path.empty() && options_.truth_path.empty() &&
        options_.holdout_paths.empty()) {
      return Invalid(
          "a model cannot be judged by its own rates, or by feedback that it was fitted on; give "
          "--holdout with later feedback, or leave out --model and give --feedback");
    }
    ADRANK_RETURN_IF_ERROR(ReadLogs());
    Progress("fitting the estimates", -1);
    ADRANK_RETURN_IF_ERROR(MakeJudge());
    ADRANK_RETURN_IF_ERROR(MakeEstimates());
    ADRANK_RETURN_IF_ERROR(options_.logs.columns.CheckAllFound());
    Sweep();
    if (options_.goal.max_loss || options_.goal.hide_cut) ADRANK_RETURN_IF_ERROR(TuneAndCheck());
    return std::move(replay_);
  }

 private:
  void Progress(std::string_view task, double share) const {
    if (options_.logs.progress) options_.logs.progress(task, share);
  }
  void Describe(const std::string& line) {
    replay_.description += (replay_.description.empty() ? "" : "\n") + line;
  }
  bool Wants(std::string_view name) const {
    return std::ranges::count(options_.estimates, name) > 0;
  }

  absl::Status ReadLogs() {
    std::span<const Feature> user_features;
    if (!options_.feedback.paths.empty()) {
      ADRANK_ASSIGN_OR_RETURN(feedback_, ReadFeedback(options_.feedback, options_.logs));
      Describe(DescribeRows("feedback log", feedback_->rows));
      user_features =
          std::span(feedback_->features).first(feedback_->table.FactorsOn(Side::kContext).size());
    }
    ADRANK_ASSIGN_OR_RETURN(
        log_, ReadAuctionLog(options_.auction_paths, options_.logs, user_features, options_.top));
    Describe(fmt::format("{} They make {} auctions.", DescribeRows("auction log", log_.rows),
                         WithCommas(std::ssize(log_.auctions))));
    if (feedback_ && log_.user_keys.empty() && Wants("biased"))
      Describe("The estimate \"biased\" is left out: the auction log lacks a user feature.");
    return absl::OkStatus();
  }

  absl::Status MakeJudge() {
    if (!options_.truth_path.empty()) {
      ADRANK_ASSIGN_OR_RETURN(judge_, JudgeFromTruth(options_.truth_path, options_.logs, log_));
      Describe("Hides are judged by the true rates, which are also the oracle.");
    } else if (!options_.holdout_paths.empty()) {
      for (const std::string& path : options_.holdout_paths) {
        for (const std::string& fitted : options_.feedback.paths) {
          if (std::error_code ignored; std::filesystem::equivalent(path, fitted, ignored))
            return Invalid("{} cannot be both --feedback and --holdout", path);
        }
      }
      ADRANK_ASSIGN_OR_RETURN(
          const Feedback holdout,
          ReadFeedback({options_.holdout_paths, {}, options_.feedback.user_features, ""},
                       options_.logs));
      ADRANK_ASSIGN_OR_RETURN(judge_, JudgeFromFeedback(holdout.table, holdout.ad_ids, log_));
      Describe(DescribeRows("held-out feedback log", holdout.rows) + " Hides are judged by it.");
    } else {
      auto [held_out, training] = SplitTrials(feedback_->table, 0.5, 1);
      ADRANK_ASSIGN_OR_RETURN(judge_, JudgeFromFeedback(held_out, feedback_->ad_ids, log_));
      if (training.rows.empty()) return Invalid("the feedback log is too short to split in two");
      feedback_->table = std::move(training);
      Describe(
          "Estimates are fitted on a random half of the feedback, and hides are judged by the "
          "other half.");
    }
    return absl::OkStatus();
  }

  absl::Status MakeEstimates() {
    if (!options_.model_path.empty() && Wants("model")) {
      ADRANK_ASSIGN_OR_RETURN(const v1::Model model, ReadModel(options_.model_path));
      if (!HasHideHalf(model))
        return Invalid("{} has no hide rates; fit it with --feedback", options_.model_path);
      estimates_.push_back(EstimateFromModel(HideRates(model), log_));
    }
    const bool true_oracle = !options_.truth_path.empty() && Wants("oracle");
    if (feedback_) {
      std::vector<std::string> wanted = options_.estimates;
      if (true_oracle) std::erase(wanted, "oracle");
      ADRANK_ASSIGN_OR_RETURN(std::vector<RateEstimate> fitted,
                              EstimatesFromFeedback(*feedback_, log_, wanted));
      std::ranges::move(fitted, std::back_inserter(estimates_));
    }
    if (true_oracle) estimates_.push_back({"oracle", judge_.rates});
    if (estimates_.empty()) return Invalid("none of --estimates can be made from these inputs");
    return absl::OkStatus();
  }

  void Sweep() {
    const Replayer replayer(log_, log_.auctions, judge_, options_.pricing);
    for (const RateEstimate& estimate : estimates_) {
      Progress("replaying", static_cast<double>(&estimate - estimates_.data()) /
                                static_cast<double>(estimates_.size()));
      const auto run = [&](v1::RankRule rule, double tau, int64_t price) {
        replay_.sweep.push_back(
            {estimate.name, {rule, tau, price}, replayer.Run(estimate, rule, tau, price)});
      };
      std::vector<int64_t> prices = options_.hide_prices_micros;
      for (const double share : {0.01, 0.03, 0.1, 0.3, 1.0}) {
        if (options_.hide_prices_micros.empty())
          prices.push_back(RoundedHidePrice(share * replayer.BreakEvenHidePrice(estimate)));
      }
      run(v1::QUALITY_DISCOUNTED, 0, 0);
      for (const double tau : taus_) run(v1::BOUNDED_LOSS, tau, 0);
      for (const double tau : taus_) {
        for (const int64_t price : prices) run(v1::HIDE_PRICED, tau, price);
      }
    }
  }

  absl::Status TuneAndCheck() {
    constexpr size_t kMinAuctions = 200;
    const std::span<const AuctionLog::Entry> auctions = log_.auctions;
    if (auctions.size() < kMinAuctions)
      return Invalid("finding a setting needs at least {} auctions", kMinAuctions);
    Progress("finding the setting", -1);
    const RateEstimate& estimate = estimates_.front();
    ADRANK_ASSIGN_OR_RETURN(
        const Tuned tuned,
        Tune(Replayer(log_, auctions.first(auctions.size() / 2), judge_, options_.pricing),
             estimate, taus_, options_.goal));
    const AuctionSettings settings = {v1::HIDE_PRICED, tuned.tau, tuned.hide_price_micros};
    const Replayer check(log_, auctions.subspan(auctions.size() / 2), judge_, options_.pricing);
    replay_.tuned = {
        {estimate.name, settings, tuned.result},
        {estimate.name, settings,
         check.Run(estimate, settings.rule, settings.tau, settings.hide_price_micros)}};
    return absl::OkStatus();
  }

  const ReplayOptions& options_;
  std::vector<double> taus_;
  std::optional<Feedback> feedback_;
  AuctionLog log_;
  Judge judge_;
  std::vector<RateEstimate> estimates_;
  Replay replay_;
};

}  // namespace

absl::StatusOr<Replay> RunReplay(const ReplayOptions& options) { return ReplayRun(options).Run(); }

}  // namespace adrank
