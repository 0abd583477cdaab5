// Reading a feedback log and its ad table into a table of ads by kinds of user.
#pragma once

#include <array>
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/hide/features.h"
#include "models/logs/log_reader.h"
#include "models/logs/sql.h"
#include "models/stats/binomial_table.h"

namespace adrank {

struct FeedbackInput {
  std::vector<std::string> paths;
  std::vector<std::string> ad_table_paths;  // Without any, ad features are columns of the log.
  std::string user_features;
  std::string ad_features;
};

struct Feedback {
  // Its items are the ads, and its successes are hides.
  BinomialTable table;
  std::vector<Feature> features;  // By factor.
  std::vector<std::string> ad_ids;
  // For each binned user feature, the impressions and hides in each quarter of its values.
  std::map<std::string, std::vector<Totals>> quartiles;
  std::optional<std::chrono::sys_days> newest;
  RowCounts rows;
  std::optional<RowCounts> ad_table_rows;
  int64_t ads_without_features = 0;  // In the log, but not in the ad table.
};

absl::StatusOr<Feedback> ReadFeedback(const FeedbackInput& input, const LogOptions& options);

// Its reducing query is written for `engine`. Reading that query's result gives the same model as
// reading the table.
absl::StatusOr<Schema> FeedbackSchema(const FeedbackInput& input, SqlEngine engine);

}  // namespace adrank
