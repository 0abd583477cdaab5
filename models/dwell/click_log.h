// Reading a click log, and the SQL that makes one small enough to read.
#pragma once

#include <span>
#include <string>

#include "models/dwell/click_counts.h"
#include "models/logs/log_reader.h"

namespace adrank {

// Reading the result of its query gives the same model as reading the table.
Schema ClickSchema();

struct ClickLog {
  ClickCounts counts;
  RowCounts rows;
};

// Rows with the same click_id count as one click.
absl::StatusOr<ClickLog> ReadClickLog(std::span<const std::string> paths, const LogOptions& options,
                                      AdDetail ad_detail = AdDetail::kNone);

}  // namespace adrank
