// Lifts between the buckets of an A/B test.
#pragma once

#include <string>
#include <vector>

#include "models/logs/log_reader.h"
#include "models/stats/inference.h"

namespace adrank {

struct AbTestOptions {
  std::vector<std::string> paths;
  LogOptions logs;
  std::string control;  // Empty: the bucket called control, baseline or a.
  // Whether the test asks only if the bucket is better: more clicks and revenue, or fewer hides.
  bool one_tailed = false;
};

struct Comparison {
  std::string bucket;
  std::string metric;  // "CTR", "hide rate" or "CPM".
  double control_value = 0;
  double value = 0;
  Estimate lift;  // Relative, with a two-sided 95% interval. NaN where the data give none.
  double p = 1;
};

struct AbTest {
  RowCounts rows;
  std::string control;
  std::vector<Comparison> comparisons;
};

// Rates are compared by the pooled two-proportion z-test. CPM is a ratio of sums over rows, which
// are taken to be independent, and is compared by Welch's test with the delta method.
absl::StatusOr<AbTest> RunAbTest(const AbTestOptions& options);

}  // namespace adrank
