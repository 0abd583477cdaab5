#include "models/logs/log_summary.h"

#include "models/logs/warn.h"

namespace adrank {

v1::LogSummary SummarizeLog(const RowCounts& counts,
                            google::protobuf::RepeatedPtrField<v1::Warning>& warnings) {
  v1::LogSummary summary;
  summary.set_kind(counts.kind);
  summary.set_files(counts.files);
  summary.set_rows(counts.rows);
  summary.set_used_rows(counts.used);
  summary.set_empty_rows(counts.empty);
  summary.set_repeated_headers(counts.repeated_headers);
  summary.set_total_rows(counts.totals);
  summary.set_merged_rows(counts.merged);
  summary.set_rows_outside_window(counts.outside_window);
  summary.set_bad_rows(counts.bad);
  summary.mutable_errors()->Assign(counts.errors.begin(), counts.errors.end());
  summary.set_negative_dwell_rows(counts.negative_dwells);

  for (const auto& [code, rows] : {std::pair(v1::Warning::BAD_ROWS_LEFT_OUT, counts.bad),
                                   {v1::Warning::NEGATIVE_DWELL, counts.negative_dwells}}) {
    if (rows > 0) Warn(warnings, code, counts.kind, rows, counts.rows);
  }
  for (const auto& [theirs, ours] : counts.similar_columns) {
    (*summary.mutable_similar_columns())[theirs] = ours;
    Warn(warnings, v1::Warning::SIMILAR_COLUMN_NOT_READ, theirs);
  }
  if (const std::optional<SharedUser>& user = counts.shared_user) {
    Warn(warnings, v1::Warning::SHARED_USER_ID, user->user_id, user->hides, user->all_hides);
  }
  return summary;
}

}  // namespace adrank
