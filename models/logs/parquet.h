// Parquet files as queries whose CSV output gives what the same rows would give as CSV files.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "models/logs/column_binding.h"
#include "models/logs/log_files.h"

namespace adrank {

// Files in a row that have the same columns, which one query reads.
struct ParquetTable {
  size_t file_count = 0;
  std::string name;  // For messages.
  std::string query;
  std::map<std::string, std::string> similar_columns;  // As in RowCounts.
};

// `files` are all Parquet. The queries give rows and not counts: DuckDB writes them as fast as it
// would group them, and then only the reader judges them.
absl::StatusOr<std::vector<ParquetTable>> PlanParquet(std::span<const LogFile> files,
                                                      const Schema& schema,
                                                      const LogOptions& options);

}  // namespace adrank
