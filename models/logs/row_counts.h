// What became of the rows of a log.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace adrank {

// A user_id with so many of the log's hides that it probably stands for many users.
struct SharedUser {
  std::string user_id;
  double hides = 0;
  double all_hides = 0;
};

// `rows` is the sum of the counts from `used` to `bad`.
struct RowCounts {
  // Enough to show a pattern, and few enough to read.
  static constexpr size_t kErrorsKept = 5;

  // Adds the counts of a later part of the same log.
  void Add(const RowCounts& other);

  std::string kind;  // Such as "click log".
  int64_t files = 0;
  int64_t rows = 0;
  int64_t used = 0;
  int64_t empty = 0;
  int64_t repeated_headers = 0;
  int64_t totals = 0;
  int64_t merged = 0;  // Into another row of the same click.
  int64_t outside_window = 0;
  int64_t bad = 0;
  std::vector<std::string> errors;  // Those of the first bad rows, in file order.
  int64_t negative_dwells = 0;      // Among the used rows.
  // For each column that was not read but has a name like an optional one's, that optional column.
  std::map<std::string, std::string> similar_columns;
  std::optional<SharedUser> shared_user;
};

}  // namespace adrank
