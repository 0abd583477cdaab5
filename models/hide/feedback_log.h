// Reading a feedback log and its tables of ads and users.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "adrank/v1/history/hide_history.pb.h"
#include "models/hide/feedback.h"
#include "models/logs/log_reader.h"

namespace adrank {

struct FeedbackInput {
  std::vector<std::string> paths;
  // Without any, the ads' features and groups are columns of the log.
  std::vector<std::string> ad_table_paths = {};
  std::string user_features = {};
  std::string ad_features = {};
  std::string ad_groups = {};
  // Without any, the user features are columns of the log.
  std::vector<std::string> user_table_paths = {};
};

// Days are weighted as WeighDays says. `history` becomes the table's past, unless it was made with
// other user features.
absl::StatusOr<Feedback> ReadFeedback(const FeedbackInput& input, const LogOptions& options,
                                      std::optional<double> half_life_days = {},
                                      const v1::HideHistory& history = {});

// Reading the result of its reducing query gives the same model as
// reading the table.
absl::StatusOr<Schema> FeedbackSchema(const FeedbackInput& input);

}  // namespace adrank
