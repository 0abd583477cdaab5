#include "models/abtest/abtest.h"

#include "cli/log_flags.h"
#include "cli/output.h"
#include "cli/report/text_table.h"
#include "cli/subcommands.h"
#include "core/base/text.h"

namespace adrank {
namespace {

absl::Status Run(AbTestOptions& options, LogFlags& logs) {
  ADRANK_ASSIGN_OR_RETURN(options.logs, logs.Options());
  ADRANK_ASSIGN_OR_RETURN(const AbTest test, RunAbTest(options));
  TextTable table = {{"bucket", "metric", "control", "bucket", "lift", "95% interval", "p"}, 2};
  for (const Comparison& row : test.comparisons) {
    const auto value = [&](double number) {
      return row.metric == "CPM" ? fmt::format("{:.4f}", number) : Percent(number, 4);
    };
    table.rows.push_back(
        {row.bucket, row.metric, value(row.control_value), value(row.value),
         SignedPercent(row.lift.value, 2),
         std::isfinite(row.lift.upper)
             ? SignedPercent(row.lift.lower, 2) + " to " + SignedPercent(row.lift.upper, 2)
             : "-",
         PValue(row.p)});
  }
  Print(fmt::format("{}\n\n{}\nAgainst the bucket {}. p is {}.\n",
                    DescribeRows("A/B log", test.rows), table.ToText(), Quoted(test.control),
                    options.one_tailed
                        ? "one-tailed, for more clicks and revenue and for fewer hides"
                        : "two-tailed"));
  return absl::OkStatus();
}

}  // namespace

void AddAbTest(Command program) {
  Command command = program.Subcommand("abtest", "Compare CTR, hide rate and CPM between buckets");
  const auto options = std::make_shared<AbTestOptions>();
  const auto logs = std::make_shared<LogFlags>();
  command
      .Add("log", options->paths,
           "Logs: bucket, impressions, and any of clicks, hides and revenue_micros")
      .Shown("FILE")
      .Required();
  command
      .Add("--control", options->control,
           "The bucket to compare with (default: control, baseline or a)")
      .Shown("BUCKET");
  command.Flag("--one-tailed", options->one_tailed,
               "Test only whether a bucket is better, as the paper does");
  logs->AddTo(command);
  command.Run([=] { return Run(*options, *logs); });
}

}  // namespace adrank
