#include <fmt/format.h>

#include <memory>

#include "cli/output.h"
#include "cli/report/model_sections.h"
#include "cli/subcommands.h"
#include "core/base/file.h"
#include "core/base/json.h"
#include "core/model/model_file.h"
#include "models/rollout/model_diff.h"
#include "models/rollout/publish.h"

namespace adrank {
namespace {

struct ModelFlags {
  std::string input;
  std::string other;
  std::string archive;
  int keep = PublishTarget().keep;
  bool json = false;
  bool details = false;
  bool force = false;
  bool rollback = false;
};

absl::Status Show(const ModelFlags& flags) {
  ADRANK_ASSIGN_OR_RETURN(const v1::Model model, ReadModel(flags.input));
  Print(flags.json ? ToJson(model) : ToText(DescribeModel(model), true));
  return absl::OkStatus();
}

absl::Status Pack(const ModelFlags& flags) {
  ADRANK_RETURN_IF_ERROR(CheckOutputs({flags.other}, {{flags.input}}));
  ADRANK_ASSIGN_OR_RETURN(const std::string json,
                          ReadFile(flags.input == "-" ? "/dev/stdin" : flags.input));
  v1::Model model;
  ADRANK_RETURN_IF_ERROR(At(flags.input, ParseJson(json, model)));
  const absl::StatusOr<std::string> bytes = EncodeModel(model);
  ADRANK_RETURN_IF_ERROR(At(flags.input, bytes.status()));
  if (!flags.force)
    ADRANK_RETURN_IF_ERROR(
        CheckModelOverwrite(flags.other, HasClickHalf(model), HasHideHalf(model)));
  ADRANK_RETURN_IF_ERROR(WriteFile(flags.other, *bytes));
  Print(fmt::format("Wrote model {} to {}. Apps: {}. Ads: {}.\n", model.version(), flags.other,
                    WithCommas(model.apps_size()), WithCommas(model.ads_size())),
        flags.other == "-");
  return absl::OkStatus();
}

absl::Status Diff(const ModelFlags& flags) {
  ADRANK_ASSIGN_OR_RETURN(const v1::Model old_model, ReadModel(flags.input));
  ADRANK_ASSIGN_OR_RETURN(const v1::Model new_model, ReadModel(flags.other));
  const ModelDiff diff = DiffModels(old_model, new_model);
  Print(ToText(diff.sections, flags.details));
  if (!diff.alarms.empty())
    Print(fmt::format("\n`adrank model publish` would refuse this: {}.\n",
                      fmt::join(diff.alarms, "; ")));
  return absl::OkStatus();
}

absl::Status RunPublish(const ModelFlags& flags) {
  if (flags.input.empty() != flags.rollback)
    return Invalid("give a model to publish, or --rollback, and not both");
  const PublishTarget target = {
      flags.other, flags.archive.empty() ? flags.other + ".archive" : flags.archive, flags.keep};
  ADRANK_ASSIGN_OR_RETURN(const std::string text, flags.rollback
                                                      ? Unpublish(target)
                                                      : Publish(flags.input, target, flags.force));
  Print(text);
  return absl::OkStatus();
}

}  // namespace

void AddModel(Command program) {
  Command model = program.Subcommand("model", "Show, pack, compare and publish model files");
  const auto flags = std::make_shared<ModelFlags>();

  Command show = model.Subcommand("show", "Print what a model holds");
  show.Add("model", flags->input, "A model file").Required();
  show.Flag("--json", flags->json, "Print all of it, in the form that pack reads");
  show.Run([flags] { return Show(*flags); });

  Command pack = model.Subcommand("pack", "Make a model file from its JSON form");
  pack.Add("json", flags->input, "A JSON file, or - for standard input").Required();
  pack.Add("--out", flags->other, "The model file to write").Shown("FILE").Required();
  pack.Flag("--force", flags->force,
            "Replace --out even if it has a half that the new model lacks");
  pack.Run([flags] { return Pack(*flags); });

  Command diff = model.Subcommand("diff", "Show what a new model changes");
  diff.Add("old", flags->input, "The model in use").Required();
  diff.Add("new", flags->other, "Its successor").Required();
  diff.Flag("--details", flags->details, "List every app that changes");
  diff.Run([flags] { return Diff(*flags); });

  Command publish = model.Subcommand(
      "publish", "Check a model against the live one, archive that, and swap the new one in");
  publish.Add("model", flags->input, "The new model");
  publish.Add("--to", flags->other, "The file that the servers watch").Shown("FILE").Required();
  publish.Add("--archive", flags->archive, "The folder of earlier models (default: FILE.archive)")
      .Shown("FOLDER");
  publish.Add("--keep", flags->keep, "How many of those to keep").Range(1, 1e6);
  publish.Flag("--force", flags->force, "Publish even a model that differs wildly");
  publish.Flag("--rollback", flags->rollback, "Put back the model that was live before");
  publish.Run([flags] { return RunPublish(*flags); });
}

}  // namespace adrank
