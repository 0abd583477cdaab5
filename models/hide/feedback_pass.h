// One pass over the rows of a feedback log. It surveys them, counts them, or does both.
#pragma once

#include <span>
#include <vector>

#include "models/hide/feedback_columns.h"
#include "models/hide/recency.h"
#include "models/hide/table_counter.h"
#include "models/hide/user_table.h"
#include "models/logs/shared_user.h"

namespace adrank {

// What has to be known of all rows before they can be binned and weighted.
struct FeedbackSurvey {
  using ValueTotals = absl::flat_hash_map<double, Totals>;

  explicit FeedbackSurvey(size_t user_features) : values(user_features) {}

  DailyCounts TakeDays();

  std::vector<ValueTotals> values;            // By user feature. Empty for one that is not binned.
  TableCounter days{std::vector<Feature>()};  // A context's key is its date.
  bool undated = false;                       // Whether any row has no date.
  HidesByUser hides_by_user;
  double impressions = 0;
  double impressions_without_user = 0;
};

struct FeedbackPass {
  const FeedbackColumns& columns;
  const UserTable* users;  // Null: the user features are columns of the log.
  const Recency& recency;
  FeatureTable& ads;       // Gets the values that the log's own columns give.
  FeedbackSurvey* survey;  // Either of these may be null.
  TableCounter* counter;
};

absl::StatusOr<RowCounts> ReadFeedbackPass(std::span<const LogFile> files,
                                           const LogOptions& options, const FeedbackPass& pass);

}  // namespace adrank
