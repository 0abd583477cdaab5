#include "models/logs/row_counts.h"

#include <algorithm>

namespace adrank {

void RowCounts::Add(const RowCounts& other) {
  files += other.files;
  rows += other.rows;
  used += other.used;
  empty += other.empty;
  repeated_headers += other.repeated_headers;
  totals += other.totals;
  merged += other.merged;
  outside_window += other.outside_window;
  bad += other.bad;
  errors.insert(errors.end(), other.errors.begin(), other.errors.end());
  errors.resize(std::min(errors.size(), kErrorsKept));
  negative_dwells += other.negative_dwells;
  similar_columns.insert(other.similar_columns.begin(), other.similar_columns.end());
}

}  // namespace adrank
