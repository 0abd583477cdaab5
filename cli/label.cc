#include "models/label/label.h"

#include "cli/log_flags.h"
#include "cli/output.h"
#include "cli/report/label_text.h"
#include "cli/result_format.h"
#include "cli/subcommands.h"
#include "core/model/model_file.h"
#include "models/label/evaluate.h"

namespace adrank {
namespace {

struct LabelFlags {
  LabelInput input;
  LogFlags logs;
  ResultFormat format;
  std::string model;
  std::string out = "-";
  LabelMode mode = LabelMode::kFlag;
  bool evaluate = false;
};

absl::Status RunLabel(LabelFlags& flags) {
  ADRANK_ASSIGN_OR_RETURN(flags.input.logs, flags.logs.Options());
  ADRANK_RETURN_IF_ERROR(CheckOutputs({flags.out}, {flags.input.paths, {flags.model}}));
  ADRANK_ASSIGN_OR_RETURN(const v1::Model model, ReadModel(flags.model));
  if (!HasClickHalf(model))
    return Invalid("{} has no thresholds; fit it with --clicks", flags.model);
  const AppTable apps(model, TokenCodec());
  if (flags.evaluate) {
    ADRANK_ASSIGN_OR_RETURN(const v1::LabelEvaluation evaluation,
                            EvaluateLabels(apps, flags.input));
    flags.format.Print(evaluation, [&] { return LabelEvaluationText(evaluation); });
    return absl::OkStatus();
  }
  if (flags.out == "-") flags.input.logs.progress = nullptr;
  ADRANK_ASSIGN_OR_RETURN(LogWriter output, LogWriter::Create(flags.out));
  ADRANK_ASSIGN_OR_RETURN(const v1::LabelResult result,
                          Label(apps, flags.input, flags.mode, output));
  ADRANK_RETURN_IF_ERROR(output.Commit());
  flags.format.Print(
      result, [&] { return LabelText(result); }, flags.out == "-" || !flags.format.json());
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
  flags->format.AddTo(command);
  flags->logs.AddTo(command);
  command.Run([flags] { return RunLabel(*flags); });
}

}  // namespace adrank
