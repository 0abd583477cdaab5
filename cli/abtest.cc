#include "models/abtest/abtest.h"

#include <absl/strings/str_split.h>

#include "cli/log_flags.h"
#include "cli/report/abtest_sections.h"
#include "cli/result_format.h"
#include "cli/subcommands.h"
#include "core/base/text.h"
#include "core/base/written_number.h"

namespace adrank {
namespace {

struct AbTestFlags {
  AbTestOptions test;
  LogFlags logs;
  ResultFormat format;
};

absl::Status Run(AbTestFlags& flags) {
  ADRANK_ASSIGN_OR_RETURN(flags.test.logs, flags.logs.Options());
  ADRANK_ASSIGN_OR_RETURN(const v1::AbTestResult result, RunAbTest(flags.test));
  flags.format.Print(result, [&] { return ToText(AbTestSections(result), /*details=*/true); });
  return absl::OkStatus();
}

absl::Status ParseSplit(std::map<std::string, double>& split, const std::string& text) {
  for (const std::string& part : std::vector<std::string>(absl::StrSplit(text, ','))) {
    const size_t equals = part.rfind('=');
    const double share = equals == std::string::npos
                             ? 0
                             : ParseWrittenNumber(Trim(part.substr(equals + 1))).value_or(0);
    if (share <= 0)
      return Invalid("{} is not a bucket and its share, such as control=90%", Quoted(part));
    split[std::string(Trim(part.substr(0, equals)))] = share;
  }
  return absl::OkStatus();
}

}  // namespace

void AddAbTest(Command program) {
  Command command = program.Subcommand("abtest", "Compare CTR, hide rate and CPM between buckets");
  const auto flags = std::make_shared<AbTestFlags>();
  AbTestOptions& options = flags->test;
  command
      .Add("log", options.paths,
           "Logs: bucket, user_id, impressions, and any of clicks, hides and revenue_micros")
      .Shown("FILE")
      .Required();
  command
      .Add("--control", options.control,
           "The bucket to compare with (default: control, baseline or a)")
      .Shown("BUCKET");
  command
      .Custom(
          "--split", std::bind_front(ParseSplit, std::ref(options.split)),
          "The traffic that each bucket was meant to get: control=90%,test=10% (default: equal)")
      .Shown("SHARES");
  command.Choice("--unit", options.unit,
                 {{"auto", v1::AbTestResult::UNIT_UNSPECIFIED},
                  {"user", v1::AbTestResult::USER},
                  {"row", v1::AbTestResult::ROW},
                  {"impression", v1::AbTestResult::IMPRESSION}},
                 "What was randomised; auto takes the first of these that the log allows");
  command.Flag("--one-tailed", options.one_tailed,
               "Test only whether a bucket is better, as the paper does");
  flags->format.AddTo(command);
  flags->logs.AddTo(command);
  command.Run([flags] { return Run(*flags); });
}

}  // namespace adrank
