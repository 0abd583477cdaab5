#include "models/hide/feedback_log.h"

#include <set>

#include "core/base/text.h"
#include "core/model/feature_scorer.h"
#include "models/hide/feedback_columns.h"
#include "models/hide/table_counter.h"

namespace adrank {
namespace {

struct FeatureLists {
  std::vector<Feature> user;
  std::vector<Feature> ad;
};

absl::StatusOr<FeatureLists> ParseLists(const FeedbackInput& input) {
  FeatureLists lists;
  ADRANK_ASSIGN_OR_RETURN(lists.user, ParseFeatures(input.user_features));
  ADRANK_ASSIGN_OR_RETURN(lists.ad, ParseFeatures(input.ad_features));
  std::set<std::string> names = {"ad_id", "hidden", "hides", "impressions", "user_id", "date"};
  for (const auto* list : {&lists.user, &lists.ad}) {
    for (const Feature& feature : *list) {
      if (names.insert(NormalColumnName(feature.name)).second) continue;
      return Invalid(
          "the feature {} is listed twice, or is a column with a meaning of its own; to use such "
          "a column, give it another name with --column NEW={}",
          Quoted(feature.name), Printable(feature.name));
    }
  }
  return lists;
}

using ValueTotals = std::vector<absl::flat_hash_map<double, Totals>>;  // By user feature.

// The first of two passes, where user features are binned. Bins depend on all rows, and without
// them nearly every row would be a kind of user of its own.
class ValueSink final : public RowSink {
 public:
  ValueSink(const FeedbackColumns& columns, ValueTotals& all)
      : columns_(columns), all_(all), own_(all.size()) {}

  void Add(Row& row) override {
    columns_.Read(row, values_);
    for (size_t i = 0; i < own_.size() && row.ok() && values_.impressions > 0; ++i) {
      if (values_.user_numbers[i])
        own_[i][*values_.user_numbers[i] + 0.0].Add({values_.impressions, values_.hides});
    }
  }

  absl::Status Commit() override {
    for (size_t i = 0; i < own_.size(); ++i) {
      for (const auto& [value, totals] : own_[i]) all_[i][value].Add(totals);
    }
    return absl::OkStatus();
  }

 private:
  const FeedbackColumns& columns_;
  ValueTotals& all_;
  ValueTotals own_;
  FeedbackRow values_;
};

class CountSink final : public RowSink {
 public:
  CountSink(const FeedbackColumns& columns, TableCounter& counter, AdFeatures& ads,
            Feedback& feedback)
      : columns_(columns), counter_(counter), batch_(counter), ads_(ads), feedback_(feedback) {}

  void Add(Row& row) override {
    columns_.Read(row, values_);
    if (!row.ok()) return;
    batch_.Add(values_.ad_id, values_.user_key, values_.impressions, values_.hides,
               values_.user_id);
    newest_ = std::max(newest_, values_.date);
    if (values_.ad_key.empty()) return;
    values_.ad_key += values_.ad_id;
    if (seen_.try_emplace(values_.ad_key).second) {
      values_.ad_key.resize(values_.ad_key.size() - values_.ad_id.size());
      sightings_.push_back({std::string(values_.ad_id), values_.ad_key, row.Where()});
    }
  }

  void Flush() override { batch_.Flush(); }

  absl::Status Commit() override {
    feedback_.newest = std::max(feedback_.newest, newest_);
    for (const AdFeatures::Sighting& sighting : sightings_)
      ADRANK_RETURN_IF_ERROR(ads_.Add(sighting));
    return counter_.CheckLevels();
  }

 private:
  const FeedbackColumns& columns_;
  TableCounter& counter_;
  TableCounter::Batch batch_;
  AdFeatures& ads_;
  Feedback& feedback_;
  FeedbackRow values_;
  std::optional<std::chrono::sys_days> newest_;
  StringMap<bool> seen_;
  std::vector<AdFeatures::Sighting> sightings_;
};

void ChooseUserBins(const ValueTotals& values, std::vector<Feature>& features, Feedback& feedback) {
  for (size_t i = 0; i < features.size(); ++i) {
    if (!features[i].binned()) continue;
    std::map<double, double> weights;
    for (const auto& [value, totals] : values[i]) weights[value] = totals.trials;
    features[i].ChooseEdges(weights);

    Feature quarters = {"", Feature::Kind::kEqualSizeBins, 4};
    quarters.ChooseEdges(weights);
    std::vector<Totals>& quartiles = feedback.quartiles[features[i].name];
    quartiles.resize(quarters.edges->size() + 1);
    for (const auto& [value, totals] : values[i]) {
      quartiles[BinOf(*quarters.edges, value)].Add(totals);
    }
  }
}

absl::Status MatchAdTable(const AdFeatures& ads, Feedback& feedback) {
  int64_t matched = 0;
  std::string_view example;
  for (size_t ad = 0; ad < feedback.ad_ids.size(); ++ad) {
    if (feedback.table.RowsOf(ad).empty()) continue;
    example = feedback.ad_ids[ad];
    ++(ads.ads().contains(example) ? matched : feedback.ads_without_features);
  }
  if (matched > 0) return absl::OkStatus();
  return Invalid(
      "no ad of the feedback log, such as {}, is in the ad table; ids are text, so 7 and 007 "
      "differ",
      Quoted(example));
}

}  // namespace

absl::StatusOr<Feedback> ReadFeedback(const FeedbackInput& input, const LogOptions& options) {
  ADRANK_ASSIGN_OR_RETURN(FeatureLists lists, ParseLists(input));
  Feedback feedback;
  AdFeatures ads(lists.ad);
  const bool has_ad_table = !input.ad_table_paths.empty();
  if (has_ad_table) {
    ADRANK_ASSIGN_OR_RETURN(feedback.ad_table_rows, ads.ReadTable(input.ad_table_paths, options));
    lists.ad.clear();
  }
  const FeedbackColumns columns(lists.user, lists.ad);
  const Schema schema = columns.SchemaFor(SqlEngine::kDuckDb);
  const bool two_passes = std::ranges::any_of(lists.user, &Feature::binned);
  ADRANK_ASSIGN_OR_RETURN(const std::vector<LogFile> files, ListLogFiles(input.paths, two_passes));
  if (two_passes) {
    // With edges, however wrong, reading a value does not turn its number into text.
    for (Feature& feature : lists.user) feature.edges.emplace();
    ValueTotals values(lists.user.size());
    ADRANK_RETURN_IF_ERROR(ReadLog(files, schema, options, [&](const Layout&) {
                             return std::make_unique<ValueSink>(columns, values);
                           }).status());
    ChooseUserBins(values, lists.user, feedback);
  }

  feedback.features = lists.user;
  if (columns.adds_app()) feedback.features.push_back({"app_id"});
  TableCounter counter(feedback.features);
  ADRANK_ASSIGN_OR_RETURN(feedback.rows, ReadLog(files, schema, options, [&](const Layout&) {
                            return std::make_unique<CountSink>(columns, counter, ads, feedback);
                          }));
  for (const auto& [ad_id, sighting] : ads.ads()) counter.AddItem(ad_id);
  feedback.table = counter.Finish(feedback.ad_ids);
  if (feedback.table.rows.empty()) return Invalid("the feedback log has no impressions");
  if (columns.adds_app() && feedback.table.factors.back().levels.size() == 1) {
    feedback.table.factors.pop_back();
    feedback.features.pop_back();
  }
  if (has_ad_table) ADRANK_RETURN_IF_ERROR(MatchAdTable(ads, feedback));
  ADRANK_ASSIGN_OR_RETURN(std::vector<Factor> factors, ads.MakeFactors(feedback.ad_ids));
  std::ranges::move(factors, std::back_inserter(feedback.table.factors));
  std::ranges::copy(ads.features(), std::back_inserter(feedback.features));
  return feedback;
}

absl::StatusOr<Schema> FeedbackSchema(const FeedbackInput& input, SqlEngine engine) {
  ADRANK_ASSIGN_OR_RETURN(const FeatureLists lists, ParseLists(input));
  return FeedbackColumns(lists.user, lists.ad).SchemaFor(engine);
}

}  // namespace adrank
