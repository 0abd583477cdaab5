#include <memory>

#include "cli/output.h"
#include "cli/report/model_sections.h"
#include "cli/report/rollout_text.h"
#include "cli/result_format.h"
#include "cli/subcommands.h"
#include "core/base/file.h"
#include "core/base/json.h"
#include "core/model/model_file.h"
#include "models/rollout/model_diff.h"
#include "models/rollout/model_effect.h"
#include "models/rollout/publish.h"

namespace adrank {
namespace {

void AddShow(Command model) {
  struct Flags {
    std::string path;
    bool json = false;
  };
  const auto flags = std::make_shared<Flags>();
  Command command = model.Subcommand("show", "Print what a model holds");
  command.Add("model", flags->path, "A model file").Required();
  command.Flag("--json", flags->json, "Print all of it, in the form that pack reads");
  command.Run([flags] {
    ADRANK_ASSIGN_OR_RETURN(const v1::Model shown, ReadModel(flags->path));
    Print(flags->json ? ToJson(shown) : ToText(DescribeModel(shown), true));
    return absl::OkStatus();
  });
}

// The options of a command that makes a model file without fitting.
struct WriteFlags {
  void AddTo(Command command) {
    command.Add("--out", out, "The model file to write").Shown("FILE").Required();
    command.Flag("--force", force,
                 "Replace --out even if it has a half or a history that the new model lacks");
    format.AddTo(command);
  }

  std::string out;
  bool force = false;
  ResultFormat format;
};

bool IsEmpty(const ModelHistory& history) {
  return history.clicks.empty() && history.hides.empty();
}

absl::Status Write(v1::Model& model, const ModelHistory& history, const std::string& source,
                   const WriteFlags& flags) {
  const absl::StatusOr<std::string> bytes = EncodeModel(model, history);
  ADRANK_RETURN_IF_ERROR(At(source, bytes.status()));
  if (!flags.force) {
    ADRANK_RETURN_IF_ERROR(CheckModelOverwrite(flags.out, HasClickHalf(model), HasHideHalf(model)));
    ModelHistory old;
    if (IsEmpty(history) && std::filesystem::is_regular_file(flags.out) &&
        ReadModel(flags.out, &old).ok() && !IsEmpty(old)) {
      return Invalid(
          "{0} has a history that the next fit carries on from. Keep it with --history-from {0}, "
          "or give --force",
          flags.out);
    }
  }
  ADRANK_RETURN_IF_ERROR(WriteFile(flags.out, *bytes));
  v1::PackResult result;
  result.set_path(flags.out);
  *result.mutable_model() = ModelEffect(model).summary();
  flags.format.Print(result, [&] { return PackText(result); }, flags.out == "-");
  return absl::OkStatus();
}

void AddPack(Command model) {
  struct Flags : WriteFlags {
    std::string json;
    std::string history_from;
  };
  const auto flags = std::make_shared<Flags>();
  Command command = model.Subcommand("pack", "Make a model file from its JSON form");
  command.Add("source", flags->json, "A JSON file, or - for standard input").Required();
  command
      .Add("--history-from", flags->history_from,
           "A model whose history to keep for the next fit; the JSON form has none")
      .Shown("FILE");
  flags->AddTo(command);
  command.Run([flags] {
    ADRANK_RETURN_IF_ERROR(CheckOutputs({flags->out}, {{flags->json}}));
    ADRANK_ASSIGN_OR_RETURN(const std::string json,
                            ReadFile(flags->json == "-" ? "/dev/stdin" : flags->json));
    v1::Model packed;
    ADRANK_RETURN_IF_ERROR(At(flags->json, ParseJson(json, packed)));
    ModelHistory history;
    if (!flags->history_from.empty()) {
      ADRANK_RETURN_IF_ERROR(ReadModel(flags->history_from, &history).status());
    }
    return Write(packed, history, flags->json, *flags);
  });
}

void AddNeutral(Command model) {
  const auto flags = std::make_shared<WriteFlags>();
  Command command = model.Subcommand(
      "neutral", "Make a model for the days before any logs: no discounts, and the top eCPI wins");
  flags->AddTo(command);
  command.Run([flags] {
    ADRANK_RETURN_IF_ERROR(CheckOutputs({flags->out}, {}));
    v1::Model neutral;
    neutral.set_version("neutral");
    neutral.set_default_threshold_ms(0);
    neutral.set_default_hide_rate(0);
    return Write(neutral, {}, flags->out, *flags);
  });
}

void AddDiff(Command model) {
  struct Flags {
    std::string old_path;
    std::string new_path;
    bool details = false;
    ResultFormat format;
  };
  const auto flags = std::make_shared<Flags>();
  Command command = model.Subcommand("diff", "Show what a new model changes");
  command.Add("old", flags->old_path, "The model in use").Required();
  command.Add("new", flags->new_path, "Its successor").Required();
  command.Flag("--details", flags->details, "List every app that changes");
  flags->format.AddTo(command);
  command.Run([flags] {
    ADRANK_ASSIGN_OR_RETURN(const v1::Model old_model, ReadModel(flags->old_path));
    ADRANK_ASSIGN_OR_RETURN(const v1::Model new_model, ReadModel(flags->new_path));
    const v1::ModelDiff diff = DiffModels(old_model, new_model);
    flags->format.Print(diff, [&] { return DiffText(diff, flags->details); });
    return absl::OkStatus();
  });
}

void AddPublish(Command model) {
  struct Flags {
    std::string model;
    std::string live;
    std::string archive;
    int keep = PublishTarget().keep;
    bool force = false;
    bool rollback = false;
    std::string version;
    ResultFormat format;
  };
  const auto flags = std::make_shared<Flags>();
  Command command = model.Subcommand(
      "publish", "Check a model against the last published one, archive it, and swap it in");
  command.Add("model", flags->model, "The new model");
  command.Add("--to", flags->live, "The file that the servers watch").Shown("FILE").Required();
  command.Add("--archive", flags->archive, "The folder of published models (default: FILE.archive)")
      .Shown("FOLDER");
  command.Add("--keep", flags->keep, "How many earlier models to keep there").Range(1, 1e6);
  command.Flag("--force", flags->force, "Publish a model in spite of any warning");
  command.Flag("--rollback", flags->rollback, "Put back the model that was live before");
  command.Add("--model-version", flags->version, "Put back this model, and reject all later ones")
      .Needs("--rollback");
  flags->format.AddTo(command);
  command.Run([flags] {
    if (flags->model.empty() != flags->rollback) {
      return Invalid("give a model to publish, or --rollback, and not both");
    }
    const PublishTarget target = {flags->live, flags->archive, flags->keep};
    ADRANK_ASSIGN_OR_RETURN(const v1::PublishResult result,
                            flags->rollback ? RollBack(target, flags->version)
                                            : Publish(flags->model, target, flags->force));
    flags->format.Print(result, [&] { return PublishText(result); });
    if (result.outcome() != v1::PublishResult::REFUSED) return absl::OkStatus();
    return Invalid("not published:{}\nGive --force if that is meant",
                   ListOfReasons(result.warnings()));
  });
}

void AddVersions(Command model) {
  struct Flags {
    std::string live;
    ResultFormat format;
  };
  const auto flags = std::make_shared<Flags>();
  Command command = model.Subcommand("versions", "List the models that were published at a file");
  command.Add("model", flags->live, "The file that the servers watch").Required();
  flags->format.AddTo(command);
  command.Run([flags] {
    ADRANK_ASSIGN_OR_RETURN(const v1::ModelVersions versions, ListVersions(flags->live));
    flags->format.Print(versions, [&] { return VersionsText(versions); });
    return absl::OkStatus();
  });
}

}  // namespace

void AddModel(Command program) {
  const Command model = program.Subcommand("model", "Show, pack, compare and publish model files");
  for (const auto add : {AddShow, AddPack, AddNeutral, AddDiff, AddPublish, AddVersions})
    add(model);
}

}  // namespace adrank
