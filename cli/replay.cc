#include "models/replay/replay.h"

#include "cli/log_flags.h"
#include "cli/output.h"
#include "cli/report/replay_sections.h"
#include "cli/result_format.h"
#include "cli/subcommands.h"
#include "core/base/file.h"
#include "core/base/json.h"
#include "core/model/limits.h"
#include "core/model/policy.h"

namespace adrank {
namespace {

struct ReplayFlags {
  ReplayOptions replay;
  LogFlags logs;
  ResultFormat format;
  std::optional<double> max_loss;
  std::optional<double> hide_cut;
  Goal::Loss loss = Goal::LOSS_UNSPECIFIED;
  std::string policy_out;
  std::string report;
  std::string csv;
  bool details = false;
};

// Changes only the default's rank settings in a policy file that is already there.
absl::Status WritePolicy(const std::string& path, const Setting& setting, v1::Pricing pricing) {
  v1::PolicyFile file;
  if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) {
    ADRANK_ASSIGN_OR_RETURN(const std::string old, ReadFile(path));
    if (!old.empty()) ADRANK_RETURN_IF_ERROR(At("not overwriting " + path, ParseJson(old, file)));
  }
  file.clear_version();
  v1::Policy& policy = *file.mutable_default_();
  if (policy.has_pricing() && policy.pricing() != pricing)
    return Invalid("{} has another pricing than the replay had; give --pricing", path);
  policy.set_pricing(pricing);
  policy.set_rule(setting.rule());
  policy.set_tau(setting.tau());
  policy.set_hide_price_micros(setting.hide_price_micros());
  const std::string json = ToJson(file);
  ADRANK_RETURN_IF_ERROR(At("the setting does not fit " + path, Policies::FromJson(json).status()));
  return WriteFile(path, json);
}

absl::Status Run(ReplayFlags& flags) {
  ReplayOptions& options = flags.replay;
  if (flags.max_loss || flags.hide_cut) {
    Goal& goal = options.goal.emplace();
    flags.max_loss ? goal.set_max_loss(*flags.max_loss) : goal.set_hide_cut(*flags.hide_cut);
    goal.set_loss(flags.loss);
  }
  if (options.model_path.empty() && options.feedback.paths.empty())
    return Invalid("hide rates must come from somewhere; give --feedback, --model or both");
  if (!flags.policy_out.empty() && !options.goal)
    return Invalid("--out needs a goal: --max-loss or --hide-cut");
  ADRANK_ASSIGN_OR_RETURN(options.logs, flags.logs.Options());
  ADRANK_RETURN_IF_ERROR(CheckOutputs({flags.policy_out, flags.report, flags.csv},
                                      {options.auction_paths,
                                       options.feedback.paths,
                                       options.feedback.ad_table_paths,
                                       options.feedback.user_table_paths,
                                       options.holdout_paths,
                                       {options.model_path, options.truth_path}}));
  ADRANK_ASSIGN_OR_RETURN(const v1::ReplayResult replay, RunReplay(options));
  const std::vector<Section> sections = ReplaySections(replay);
  if (!flags.report.empty())
    ADRANK_RETURN_IF_ERROR(WriteFile(flags.report, ToHtml("adrank replay", sections)));
  if (!flags.csv.empty()) ADRANK_RETURN_IF_ERROR(WriteFile(flags.csv, SweepTable(replay).ToCsv()));
  const bool aside = flags.policy_out == "-" || flags.report == "-" || flags.csv == "-";
  flags.format.Print(replay, [&] { return ToText(sections, flags.details); }, aside);
  if (flags.policy_out.empty()) return absl::OkStatus();
  ADRANK_RETURN_IF_ERROR(WritePolicy(flags.policy_out, replay.tuned(), options.pricing));
  if (!flags.format.json()) Print(fmt::format("\nWrote {}.\n", flags.policy_out), aside);
  return absl::OkStatus();
}

}  // namespace

void AddReplay(Command program) {
  Command command = program.Subcommand(
      "replay", "Show from logged auctions what fewer hides would cost, and find the setting");
  const auto flags = std::make_shared<ReplayFlags>();
  ReplayOptions& options = flags->replay;
  command
      .Add("--auctions", options.auction_paths,
           "Auction logs: auction_id, ad_id, bid_micros, p_click")
      .Shown("FILE")
      .Required();
  AddFeedbackFlags(command, options.feedback);
  command.Add("--model", options.model_path, "A model whose rates to replay").Shown("FILE");
  command
      .Add("--holdout", options.holdout_paths,
           "Feedback that no estimate has seen, to judge hides by (default: cross-validation on "
           "--feedback)")
      .Shown("FILE");
  command
      .Add("--truth", options.truth_path,
           "True rates to judge by instead: ad_id, hide_rate, and optionally auction_id")
      .Shown("FILE")
      .Excludes("--holdout");
  command.Add("--report", flags->report, "An HTML page of charts and tables to write")
      .Shown("FILE");
  command.Add("--csv", flags->csv, "A CSV file of the whole sweep to write").Shown("FILE");
  command.Flag("--details", flags->details, "Print the whole sweep");
  flags->format.AddTo(command);
  AddHalfLifeFlag(command, options.half_life_days, "as in fit");

  command.Group("The sweep");
  command
      .Add("--estimates", options.estimates,
           "Those to compare, of the ones that the inputs allow. A goal is met with the first")
      .Commas()
      .Among(options.estimates);
  command.Shares("--tau", options.taus, "The band widths to try");
  command
      .Add("--hide-price-micros", options.hide_prices_micros,
           "The hide prices to try (default: a range that suits the log)")
      .Commas()
      .Range(0, kMaxHidePriceMicros);
  command.Add("--top", options.top, "Keep only so many candidates of each auction, by eCPI")
      .Range(1, kMaxCandidates);
  command.Choice("--pricing", options.pricing,
                 {{"critical", v1::CRITICAL_PRICE}, {"first", v1::FIRST_PRICE}},
                 "What winners pay");

  command.Group("Finding a setting");
  command.Share("--max-loss", flags->max_loss, "Prevent the most hides for at most this loss: 1%");
  command.Share("--hide-cut", flags->hide_cut, "Prevent this share of hides at the least loss: 20%")
      .Excludes("--max-loss");
  command.Choice(
      "--loss", flags->loss,
      {{"worse", Goal::LOSS_UNSPECIFIED}, {"ecpi", Goal::ECPI_LOSS}, {"paid", Goal::PAID_LOSS}},
      "Which loss counts: eCPI, paid revenue, or the worse of the two");
  command.Add("--out", flags->policy_out, "The policy file to write, or to update").Shown("FILE");
  flags->logs.AddTo(command);
  command.Run([flags] { return Run(*flags); });
}

}  // namespace adrank
