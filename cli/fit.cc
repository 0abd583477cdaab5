#include "models/fit/fit.h"

#include "cli/log_flags.h"
#include "cli/output.h"
#include "cli/subcommands.h"
#include "core/base/file.h"
#include "core/model/model_check.h"
#include "core/model/model_file.h"

namespace adrank {
namespace {

struct FitFlags {
  FitOptions fit;
  LogFlags logs;
  v1::DwellFamily family = v1::LOG_NORMAL;
  std::string out;
  std::string previous;
  std::string report;
  bool details = false;
  bool force = false;
};

absl::Status RunFit(FitFlags& flags) {
  FitOptions& options = flags.fit;
  const bool clicks = !options.click_paths.empty();
  const bool feedback = !options.feedback.paths.empty();
  if (!clicks && !feedback)
    return Invalid("there is nothing to fit; give --clicks, --feedback or both");
  if (!feedback && !(options.feedback.user_features + options.feedback.ad_features).empty()) {
    return Invalid("--user-features and --ad-features need --feedback");
  }
  if (!options.version.empty()) ADRANK_RETURN_IF_ERROR(CheckVersion(options.version));
  ADRANK_ASSIGN_OR_RETURN(options.logs, flags.logs.Options());
  if (!flags.previous.empty()) {
    ADRANK_ASSIGN_OR_RETURN(options.previous, ReadModel(flags.previous));
  }
  ADRANK_RETURN_IF_ERROR(
      CheckOutputs({flags.out, flags.report},
                   {options.click_paths, options.feedback.paths, options.feedback.ad_table_paths}));
  ADRANK_RETURN_IF_ERROR(CheckOutputs({flags.report}, {{flags.previous}}));
  if (!flags.force) {
    ADRANK_RETURN_IF_ERROR(CheckModelOverwrite(flags.out, clicks || HasClickHalf(options.previous),
                                               feedback || HasHideHalf(options.previous)));
  }
  options.clicks.choose_family = flags.family == v1::DWELL_FAMILY_UNSPECIFIED;
  if (!options.clicks.choose_family) options.clicks.thresholds.family = flags.family;
  options.analyze = flags.details || !flags.report.empty();

  ADRANK_ASSIGN_OR_RETURN(const FitResult result, Fit(options));
  if (!flags.report.empty())
    ADRANK_RETURN_IF_ERROR(
        WriteFile(flags.report, ToHtml("adrank model " + result.model.version(), result.sections)));
  ADRANK_RETURN_IF_ERROR(WriteFile(flags.out, result.file_bytes));
  Print(fmt::format("{}\nWrote {}{}.\n", ToText(result.sections, flags.details), flags.out,
                    flags.report.empty() ? "" : " and " + flags.report),
        flags.out == "-" || flags.report == "-");
  return absl::OkStatus();
}

void AddClickFlags(Command command, FitFlags& flags) {
  ClickFitOptions& clicks = flags.fit.clicks;
  ThresholdOptions& thresholds = clicks.thresholds;
  const std::vector<std::pair<std::string, Statistic>> statistics = {{"median", Statistic::kMedian},
                                                                     {"mean", Statistic::kMean}};
  command.Group("Thresholds");
  command.Choice("--family", flags.family,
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

}  // namespace

void AddFit(Command program) {
  Command command = program.Subcommand("fit", "Fit a model from click logs, feedback logs or both");
  const auto flags = std::make_shared<FitFlags>();
  FitOptions& options = flags->fit;
  command.Add("--clicks", options.click_paths, "Click logs: app_id, ad_id, and dwell_ms or dwell_s")
      .Shown("FILE");
  AddFeedbackFlags(command, options.feedback);
  command.Add("--out", flags->out, "The model file to write").Shown("FILE").Required();
  command
      .Add("--previous", flags->previous,
           "A model to keep the pivot of, and whatever the logs lack")
      .Shown("FILE");
  command
      .Add("--keep-absent-fits", options.keep_absent_fits,
           "For how many fits in a row to keep an ad that is in neither the feedback log nor the "
           "ad table")
      .Range(0, 1e6)
      .Needs("--previous");
  command.Add("--model-version", options.version,
              "The model's name (default: a hash of its content)");
  command.Add("--report", flags->report, "An HTML page of charts and tables to write")
      .Shown("FILE");
  command.Flag("--details", flags->details, "Print every table of the report, in full");
  command.Flag("--force", flags->force,
               "Replace --out even if it has a half that the new model lacks");
  AddClickFlags(command, *flags);
  command.Group("Hide rates");
  command.Choice("--hide-model", options.hides.model,
                 {{"joint", HideModel::kJoint},
                  {"two-stage", HideModel::kTwoStage},
                  {"uncorrected", HideModel::kUncorrected}},
                 "The estimator");
  command
      .Add("--user-terms", options.hides.user_terms,
           "Fix the user terms instead of selecting them: a+b+a:b")
      .Shown("TERMS");
  command
      .Add("--ad-terms", options.hides.ad_terms,
           "The same for ad terms, and their interactions with users")
      .Shown("TERMS");
  flags->logs.AddTo(command);
  command.Run([flags] { return RunFit(*flags); });
}

}  // namespace adrank
