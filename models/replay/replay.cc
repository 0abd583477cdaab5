#include "models/replay/replay.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/model/model_file.h"
#include "models/logs/log_summary.h"
#include "models/logs/warn.h"

namespace adrank {
namespace {

// A fit on nine tenths of the feedback is nearly as good as the one that will be served.
constexpr size_t kFolds = 10;
// With fewer, the intervals that a goal rests on cannot be trusted.
constexpr size_t kMinAuctionsForGoal = 200;
// The hide prices of the sweep, as shares of the break-even price.
constexpr std::array kPriceShares = {0.01, 0.03, 0.1, 0.3, 1.0};

bool HasName(std::span<const std::string> names, std::string_view name) {
  return std::ranges::count(names, NormalColumnName(name), NormalColumnName) > 0;
}

absl::Status CheckOverlap(const Feedback& feedback, const AuctionLog& log) {
  if (std::ranges::any_of(
          log.ads, [&](const AuctionLog::Ad& ad) { return feedback.FindAd(ad.id).has_value(); }))
    return absl::OkStatus();
  return Invalid("no ad of the auction log, such as {}, is in the feedback log",
                 Quoted(log.ads.front().id));
}

class ReplayRun {
 public:
  explicit ReplayRun(const ReplayOptions& options) : options_(options), taus_(options.taus) {
    std::ranges::sort(taus_);
  }

  absl::StatusOr<v1::ReplayResult> Run() {
    ADRANK_RETURN_IF_ERROR(ChooseEstimates());
    ADRANK_RETURN_IF_ERROR(ReadInputs());
    Progress("fitting the estimates", -1);
    ADRANK_RETURN_IF_ERROR(MakeJudge());
    ADRANK_RETURN_IF_ERROR(options_.logs.columns.CheckAllFound());
    const Replayer replayer(log_, judge_, options_.pricing);
    for (size_t i = 0; i < estimates_.size(); ++i) {
      Progress("replaying", static_cast<double>(i) / static_cast<double>(estimates_.size()));
      RateEstimate estimate = std::move(estimates_[i]);  // Its memory goes once it is done.
      ADRANK_RETURN_IF_ERROR(SetServedRates(estimate));
      if (i == 0 && options_.goal) {
        *result_.mutable_goal() = *options_.goal;
        ADRANK_ASSIGN_OR_RETURN(*result_.mutable_tuned(),
                                Tune(replayer, estimate, taus_, *options_.goal));
      }
      Sweep(replayer, estimate);
    }
    return std::move(result_);
  }

 private:
  void Progress(std::string_view task, double share) const {
    if (options_.logs.progress) options_.logs.progress(task, share);
  }
  Warnings& warnings() { return *result_.mutable_warnings(); }
  void Report(const RowCounts& rows) { *result_.add_logs() = SummarizeLog(rows, warnings()); }

  absl::Status ChooseEstimates() {
    const bool has_model = !options_.model_path.empty();
    const bool has_truth = !options_.truth_path.empty();
    if (has_model && !has_truth && options_.holdout_paths.empty()) {
      return Invalid(
          "a model cannot be judged by its own rates, or by feedback that it was fitted on; give "
          "--holdout with later feedback, or leave out --model and give --feedback");
    }
    for (const std::string& name : options_.estimates) {
      const bool possible = name == kModelEstimate  ? has_model
                            : name == kTrueEstimate ? has_truth
                                                    : !options_.feedback.paths.empty();
      if (possible) estimates_.push_back({name});
    }
    if (estimates_.empty()) return Invalid("none of --estimates can be made from these inputs");
    return absl::OkStatus();
  }

  absl::Status ReadInputs() {
    if (!options_.model_path.empty()) {
      ADRANK_ASSIGN_OR_RETURN(model_, ReadModel(options_.model_path));
      if (!HasHideHalf(model_))
        return Invalid("{} has no hide rates; fit it with --feedback", options_.model_path);
    }
    if (!options_.feedback.paths.empty()) {
      // As in `fit`, the paper's estimators weigh all days alike.
      const std::string& first = estimates_.front().name;
      const bool decays =
          first != NameOf(HideModel::kTwoStage) && first != NameOf(HideModel::kUncorrected);
      ADRANK_ASSIGN_OR_RETURN(feedback_,
                              ReadFeedback(options_.feedback, options_.logs,
                                           decays ? options_.half_life_days
                                                  : options_.half_life_days.value_or(kNoDecay)));
      for (const RowCounts& rows : feedback_->logs) Report(rows);
      fitted_.emplace(*feedback_);
    }
    ADRANK_ASSIGN_OR_RETURN(std::vector<std::string> user_features, UserFeatures());
    ADRANK_ASSIGN_OR_RETURN(log_, ReadAuctionLog(options_.auction_paths, options_.logs,
                                                 std::move(user_features), options_.top));
    Report(log_.rows);
    result_.set_auctions(std::ssize(log_.auctions));
    if (options_.goal && log_.auctions.size() < kMinAuctionsForGoal)
      return Invalid("finding a setting needs at least {} auctions", kMinAuctionsForGoal);
    WarnOfAuctions();
    return feedback_ ? CheckOverlap(*feedback_, log_) : absl::OkStatus();
  }

  // Those that are listed, and those of the model. The app has a column of its own.
  absl::StatusOr<std::vector<std::string>> UserFeatures() {
    ADRANK_ASSIGN_OR_RETURN(const std::vector<Feature> listed,
                            ParseFeatures(options_.feedback.user_features));
    std::vector<std::string> names = {"app_id"};
    for (const Feature& feature : listed) {
      if (!HasName(names, feature.name)) names.push_back(feature.name);
    }
    for (const auto& feature : model_.feature_model().context().features()) {
      if (HasName(names, feature.name())) continue;
      names.push_back(feature.name());
      if (!options_.holdout_paths.empty())
        Warn(warnings(), v1::Warning::JUDGE_LACKS_FEATURE, feature.name());
    }
    names.erase(names.begin());
    return names;
  }

  void WarnOfAuctions() {
    std::vector<bool> given(log_.user_features.size());
    for (const AuctionLog::Entry& auction : log_.auctions) {
      const std::vector<std::string_view> values = SplitLevels(auction.user);
      for (size_t i = 0; i < values.size(); ++i) given[i] = given[i] || !values[i].empty();
    }
    for (size_t i = 0; i < given.size(); ++i) {
      if (!given[i]) Warn(warnings(), v1::Warning::AUCTIONS_LACK_FEATURE, log_.user_features[i]);
    }
    if (log_.invalid_candidates > 0) {
      Warn(warnings(), v1::Warning::CANDIDATES_REJECTED, "",
           static_cast<double>(log_.invalid_candidates), static_cast<double>(log_.rows.used));
    }
  }

  absl::Status MakeJudge() {
    if (!options_.holdout_paths.empty()) return JudgeByHoldout();
    if (options_.truth_path.empty()) return CrossValidate();
    result_.set_judge(v1::ReplayResult::TRUE_RATES);
    v1::Model joint;
    if (options_.model_path.empty() && fitted_) {
      ADRANK_ASSIGN_OR_RETURN(const HideFit* fit, fitted_->FitOf(HideModel::kJoint));
      fit->AddTo(*feedback_, joint);
    }
    ADRANK_ASSIGN_OR_RETURN(judge_, Judge::FromTruth(options_.truth_path, options_.logs, log_,
                                                     options_.model_path.empty() ? joint : model_));
    return absl::OkStatus();
  }

  absl::Status JudgeByHoldout() {
    result_.set_judge(v1::ReplayResult::HELD_OUT_LOG);
    for (const std::string& path : options_.holdout_paths) {
      for (const std::string& fitted : options_.feedback.paths) {
        if (std::error_code ignored; std::filesystem::equivalent(path, fitted, ignored))
          return Invalid("{} cannot be both --feedback and --holdout", path);
      }
    }
    FeedbackInput input = options_.feedback;
    input.paths = options_.holdout_paths;
    // Without a table of ads, the held-out log need not have their features.
    if (input.ad_table_paths.empty()) input.ad_features = input.ad_groups = "";
    ADRANK_ASSIGN_OR_RETURN(Feedback holdout, ReadFeedback(input, options_.logs, kNoDecay));
    holdout.logs.front().kind = "held-out feedback log";
    Report(holdout.logs.front());
    ADRANK_RETURN_IF_ERROR(CheckOverlap(holdout, log_));
    if (TotalsOf(holdout.table).successes == 0)
      return Invalid("the held-out feedback has no hides to judge by");
    FittedEstimates fitted(holdout);
    return judge_.AddFeedback(fitted, TotalsBy(holdout.table, Side::kItem), log_, {});
  }

  // Each auction belongs to one fold. Its hides are judged by that fold of the feedback, and its
  // winner is rehearsed with estimates from the others.
  absl::Status CrossValidate() {
    result_.set_judge(v1::ReplayResult::CROSS_VALIDATION);
    if (TotalsOf(feedback_->table).successes == 0)
      return Invalid("the feedback has no hides to judge by");
    Folds folds(feedback_->table, kFolds);
    Feedback training = *feedback_;
    for (Fold fold = {0, kFolds}; fold.index < kFolds; ++fold.index) {
      Progress("cross-validating", static_cast<double>(fold.index) / kFolds);
      Folds::Split split = folds.Next();
      training.table = std::move(split.training);
      FittedEstimates fitted(training, &*fitted_);
      ADRANK_RETURN_IF_ERROR(
          judge_.AddFeedback(fitted, TotalsBy(split.held_out, Side::kItem), log_, fold));
      for (RateEstimate& estimate : estimates_)
        ADRANK_RETURN_IF_ERROR(fitted.Rate(estimate.name, log_, fold, estimate.rehearsed));
    }
    return absl::OkStatus();
  }

  absl::Status SetServedRates(RateEstimate& estimate) {
    if (estimate.name == kModelEstimate) {
      RateAsServed(HideRates(model_), log_, {}, estimate.served);
    } else if (estimate.name == kTrueEstimate) {
      estimate.served = judge_.rates;
    } else {
      return fitted_->Rate(estimate.name, log_, {}, estimate.served);
    }
    return absl::OkStatus();
  }

  void Sweep(const Replayer& replayer, const RateEstimate& estimate) {
    std::vector<int64_t> prices = options_.hide_prices_micros;
    if (prices.empty()) {
      const double break_even = replayer.BreakEvenHidePrice(estimate);
      for (const double share : kPriceShares)
        prices.push_back(RoundedHidePrice(share * break_even));
    }
    *result_.add_sweep() = replayer.Run(estimate, v1::QUALITY_DISCOUNTED, 0, 0);
    for (const double tau : taus_)
      *result_.add_sweep() = replayer.Run(estimate, v1::BOUNDED_LOSS, tau, 0);
    for (const double tau : taus_) {
      for (const int64_t price : prices)
        *result_.add_sweep() = replayer.Run(estimate, v1::HIDE_PRICED, tau, price);
    }
  }

  const ReplayOptions& options_;
  std::vector<double> taus_;
  v1::Model model_;
  std::optional<Feedback> feedback_;
  std::optional<FittedEstimates> fitted_;
  AuctionLog log_;
  Judge judge_;
  std::vector<RateEstimate> estimates_;
  v1::ReplayResult result_;
};

}  // namespace

std::vector<std::string> AllEstimates() {
  std::vector<std::string> names(1, std::string(kModelEstimate));
  for (const HideModel model : kHideModels) names.emplace_back(NameOf(model));
  for (const std::string_view name : {kPerAdEstimate, kBiasedEstimate, kRawEstimate, kTrueEstimate})
    names.emplace_back(name);
  return names;
}

absl::StatusOr<v1::ReplayResult> RunReplay(const ReplayOptions& options) {
  return ReplayRun(options).Run();
}

}  // namespace adrank
