// The columns of a feedback log: how a row is read, and how a table of them is reduced by SQL.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/hide/features.h"
#include "models/logs/sql.h"

namespace adrank {

struct FeedbackRow {
  std::string_view ad_id;
  std::string_view user_id;  // Of a known user who hid the ad, or of every known user.
  double impressions = 0;
  double hides = 0;
  std::optional<std::chrono::sys_days> date;
  std::string user_key;  // The user features' levels, and then the app unless it is one of them.
  std::vector<std::optional<double>> user_numbers;
  std::string ad_key;
};

class FeedbackColumns {
 public:
  // `ad_features` are those that the log itself holds. Both lists outlive this. With
  // `every_user`, each row's user is read, so that it can be looked up in a table.
  FeedbackColumns(std::span<const Feature> user_features, std::span<const Feature> ad_features,
                  bool every_user = false);

  // With the query that counts such a log, unless every user is needed. It may outlive this and the
  // features.
  Schema schema() const;

  // Whether user_key ends in the app.
  bool adds_app() const { return app_ != kAbsent; }

  void Read(Row& row, FeedbackRow& values) const;

 private:
  absl::Status Count(GroupQuery& query) const;

  Schema schema_ = {.what = "feedback log"};
  int ad_ = schema_.Require("ad_id");
  int hides_ = schema_.Add("hides");
  int hidden_ = schema_.Add("hidden");
  int impressions_ = schema_.Add("impressions");
  int user_ = schema_.Add("user_id");
  int date_ = schema_.Add("date");
  int app_ = kAbsent;
  bool every_user_;
  FeatureColumns user_columns_;
  FeatureColumns ad_columns_;
};

}  // namespace adrank
