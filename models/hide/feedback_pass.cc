#include "models/hide/feedback_pass.h"

#include "core/base/text.h"

namespace adrank {
namespace {

// One chunk's part of a survey.
class SurveyPart {
 public:
  explicit SurveyPart(FeedbackSurvey& survey)
      : survey_(survey), values_(survey.values.size()), days_(survey.days) {}

  void Add(const FeedbackRow& row, bool has_user) {
    impressions_ += row.impressions;
    impressions_without_user_ += has_user ? 0 : row.impressions;
    for (size_t i = 0; i < values_.size(); ++i) {
      // Adding 0 makes one key of 0 and -0.
      if (row.user_numbers[i])
        values_[i][*row.user_numbers[i] + 0.0].Add({row.impressions, row.hides});
    }
    hides_by_user_.Add(row.user_id, row.hides);
    undated_ |= !row.date;
    if (!row.date) return;
    std::string& key = date_keys_[*row.date];
    if (key.empty()) AppendLevel(FormatIsoDate(*row.date), key);
    days_.Add(row.ad_id, key, row.impressions, row.hides, row.user_id);
  }

  void Flush() { days_.Flush(); }

  void Commit() {
    survey_.impressions += impressions_;
    survey_.impressions_without_user += impressions_without_user_;
    survey_.undated |= undated_;
    survey_.hides_by_user.Add(hides_by_user_);
    for (size_t i = 0; i < values_.size(); ++i) {
      for (const auto& [value, totals] : values_[i]) survey_.values[i][value].Add(totals);
    }
  }

 private:
  FeedbackSurvey& survey_;
  std::vector<FeedbackSurvey::ValueTotals> values_;
  TableCounter::Batch days_;
  std::map<std::chrono::sys_days, std::string> date_keys_;
  HidesByUser hides_by_user_;
  bool undated_ = false;
  double impressions_ = 0;
  double impressions_without_user_ = 0;
};

class PassSink final : public RowSink {
 public:
  explicit PassSink(const FeedbackPass& pass) : pass_(pass) {
    if (pass.survey != nullptr) survey_.emplace(*pass.survey);
    if (pass.counter != nullptr) counts_.emplace(*pass.counter);
  }

  void Add(Row& row) override {
    pass_.columns.Read(row, values_);
    if (!row.ok()) return;
    const bool has_user = JoinUser();
    if (survey_ && values_.impressions > 0) survey_->Add(values_, has_user);
    if (!counts_) return;
    counts_->Add(values_.ad_id, values_.user_key, values_.impressions, values_.hides,
                 values_.user_id, pass_.recency.WeightOf(values_.date));
    if (values_.ad_key.empty()) return;
    values_.ad_key += values_.ad_id;
    if (seen_.try_emplace(values_.ad_key).second) {
      values_.ad_key.resize(values_.ad_key.size() - values_.ad_id.size());
      sightings_.push_back({std::string(values_.ad_id), values_.ad_key, row.Where()});
    }
  }

  void Flush() override {
    if (survey_) survey_->Flush();
    if (counts_) counts_->Flush();
  }

  absl::Status Commit() override {
    if (survey_) survey_->Commit();
    for (const FeatureTable::Sighting& sighting : sightings_)
      ADRANK_RETURN_IF_ERROR(pass_.ads.Add(sighting));
    return counts_ ? pass_.counter->CheckLevels() : absl::OkStatus();
  }

 private:
  // Puts the user's features in front of the app. Returns false if the table lacks the user.
  bool JoinUser() {
    if (pass_.users == nullptr) return true;
    const UserTable::Kind* found = pass_.users->Find(values_.user_id);
    const UserTable::Kind& kind = found != nullptr ? *found : pass_.users->unknown();
    values_.user_key.insert(0, kind.key);
    values_.user_numbers = kind.numbers;
    return found != nullptr;
  }

  const FeedbackPass& pass_;
  std::optional<SurveyPart> survey_;
  std::optional<TableCounter::Batch> counts_;
  FeedbackRow values_;
  StringMap<bool> seen_;
  std::vector<FeatureTable::Sighting> sightings_;
};

}  // namespace

DailyCounts FeedbackSurvey::TakeDays() {
  DailyCounts counts;
  std::vector<TableCounter::Context> dates;
  counts.table = days.Finish(counts.ad_ids, &dates);
  for (const TableCounter::Context& date : dates)
    counts.days.push_back(ParseIsoDate(SplitLevels(date.key).front()).value());
  return counts;
}

absl::StatusOr<RowCounts> ReadFeedbackPass(std::span<const LogFile> files,
                                           const LogOptions& options, const FeedbackPass& pass) {
  return ReadLog(files, pass.columns.schema(), options,
                 [&](const Layout&) { return std::make_unique<PassSink>(pass); });
}

}  // namespace adrank
