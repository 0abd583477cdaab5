#include "cli/report/log_text.h"

#include <fmt/core.h>

#include <map>

#include "core/base/text.h"

namespace adrank {

std::string LogSummaryText(const v1::LogSummary& log) {
  std::string text = fmt::format("The {}: {} {}", log.kind(), WithCommas(log.rows()),
                                 log.rows() == 1 ? "row" : "rows");
  if (log.files() > 1) text += fmt::format(" in {} files", WithCommas(log.files()));
  text += log.used_rows() == log.rows() ? ", all used"
                                        : fmt::format(", {} used", WithCommas(log.used_rows()));
  for (const auto& [count, fate] : {std::pair(log.empty_rows(), "empty"),
                                    {log.repeated_headers(), "repeating the header"},
                                    {log.total_rows(), "of totals and left out"},
                                    {log.merged_rows(), "merged into another of the same click"},
                                    {log.rows_outside_window(), "outside --since and --until"},
                                    {log.bad_rows(), "bad and left out"}}) {
    if (count > 0) text += fmt::format(", {} {}", WithCommas(count), fate);
  }
  text += ".";
  for (const std::string& error : log.errors()) text += "\n  " + error;
  // A Protobuf map has no order.
  for (const auto& [theirs, ours] : std::map<std::string, std::string>(
           log.similar_columns().begin(), log.similar_columns().end())) {
    text += fmt::format("\n  It has no column {0}. If {1} is that, give --column {0}={2}", ours,
                        Quoted(theirs), Printable(theirs));
  }
  return text;
}

std::string LogWarningText(const v1::Warning& warning) {
  const std::string share =
      fmt::format("{} of {}", WithCommas(static_cast<int64_t>(warning.value())),
                  WithCommas(static_cast<int64_t>(warning.reference())));
  switch (warning.code()) {
    case v1::Warning::BAD_ROWS_LEFT_OUT:
      return fmt::format("In the {}, {} rows are bad, and the result is without them.",
                         warning.subject(), share);
    case v1::Warning::NEGATIVE_DWELL:
      return fmt::format(
          "In the {}, {} rows have a negative dwell and count as unmeasured. If that is more than "
          "a few, check the clocks that dwell is measured by.",
          warning.subject(), share);
    case v1::Warning::SIMILAR_COLUMN_NOT_READ:
      return fmt::format(
          "The column {} was not read, but is named like one that is missing. Read it with "
          "--column OURS={}, or say that there is none with --column OURS=",
          Quoted(warning.subject()), Printable(warning.subject()));
    default:
      return fmt::format(
          "The user_id {} has {} hides, and only its first hide of each ad was counted. If it "
          "stands for many users, give it to --anonymous-user.",
          Quoted(warning.subject()), share);
  }
}

}  // namespace adrank
