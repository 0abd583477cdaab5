// Working out how one file is written, and where the wanted columns are in it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/hash.h"
#include "core/base/status.h"
#include "models/logs/log_files.h"
#include "models/logs/log_options.h"
#include "models/logs/records.h"

namespace adrank {

inline constexpr int kAbsent = -1;

struct Layout {
  std::string file_name;
  Dialect dialect;
  std::string header;              // The header's record as written. Empty in JSON Lines.
  std::vector<std::string> names;  // As written, and then the partition columns.
  size_t field_count = 0;          // Fields a record must have; any further ones must be empty.
  std::vector<std::string> partition_values;
  std::vector<int> positions;  // In `names`, or kAbsent, by schema column.
  size_t header_bytes = 0;     // Of the file, up to the first row.
  int64_t header_lines = 0;
};

// `head` is the start of the file: all of it, or whole lines. The header is the first record that
// has the required columns under one of the separators, so any title may stand above it.
absl::StatusOr<Layout> DetectLayout(std::string_view head, const LogFile& file,
                                    const Schema& schema, const ColumnMap& map);

// By schema column, its position in `names` or kAbsent. The error lists the names found.
absl::StatusOr<std::vector<int>> BindColumns(std::span<const std::string> names,
                                             const Schema& schema, const ColumnMap& map);

}  // namespace adrank
