#include "models/hide/feedback_columns.h"

namespace adrank {

FeedbackColumns::FeedbackColumns(std::span<const Feature> user_features,
                                 std::span<const Feature> ad_features, bool every_user)
    : every_user_(every_user),
      user_columns_(user_features, schema_),
      ad_columns_(ad_features, schema_) {
  schema_.required.push_back({hides_, hidden_});
  if (every_user) schema_.required.push_back({user_});
  if (std::ranges::count(schema_.columns, "app_id", NormalColumnName) == 0)
    app_ = schema_.Add("app_id");
}

Schema FeedbackColumns::schema() const {
  Schema schema = schema_;
  if (!every_user_) schema.AllowCounting(std::bind_front(&FeedbackColumns::Count, *this));
  return schema;
}

void FeedbackColumns::Read(Row& row, FeedbackRow& values) const {
  values.date = row.DateInWindow(date_);
  values.ad_id = row.Id(ad_);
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
  values.user_id = values.hides > 0 || every_user_ ? row.UserId(user_) : "";
  values.user_key.clear();
  values.user_numbers.resize(user_columns_.columns().size());
  user_columns_.Read(row, values.user_key, values.user_numbers);
  if (adds_app()) {
    const std::string_view app_id = row.OptionalId(app_);
    AppendLevel(app_id.empty() ? kUnknownLevel : app_id, values.user_key);
  }
  values.ad_key.clear();
  ad_columns_.Read(row, values.ad_key);
}

absl::Status FeedbackColumns::Count(GroupQuery& query) const {
  const bool flagged = query.Has(hidden_);
  if (flagged == query.Has(impressions_)) {
    return Invalid("a feedback log has either hidden, or impressions and hides");
  }
  query.Key(ad_);
  query.Key(app_);
  for (const int column : user_columns_.columns()) query.Key(column);
  for (const int column : ad_columns_.columns()) query.Key(column);
  query.DayKey(date_);

  const std::string impressions = flagged ? "1" : query.Number(impressions_);
  const std::string hides =
      query.Let("hides", flagged ? query.Flag(hidden_) : query.Number(hides_));
  const std::string summed = query.SumOnlyIf(
      flagged ? hides + " IS NOT NULL"
              : fmt::format("{} AND {} AND {} <= {}", query.IsWhole(impressions_, kMaxCount),
                            query.IsWhole(hides_, kMaxCount), hides, impressions));
  if (query.Has(user_)) {
    // The user matters only where there is a hide to count once.
    query.Key(
        fmt::format("CASE WHEN {} > 0 OR NOT {} THEN {} END", hides, summed, query.Text(user_)),
        "user_id");
  }
  query.Sum("impressions", impressions, flagged ? "'1'" : query.Text(impressions_));
  query.Sum("hides", hides, query.Text(flagged ? hidden_ : hides_));
  return absl::OkStatus();
}

}  // namespace adrank
