// Reading a click log, and the SQL that makes one small enough to read.
#pragma once

#include <span>
#include <string>

#include "models/dwell/click_counts.h"
#include "models/logs/log_reader.h"
#include "models/logs/sql.h"

namespace adrank {

// Its reducing query is written for `engine`. Reading that query's result gives the same model as
// reading the table.
Schema ClickSchema(SqlEngine engine = SqlEngine::kDuckDb);

struct ClickLog {
  ClickCounts counts;
  RowCounts rows;
};

absl::StatusOr<ClickLog> ReadClickLog(std::span<const std::string> paths, const LogOptions& options,
                                      bool exact_by_ad = false);

}  // namespace adrank
