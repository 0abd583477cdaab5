// Finding the columns that a command wants among the names that a file has.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "models/logs/log_options.h"
#include "models/logs/schema.h"

namespace adrank {

// Names with the same key are spellings of one name: billing_token, billingToken, Billing Token.
std::string ColumnKey(std::string_view name);

// The columns of one file, and where the wanted ones are among them.
struct Columns {
  // The file's own, as written, and then those that its folders and --set give.
  std::vector<std::string> names;
  size_t field_count = 0;                 // The number of its own.
  std::vector<std::string> given_values;  // Those of the others.
  std::vector<int> positions;             // In `names`, or kAbsent, by schema column.
  // The entries of Schema::required of which the file has no column.
  std::vector<std::vector<int>> missing;
  // As RowCounts::similar_columns.
  std::map<std::string, std::string> similar;
};

using Partitions = std::vector<std::pair<std::string, std::string>>;

// A file's own column outranks a folder's, and that a constant. This has no effect and no errors,
// so any line may be tried as a header.
Columns MatchColumns(std::vector<std::string> names, const Partitions& partitions,
                     const Schema& schema, const ColumnMap& map);

// Refuses names that repeat, and one that is nearly that of an optional column. Then it fills
// `similar`, and tells `map` which of its entries were of use.
absl::Status AcceptColumns(Columns& columns, const Schema& schema, const ColumnMap& map);

// The error for the lack of any of `choices`. It lists the names found.
absl::Status MissingColumn(std::span<const int> choices, const Columns& columns,
                           const Schema& schema, const ColumnMap& map);

}  // namespace adrank
