#include "models/invoice/invoice.h"

#include "cli/log_flags.h"
#include "cli/output.h"
#include "cli/report/invoice_text.h"
#include "cli/result_format.h"
#include "cli/subcommands.h"
#include "core/model/model_file.h"
#include "models/logs/log_writer.h"

namespace adrank {
namespace {

struct InvoiceFlags {
  InvoiceOptions invoice;
  LogFlags logs;
  std::string model;
  std::string trial_model;
  std::string policy;
  std::string key_file;
  std::string totals;
  std::string breakdown;
  ResultFormat format;
};

absl::StatusOr<Snapshot> LoadSnapshot(const InvoiceFlags& flags) {
  ADRANK_ASSIGN_OR_RETURN(const TokenCodec codec, TokenCodec::FromKeyFile(flags.key_file));
  Snapshot snapshot = {std::make_shared<IndexedModel>(v1::Model(), codec)};
  for (const auto& [path, index] :
       {std::pair(&flags.model, &snapshot.model), {&flags.trial_model, &snapshot.trial_model}}) {
    if (path->empty()) continue;
    ADRANK_ASSIGN_OR_RETURN(v1::Model model, ReadModel(*path));
    model.clear_ads();
    *index = std::make_shared<IndexedModel>(model, codec);
  }
  if (flags.policy.empty()) return snapshot;
  ADRANK_ASSIGN_OR_RETURN(const std::string json, ReadFile(flags.policy));
  const absl::StatusOr<Policies> policies = Policies::FromJson(json);
  ADRANK_RETURN_IF_ERROR(At(flags.policy, policies.status()));
  if (policies->uses_trial_model() && flags.trial_model.empty())
    return Invalid("{} uses TRIAL_MODEL; give --trial-model", flags.policy);
  snapshot.policies = std::make_shared<Policies>(*policies);
  return snapshot;
}

absl::Status WriteTable(const std::string& path, std::string (*render)(const v1::InvoiceResult&),
                        const v1::InvoiceResult& result) {
  if (path.empty()) return absl::OkStatus();
  ADRANK_ASSIGN_OR_RETURN(LogWriter file, LogWriter::Create(path));
  file.Write(render(result));
  return file.Commit();
}

absl::Status RunInvoice(InvoiceFlags& flags) {
  InvoiceOptions& options = flags.invoice;
  ADRANK_ASSIGN_OR_RETURN(options.logs, flags.logs.Options());
  const std::vector<std::string> outputs = {options.charges_path, flags.totals, flags.breakdown};
  ADRANK_RETURN_IF_ERROR(CheckOutputs(
      outputs, {options.paths, {flags.model, flags.trial_model, flags.policy, flags.key_file}}));
  ADRANK_RETURN_IF_ERROR(LogWriter::CheckCsvName(options.charges_path, /*or_parquet=*/true));
  for (const std::string& path : {flags.totals, flags.breakdown}) {
    ADRANK_RETURN_IF_ERROR(LogWriter::CheckCsvName(path, /*or_parquet=*/false));
  }
  ADRANK_ASSIGN_OR_RETURN(const Snapshot snapshot, LoadSnapshot(flags));
  options.tokens_only = flags.model.empty();
  ADRANK_ASSIGN_OR_RETURN(const v1::InvoiceResult result, MakeInvoice(snapshot, options));
  ADRANK_RETURN_IF_ERROR(WriteTable(flags.totals, TotalsCsv, result));
  ADRANK_RETURN_IF_ERROR(WriteTable(flags.breakdown, BreakdownCsv, result));
  flags.format.Print(
      result, [&] { return InvoiceText(result); }, std::ranges::count(outputs, "-") > 0);
  return absl::OkStatus();
}

}  // namespace

void AddInvoice(Command program) {
  Command command =
      program.Subcommand("invoice", "Bill a click log offline, exactly as the server would");
  const auto flags = std::make_shared<InvoiceFlags>();
  command
      .Add("--clicks", flags->invoice.paths,
           "Click logs: dwell_ms or dwell_s, and app_id and cpc_micros or a winner's billing_token")
      .Shown("FILE")
      .Required();
  command.Add("--model", flags->model, "The model for the clicks that have no billing_token")
      .Shown("FILE");
  command.Add("--policy", flags->policy, "The policy file for those clicks").Shown("FILE");
  command.Add("--trial-model", flags->trial_model, "The second model, if the policy uses one")
      .Shown("FILE");
  command.Add("--billing-key-file", flags->key_file, "The server's keys, if it signs tokens")
      .Shown("FILE");
  command.Add("--by", flags->invoice.group_by, "Columns to total by, each alone and all together")
      .Shown("COLUMN")
      .Commas();
  command
      .Add("--out", flags->invoice.charges_path,
           "A file of each click's charge to write, for programs: .csv, .csv.gz, .csv.zst or "
           ".parquet")
      .Shown("FILE");
  command
      .Flag("--keep-columns", flags->invoice.keep_columns, "Add the log's other columns to --out")
      .Needs("--out");
  command
      .Add("--totals", flags->totals,
           "A CSV file of the totals by each column alone to write, for spreadsheets")
      .Shown("FILE");
  command
      .Add("--breakdown", flags->breakdown,
           "A CSV file to write with a row for each combination of the values of --by")
      .Shown("FILE");
  command
      .Add("--explain", flags->invoice.explain_click_id,
           "Print the arithmetic of this click instead of the totals")
      .Shown("CLICK_ID");
  flags->format.AddTo(command);
  flags->logs.AddTo(command);
  command.Run([flags] { return RunInvoice(*flags); });
}

}  // namespace adrank
