// Lifts between the buckets of an A/B test.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "adrank/v1/results/abtest.pb.h"
#include "models/logs/log_reader.h"

namespace adrank {

struct AbTestOptions {
  std::vector<std::string> paths;
  LogOptions logs = {};
  std::string control = {};  // Empty: the bucket called control, baseline or a.
  // Whether the test asks only if the bucket is better: more clicks and revenue, or fewer hides.
  bool one_tailed = false;
  // Unspecified: the user if the log has users, else the row if it has enough, else the impression.
  v1::AbTestResult::Unit unit = v1::AbTestResult::UNIT_UNSPECIFIED;
  // The share of the traffic that each bucket was meant to get. Empty: equal shares.
  std::map<std::string, double> split = {};
};

// Each metric is a ratio of sums over units, and is compared by Welch's test with the delta method.
// Where the unit is the impression, rates are compared by the paper's pooled two-proportion z-test.
absl::StatusOr<v1::AbTestResult> RunAbTest(const AbTestOptions& options);

}  // namespace adrank
