#include "models/hide/feedback_columns.h"

#include "core/model/feature_scorer.h"
#include "models/hide/table_counter.h"

namespace adrank {

FeedbackColumns::FeedbackColumns(std::span<const Feature> user_features,
                                 std::span<const Feature> ad_features)
    : user_columns_(user_features, schema_), ad_columns_(ad_features, schema_) {
  schema_.required.push_back({hides_, hidden_});
  if (std::ranges::count(schema_.columns, "app_id", NormalColumnName) == 0)
    app_ = schema_.Add("app_id");
}

Schema FeedbackColumns::SchemaFor(SqlEngine engine) const {
  Schema schema = schema_;
  schema.reduce = std::bind_front(&FeedbackColumns::Reduce, *this, engine);
  return schema;
}

void FeedbackColumns::Read(Row& row, FeedbackRow& values) const {
  values.date = row.DateInWindow(date_);
  values.ad_id = row.Id(ad_);
  values.user_id = row.OptionalId(user_);
  if (row.Has(hidden_) && !row.Has(hides_)) {
    if (row.Has(impressions_)) {
      row.Fail(impressions_,
               "stands beside hidden, which is for one impression a row; call the count "
               "of hides `hides`, or rename this column");
    }
    values.impressions = 1;
    values.hides = row.Flag(hidden_) ? 1 : 0;
  } else {
    if (!row.Has(impressions_))
      row.Fail(hides_, "needs a column impressions; for one impression a row, call it hidden");
    values.impressions = static_cast<double>(row.Count(impressions_));
    values.hides = static_cast<double>(row.Count(hides_));
    if (values.hides > values.impressions) {
      row.Fail(hides_,
               fmt::format("is above the row's {} impressions; are the two columns swapped?",
                           values.impressions));
    }
  }
  values.user_key.clear();
  values.user_numbers.resize(user_columns_.columns().size());
  user_columns_.Read(row, values.user_key, values.user_numbers);
  if (adds_app())
    AppendLevel(row.Text(app_).empty() ? kUnknownLevel : row.Id(app_), values.user_key);
  values.ad_key.clear();
  ad_columns_.Read(row, values.ad_key);
}

std::string FeedbackColumns::Reduce(SqlEngine engine, const std::string& table,
                                    std::span<const std::string> names) const {
  GroupQuery query(engine, table);
  std::vector<int> keys = {ad_};
  if (adds_app()) keys.push_back(app_);
  keys.insert(keys.end(), user_columns_.columns().begin(), user_columns_.columns().end());
  keys.insert(keys.end(), ad_columns_.columns().begin(), ad_columns_.columns().end());
  for (const int column : keys) {
    if (!names[column].empty()) query.Key(query.Text(names[column]), schema_.columns[column]);
  }
  if (!names[date_].empty()) query.Key(query.Day(names[date_]), "date");

  // Rows that the reader would refuse form groups of their own, whose hides are NULL.
  std::string impressions = "1";
  std::string hides = "CAST(NULL AS BIGINT)";
  if (!names[hidden_].empty() && names[impressions_].empty()) {
    hides = fmt::format(
        "CASE WHEN lower(trim({0})) IN ('1', '1.0', 'true', 't', 'yes', 'y') THEN 1\n"
        "       WHEN lower(trim({0})) IN ('0', '0.0', 'false', 'f', 'no', 'n') THEN 0 END",
        query.Text(names[hidden_]));
  } else if (!names[hides_].empty() && !names[impressions_].empty()) {
    impressions = query.Number(names[impressions_]);
    hides = fmt::format("CASE WHEN {} AND {} AND {} <= {} THEN {} END",
                        query.IsCount(names[hides_]), query.IsCount(names[impressions_]),
                        query.Number(names[hides_]), impressions, query.Number(names[hides_]));
  }
  query.HiddenKey(fmt::format("({}) IS NULL", hides));
  if (!names[user_].empty()) {
    // The user matters only where there is a hide to count once.
    query.Key(fmt::format("CASE WHEN ({}) > 0 THEN {} END", hides, query.Text(names[user_])),
              "user_id");
  }
  query.Aggregate(fmt::format("CAST(sum({}) AS BIGINT)", impressions), "impressions");
  query.Aggregate(fmt::format("CAST(sum({}) AS BIGINT)", hides), "hides");
  return query.ToString();
}

}  // namespace adrank
