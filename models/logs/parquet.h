// Parquet files as queries whose CSV output gives what the same rows would give as CSV files.
#pragma once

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
  // Whether the output has only the wanted columns, under our names, or the files' under theirs.
  bool has_our_names = false;
  Columns columns;  // The files'.
};

// `files` are all Parquet. If the schema allows it, a query counts its rows.
absl::StatusOr<std::vector<ParquetTable>> PlanParquet(std::span<const LogFile> files,
                                                      const Schema& schema, const ColumnMap& map);

}  // namespace adrank
