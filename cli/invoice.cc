#include "models/invoice/invoice.h"

#include "cli/log_flags.h"
#include "cli/output.h"
#include "cli/subcommands.h"
#include "core/model/model_file.h"

namespace adrank {
namespace {

struct InvoiceFlags {
  InvoiceOptions invoice;
  LogFlags logs;
  std::string model;
  std::string trial_model;
  std::string policy;
  std::string key_file;
  std::string charges;
  std::string totals;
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

absl::Status RunInvoice(InvoiceFlags& flags) {
  InvoiceOptions& options = flags.invoice;
  ADRANK_ASSIGN_OR_RETURN(options.logs, flags.logs.Options());
  ADRANK_RETURN_IF_ERROR(CheckOutputs(
      {flags.charges, flags.totals},
      {options.paths, {flags.model, flags.trial_model, flags.policy, flags.key_file}}));
  ADRANK_ASSIGN_OR_RETURN(const Snapshot snapshot, LoadSnapshot(flags));
  options.tokens_only = flags.model.empty();
  std::optional<AtomicFile> charges;
  if (!flags.charges.empty()) {
    ADRANK_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(flags.charges));
    charges.emplace(std::move(file));
  }
  ADRANK_ASSIGN_OR_RETURN(const Invoice invoice,
                          MakeInvoice(snapshot, options, charges ? &*charges : nullptr));
  if (charges) ADRANK_RETURN_IF_ERROR(charges->Commit());
  if (!flags.totals.empty())
    ADRANK_RETURN_IF_ERROR(WriteFile(flags.totals, invoice.ToTable(true).ToCsv()));

  std::string text = invoice.explanation;
  if (text.empty()) {
    text = fmt::format(
        "{}\n\n{}\nMoney is in currency units. `charged` is by each click's own rule, and the next "
        "four by one rule for all.\n",
        DescribeRows("click log", invoice.rows), invoice.ToTable(false).ToText(40));
    if (invoice.all.unknown_app_clicks > 0) {
      text += fmt::format(
          "Clicks of apps that the model does not know, which have no discount factor: {}.\n",
          WithCommas(invoice.all.unknown_app_clicks));
    }
    if (invoice.all.LossAvoided() >= 0) {
      text += fmt::format(
          "Discounting accidental clicks avoids {} of the loss that waiving them would bring.\n",
          Percent(invoice.all.LossAvoided()));
    }
  }
  Print(text, flags.charges == "-" || flags.totals == "-");
  return absl::OkStatus();
}

}  // namespace

void AddInvoice(Command program) {
  Command command =
      program.Subcommand("invoice", "Bill a click log offline, exactly as the server would");
  const auto flags = std::make_shared<InvoiceFlags>();
  command
      .Add("--clicks", flags->invoice.paths,
           "Click logs: app_id, cpc_micros, and dwell_ms or dwell_s")
      .Shown("FILE")
      .Required();
  command.Add("--model", flags->model, "The model for the clicks that have no billing_token")
      .Shown("FILE");
  command.Add("--policy", flags->policy, "The policy file for those clicks").Shown("FILE");
  command.Add("--trial-model", flags->trial_model, "The second model, if the policy uses one")
      .Shown("FILE");
  command.Add("--billing-key-file", flags->key_file, "The server's keys, if it signs tokens")
      .Shown("FILE");
  command.Add("--by", flags->invoice.group_by, "Columns to total by, besides app_id")
      .Shown("COLUMN")
      .Commas();
  command.Add("--out", flags->charges, "A CSV file of each click's charge to write, for programs")
      .Shown("FILE");
  command.Add("--totals", flags->totals, "A CSV file of the totals to write, for spreadsheets")
      .Shown("FILE");
  command
      .Add("--explain", flags->invoice.explain_click_id,
           "Print the arithmetic of this click instead of the totals")
      .Shown("CLICK_ID");
  flags->logs.AddTo(command);
  command.Run([flags] { return RunInvoice(*flags); });
}

}  // namespace adrank
