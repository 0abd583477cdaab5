#include "models/fit/fit.h"

#include "cli/fit_click_flags.h"
#include "cli/fit_hide_flags.h"
#include "cli/log_flags.h"
#include "cli/output.h"
#include "cli/report/fit_sections.h"
#include "cli/result_format.h"
#include "cli/subcommands.h"
#include "core/base/file.h"
#include "core/base/text.h"
#include "core/model/model_check.h"
#include "core/model/model_file.h"

namespace adrank {
namespace {

struct FitFlags {
  FitOptions fit;
  ClickFitFlags clicks;
  LogFlags logs;
  ResultFormat format;
  std::string out;
  std::string previous;
  std::string report;
  bool details = false;
  bool force = false;
};

absl::Status RunFit(FitFlags& flags) {
  FitOptions& options = flags.fit;
  FitContext& context = options.context;
  const FeedbackInput& feedback = options.hides.feedback;
  const bool clicks = !options.clicks.paths.empty();
  const bool hides = !feedback.paths.empty();
  if (!clicks && !hides)
    return Invalid("there is nothing to fit; give --clicks, --feedback or both");
  ADRANK_ASSIGN_OR_RETURN(options.clicks.fit, flags.clicks.Options());
  ADRANK_RETURN_IF_ERROR(CheckHideFitFlags(options.hides));
  if (!options.version.empty()) ADRANK_RETURN_IF_ERROR(CheckVersion(options.version));
  ADRANK_ASSIGN_OR_RETURN(context.logs, flags.logs.Options());
  if (!flags.previous.empty()) {
    ADRANK_ASSIGN_OR_RETURN(context.previous, ReadModel(flags.previous, &context.history));
  }
  ADRANK_RETURN_IF_ERROR(CheckOutputs(
      {flags.out, flags.report},
      {options.clicks.paths, feedback.paths, feedback.ad_table_paths, feedback.user_table_paths}));
  ADRANK_RETURN_IF_ERROR(CheckOutputs({flags.report}, {{flags.previous}}));
  if (!flags.force) {
    ADRANK_RETURN_IF_ERROR(CheckModelOverwrite(flags.out, clicks || HasClickHalf(context.previous),
                                               hides || HasHideHalf(context.previous)));
  }
  context.analyze = flags.details || !flags.report.empty();

  ADRANK_ASSIGN_OR_RETURN(const FittedModel fitted, Fit(options));
  const std::vector<Section> sections = flags.format.json() && flags.report.empty()
                                            ? std::vector<Section>()
                                            : FitSections(fitted, context.analyze);
  if (!flags.report.empty()) {
    ADRANK_RETURN_IF_ERROR(
        WriteFile(flags.report, ToHtml("adrank model " + fitted.model.version(), sections)));
  }
  ADRANK_RETURN_IF_ERROR(WriteFile(flags.out, fitted.file_bytes));
  const auto text = [&] {
    return fmt::format("{}\nWrote {}{}.\n", ToText(sections, flags.details), flags.out,
                       flags.report.empty() ? "" : " and " + flags.report);
  };
  flags.format.Print(fitted.result, text, flags.out == "-" || flags.report == "-");
  return absl::OkStatus();
}

}  // namespace

void AddFit(Command program) {
  Command command = program.Subcommand("fit", "Fit a model from click logs, feedback logs or both");
  const auto flags = std::make_shared<FitFlags>();
  FitOptions& options = flags->fit;
  command
      .Add("--clicks", options.clicks.paths, "Click logs: app_id, ad_id, and dwell_ms or dwell_s")
      .Shown("FILE");
  AddFeedbackFlags(command, options.hides.feedback);
  command.Add("--out", flags->out, "The model file to write").Shown("FILE").Required();
  command
      .Add("--previous", flags->previous,
           "A model to carry on from: its counts, its pivot, and whatever the logs lack")
      .Shown("FILE");
  AddHalfLifeFlag(command, options.context.half_life_days,
                  "4 for clicks, and chosen on held-out days for hides");
  command.Add("--model-version", options.version,
              "The model's name (default: a hash of its content)");
  command.Add("--report", flags->report, "An HTML page of charts and tables to write")
      .Shown("FILE");
  command.Flag("--details", flags->details, "Print every table of the report, in full");
  command.Flag("--force", flags->force,
               "Replace --out even if it has a half that the new model lacks");
  flags->format.AddTo(command);
  flags->clicks.AddTo(command);
  AddHideFitFlags(command, options.hides);
  flags->logs.AddTo(command);
  command.Run([flags] { return RunFit(*flags); });
}

}  // namespace adrank
