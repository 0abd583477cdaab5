// An A/B log as sums by bucket, over its rows and over its users.
#pragma once

#include <array>
#include <map>
#include <span>
#include <string>

#include "models/logs/log_reader.h"
#include "models/stats/inference.h"

namespace adrank {

// Clicks, hides and revenue in micros: the order of v1::AbTestResult::Metric.
inline constexpr size_t kAbMetrics = 3;

struct AbLog {
  // Each metric is over the impressions of the rows that have it.
  using Sums = std::array<RatioSums, kAbMetrics>;

  struct Bucket {
    Sums by_row;
    Sums by_user;  // A row without a user counts as one.
    int64_t rows = 0;
    int64_t users = 0;
    int64_t impressions = 0;
  };

  std::map<std::string, Bucket> buckets;
  int64_t users = 0;
  int64_t users_in_several_buckets = 0;
  bool has_sums = false;  // Whether any row is of more than one impression.
  RowCounts rows;
};

absl::StatusOr<AbLog> ReadAbLog(std::span<const std::string> paths, const LogOptions& options);

}  // namespace adrank
