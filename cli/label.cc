#include "models/label/label.h"

#include "cli/log_flags.h"
#include "cli/output.h"
#include "cli/report/text_table.h"
#include "cli/subcommands.h"
#include "core/model/model_file.h"
#include "models/label/evaluate.h"

namespace adrank {
namespace {

struct LabelFlags {
  LabelInput input;
  LogFlags logs;
  std::string model;
  std::string out = "-";
  LabelMode mode = LabelMode::kFlag;
  bool evaluate = false;
};

absl::Status PrintEvaluation(const AppTable& apps, const LabelInput& input) {
  ADRANK_ASSIGN_OR_RETURN(const LabelEvaluation evaluation, EvaluateLabels(apps, input));
  TextTable table = {{"labels", "log-loss, all clicks", "log-loss, intended",
                      "predicted / observed", "ranking of ads"}};
  for (const LabelScore& score : evaluation.scores) {
    table.rows.push_back(
        {score.labels, fmt::format("{:.6f}", score.log_loss),
         fmt::format("{:.6f}", score.intended_log_loss), fmt::format("{:.3f}", score.calibration),
         std::isnan(score.ad_ranking) ? "-" : fmt::format("{:.3f}", score.ad_ranking)});
  }
  Print(
      fmt::format("{}\n\n{}\nOn a held-out fifth of the rows. The ranking is Spearman's "
                  "correlation with the ads' intended clicks.\n",
                  DescribeRows("log", evaluation.rows), table.ToText()));
  return absl::OkStatus();
}

absl::Status RunLabel(LabelFlags& flags) {
  ADRANK_ASSIGN_OR_RETURN(flags.input.logs, flags.logs.Options());
  ADRANK_RETURN_IF_ERROR(CheckOutputs({flags.out}, {flags.input.paths, {flags.model}}));
  ADRANK_ASSIGN_OR_RETURN(const v1::Model model, ReadModel(flags.model));
  if (!HasClickHalf(model))
    return Invalid("{} has no thresholds; fit it with --clicks", flags.model);
  const AppTable apps(model, TokenCodec());
  if (flags.evaluate) return PrintEvaluation(apps, flags.input);
  if (flags.out == "-") flags.input.logs.progress = nullptr;
  ADRANK_ASSIGN_OR_RETURN(AtomicFile output, AtomicFile::Create(flags.out));
  ADRANK_ASSIGN_OR_RETURN(const LabelSummary summary, Label(apps, flags.input, flags.mode, output));
  ADRANK_RETURN_IF_ERROR(output.Commit());
  Print(fmt::format("{} Clicks: {} valid, {} unmeasured, {} accidental{}.\n",
                    DescribeRows("log", summary.rows), WithCommas(summary.verdicts[v1::VALID]),
                    WithCommas(summary.verdicts[v1::UNMEASURED]),
                    WithCommas(summary.verdicts[v1::ACCIDENTAL]),
                    flags.mode == LabelMode::kDrop ? " and dropped" : ""),
        true);
  return absl::OkStatus();
}

}  // namespace

void AddLabel(Command program) {
  Command command =
      program.Subcommand("label", "Flag, drop or soften the accidental clicks in training data");
  const auto flags = std::make_shared<LabelFlags>();
  command
      .Add("log", flags->input.paths,
           "Logs: app_id, dwell_ms or dwell_s, and clicked unless all rows are clicks")
      .Shown("FILE")
      .Required();
  command.Add("--model", flags->model, "The model whose thresholds apply").Shown("FILE").Required();
  command.Choice(
      "--mode", flags->mode,
      {{"flag", LabelMode::kFlag}, {"drop", LabelMode::kDrop}, {"soft", LabelMode::kSoft}},
      "Add verdicts, leave accidental clicks out, or add soft labels");
  command
      .Add("--context", flags->input.context,
           "Columns besides app_id that make accidents likelier, and say nothing of the ad")
      .Shown("LIST");
  command.Add("--out", flags->out, "The file to write").Shown("FILE");
  command
      .Flag("--evaluate", flags->evaluate,
            "Instead, compare click models trained on raw, dropped and soft labels")
      .Excludes("--mode")
      .Excludes("--out");
  flags->logs.AddTo(command);
  command.Run([flags] { return RunLabel(*flags); });
}

}  // namespace adrank
