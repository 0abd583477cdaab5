// A feedback log as counts by ad and kind of user, which is what the estimators are given.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/hide/features.h"
#include "models/hide/recency.h"
#include "models/hide/table_counter.h"
#include "models/logs/row_counts.h"
#include "models/stats/group_effects.h"

namespace adrank {

struct Feedback {
  // The position of an ad in ad_ids.
  std::optional<size_t> FindAd(std::string_view ad_id) const {
    const auto found = std::ranges::lower_bound(ad_ids, ad_id);
    if (found == ad_ids.end() || *found != ad_id) return std::nullopt;
    return found - ad_ids.begin();
  }

  // Its items are the ads, and its successes are hides. Days are weighted as `recency` says.
  BinomialTable table;
  std::vector<Feature> features;  // By factor.
  std::vector<Grouping> groupings;
  std::vector<TableCounter::Context> users;  // By context.
  std::vector<std::string> user_features;    // Of those keys: as they were listed, and app_id.
  Recency recency;
  bool undated = false;  // Whether any row has no date.
  // The fit that the table's past was made with.
  std::optional<Regression> earlier_fit;

  struct Ad {
    Totals logged;                 // In this log, unweighted.
    double impressions = 0;        // Weighted, those of the past too.
    bool only_in_history = false;  // Neither the log nor the ad table has it.
    std::string values;            // Of ad_columns; see AppendLevel.
  };
  std::vector<std::string> ad_ids;  // Sorted.
  std::vector<Ad> ads;
  std::vector<std::string> ad_columns;  // The names of the ads' features and groups.

  // For each binned user feature, the impressions and hides in each quarter of its values.
  std::map<std::string, std::vector<Totals>> quartiles;
  std::optional<std::chrono::sys_days> newest;
  std::vector<RowCounts> logs;          // The feedback log, and then any tables.
  int64_t ads_without_features = 0;     // In the log, but not in the ad table.
  double impressions_without_user = 0;  // Of users who are not in the user table.
};

}  // namespace adrank
