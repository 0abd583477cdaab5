// Working out how one file is written, and where the wanted columns are in it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/status.h"
#include "models/logs/column_binding.h"
#include "models/logs/log_files.h"
#include "models/logs/records.h"

namespace adrank {

struct Layout : Columns {
  std::string file_name;
  Dialect dialect;
  std::string header;       // The header's record as written. Empty if the file has none.
  size_t header_bytes = 0;  // Of the file, up to the first row.
  int64_t header_lines = 0;
  int64_t lines_before = 0;    // Those of the log's earlier files.
  bool typed_numbers = false;  // Whether the format has numbers of its own, with a decimal point.
};

// `head` is the start of the file: all of it, or whole lines. The header is the first record that
// has the required columns under one of the separators, so any title may stand above it. JSON Lines
// may have `missing` columns, since writers leave out a key whose value is null.
absl::StatusOr<Layout> DetectLayout(std::string_view head, const LogFile& file,
                                    const Schema& schema, const LogOptions& options);

}  // namespace adrank
