#include "models/logs/sql.h"

#include <fmt/format.h>

#include "cli/log_flags.h"
#include "cli/output.h"
#include "cli/subcommands.h"
#include "core/base/text.h"
#include "models/dwell/click_log.h"

namespace adrank {
namespace {

struct SqlFlags {
  SqlEngine engine = SqlEngine::kDuckDb;
  std::string table;
  std::vector<std::string> with;
  std::vector<std::string> columns;
  FeedbackInput feedback;
};

// The table is taken to have the required columns, and those that are named or mapped.
absl::Status PrintQuery(const SqlFlags& flags, const Schema& schema,
                        const std::string& usual_choice) {
  ADRANK_ASSIGN_OR_RETURN(const ColumnMap map, ColumnMap::Parse(flags.columns));
  for (const std::string& name : flags.with) {
    if (std::ranges::count(schema.columns, name) == 0)
      return Invalid("--with {} is not one of {}", Quoted(name), fmt::join(schema.columns, ", "));
  }
  std::vector<std::string> names(schema.columns.size());
  for (size_t i = 0; i < names.size(); ++i) {
    if (const std::string* theirs = map.Find(schema.columns[i])) {
      names[i] = *theirs;
      map.NoteFound(schema.columns[i]);
    } else if (std::ranges::count(flags.with, schema.columns[i]) > 0) {
      names[i] = schema.columns[i];
    }
  }
  ADRANK_RETURN_IF_ERROR(map.CheckAllFound());
  for (const std::vector<int>& choices : schema.required) {
    const auto given = std::ranges::count_if(choices, [&](int i) { return !names[i].empty(); });
    if (given > 1)
      return Invalid("give {} or {}, not both", schema.columns[choices[0]],
                     schema.columns[choices[1]]);
    if (given > 0) continue;
    for (const int i : choices) {
      if (choices.size() == 1 || schema.columns[i] == usual_choice) names[i] = schema.columns[i];
    }
  }
  GroupQuery query(flags.engine, SqlTableName(flags.table, flags.engine), schema, names);
  ADRANK_RETURN_IF_ERROR(schema.reduce(query));
  Print(query.ToString() + "\n");
  return absl::OkStatus();
}

void AddFlags(Command command, SqlFlags& flags, const std::string& optional) {
  command.Choice("--engine", flags.engine,
                 {{"duckdb", SqlEngine::kDuckDb}, {"spark", SqlEngine::kSpark}}, "The dialect");
  command.Add("--table", flags.table, "The raw table or view").Shown("NAME");
  command.Add("--with", flags.with, "Which of these the table has: " + optional)
      .Shown("LIST")
      .Commas();
  command
      .Add("--column", flags.columns, "Read one of our columns from one of yours: ad_id=creative")
      .Shown("OURS=YOURS");
}

}  // namespace

void AddSql(Command program) {
  Command sql = program.Subcommand(
      "sql", "Print the query that reduces a raw table to the counts that fit reads");

  const auto clicks = std::make_shared<SqlFlags>();
  clicks->table = "clicks";
  Command for_clicks = sql.Subcommand("clicks", "For a click log");
  AddFlags(for_clicks, *clicks, "dwell_s, click_id, clicks, segment, date, converted, cpc_micros");
  for_clicks.Run([=] { return PrintQuery(*clicks, ClickSchema(), "dwell_ms"); });

  const auto feedback = std::make_shared<SqlFlags>();
  feedback->table = "feedback";
  Command for_feedback = sql.Subcommand(
      "feedback", "For a feedback log. Leave out --ad-features if they are in an ad table");
  AddFlags(for_feedback, *feedback, "impressions and hides, app_id, user_id, date");
  AddFeatureFlags(for_feedback, feedback->feedback);
  for_feedback.Run([=] {
    ADRANK_ASSIGN_OR_RETURN(const Schema schema, FeedbackSchema(feedback->feedback));
    return PrintQuery(*feedback, schema, "hidden");
  });
}

}  // namespace adrank
