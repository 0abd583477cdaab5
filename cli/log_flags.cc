#include "cli/log_flags.h"

#include <absl/strings/str_split.h>
#include <tbb/global_control.h>

#include "cli/output.h"
#include "core/base/text.h"

namespace adrank {

void LogFlags::AddTo(Command command) {
  command.Group("Reading logs");
  command
      .Add("--column", columns_,
           "Read one of our columns from one of yours: ad_id=creative, or ad_id=ad.id in nested "
           "data. With nothing after the =, the logs do not have it")
      .Shown("OURS=YOURS");
  command.Add("--set", constants_, "The value of a column in the files that lack it: app_id=news")
      .Shown("COLUMN=VALUE");
  command
      .Add("--header", headers_,
           "The columns of CSV files that have no header: app_id,ad_id,dwell_ms. Give one list for "
           "each kind of log")
      .Shown("LIST");
  const auto add_date = [&](const std::string& name, std::optional<std::chrono::sys_days>& day,
                            const std::string& help) {
    command
        .Custom(
            name,
            [&day](const std::string& text) {
              day = ParseIsoDate(text);
              return day ? absl::OkStatus()
                         : Invalid("{} is not a date as YYYY-MM-DD", Quoted(text));
            },
            help)
        .Shown("DATE");
  };
  add_date("--since", options_.since, "Use only rows from this day on");
  add_date("--until", options_.until, "Use only rows up to and including this day");
  command
      .Add("--max-bad-rows", options_.max_bad_rows,
           "Leave out up to so many bad rows of each log, and say so")
      .Range(0, 1e18);
  command.Choice<char>("--decimal-mark", options_.decimal_mark, {{".", '.'}, {",", ','}},
                       "Settles numbers such as 1,800");
  command.Choice<DateOrder>("--date-order", options_.date_order,
                            {{"dmy", DateOrder::kDayFirst}, {"mdy", DateOrder::kMonthFirst}},
                            "Settles dates such as 04/05/2022");
  command.Choice<Quotes>(
      "--quotes", options_.quotes,
      {{"doubled", Quotes::kDoubled}, {"backslash", Quotes::kBackslash}, {"none", Quotes::kNone}},
      "Settles how CSV writes a quote inside a quoted field, or that it quotes none");
  command.Choice<TotalRows>(
      "--total-rows", options_.total_rows,
      {{"refuse", TotalRows::kRefuse}, {"skip", TotalRows::kSkip}, {"keep", TotalRows::kKeep}},
      "What to do with a row that has a cell such as Total");
  command
      .Add("--anonymous-user", options_.anonymous_users,
           "A user_id that stands for many users, besides 0, all zeros and the like")
      .Shown("ID");
  command.Flag("--trust-dwell-unit", options_.trust_dwell_unit,
               "Accept dwell whose size suggests the other unit");
  command.Add("--threads", threads_, "How many to use (default: all cores). The result is the same")
      .Range(1, 4096);
}

absl::StatusOr<LogOptions> LogFlags::Options() {
  if (threads_ > 0)
    thread_limit_ = std::make_shared<tbb::global_control>(
        tbb::global_control::max_allowed_parallelism, threads_);
  if (options_.until && options_.since > options_.until) return Invalid("--since is after --until");
  ADRANK_ASSIGN_OR_RETURN(options_.columns, ColumnMap::Parse(columns_, constants_));
  options_.headers.clear();
  for (const std::string& list : headers_) options_.headers.push_back(absl::StrSplit(list, ','));
  options_.progress = ShowProgress;
  return options_;
}

void AddFeatureFlags(Command command, FeedbackInput& input) {
  command
      .Add("--user-features", input.user_features,
           "Columns of the user table, or of the log without one: age,state,ad_clicks:log25")
      .Shown("LIST");
  command
      .Add("--ad-features", input.ad_features,
           "Columns of the ad table, or of the log without one: format,spam:q10")
      .Shown("LIST");
  command
      .Add("--ad-groups", input.ad_groups,
           "Columns like those that group the ads, with any number of values: advertiser,campaign")
      .Shown("LIST");
}

void AddFeedbackFlags(Command command, FeedbackInput& input) {
  command
      .Add("--feedback", input.paths,
           "Feedback logs: ad_id, features, and hidden or impressions and hides")
      .Shown("FILE");
  command.Add("--ads", input.ad_table_paths, "The ad table: ad_id and features")
      .Shown("FILE")
      .Needs("--feedback");
  AddFeatureFlags(command, input);
  command.Add("--users", input.user_table_paths, "The user table: user_id and features")
      .Shown("FILE")
      .Needs("--feedback")
      .Needs("--user-features");
}

void AddHalfLifeFlag(Command command, std::optional<double>& days, const std::string& by_default) {
  const auto parse = [&days](const std::string& text) {
    // Logs are dated by the day, and ten years are as good as for ever.
    constexpr double kShortest = 0.5;
    constexpr double kLongest = 3650;
    days = ParseNumber(text);
    if (days >= kShortest && days <= kLongest) return absl::OkStatus();
    return Invalid("{} is not a number of days from {} to {}", Quoted(text), kShortest, kLongest);
  };
  command
      .Custom(
          "--half-life-days", parse,
          "The age at which a day's counts have half their weight (default: " + by_default + ")")
      .Shown("DAYS");
}

}  // namespace adrank
