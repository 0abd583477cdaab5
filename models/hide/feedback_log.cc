#include "models/hide/feedback_log.h"

#include <set>

#include "core/base/text.h"
#include "core/model/values.h"
#include "models/hide/ad_features.h"
#include "models/hide/feedback_pass.h"
#include "models/hide/history.h"

namespace adrank {
namespace {

struct FeatureLists {
  std::vector<Feature> user;
  std::vector<Feature> ad;  // And then the groups.
};

absl::StatusOr<FeatureLists> ParseLists(const FeedbackInput& input) {
  FeatureLists lists;
  ADRANK_ASSIGN_OR_RETURN(lists.user, ParseFeatures(input.user_features));
  ADRANK_ASSIGN_OR_RETURN(lists.ad, ParseFeatures(input.ad_features));
  ADRANK_ASSIGN_OR_RETURN(const std::vector<Feature> groups, ParseFeatures(input.ad_groups));
  for (const Feature& group : groups) {
    if (group.binned())
      return Invalid("--ad-groups: {} is a group, and has no bins", Quoted(group.name));
    lists.ad.push_back({group.name, Feature::Kind::kGroup});
  }
  std::set<std::string> names;
  for (const char* name : {"ad_id", "hidden", "hides", "impressions", "user_id", "date"})
    names.insert(NormalColumnName(name));
  // The app is that of the impression, so a table of users cannot give it.
  if (!input.user_table_paths.empty()) names.insert(NormalColumnName("app_id"));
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

// The log is read once if that will do. It is read again if the first pass was needed to choose the
// bins of user features, or found days that do not count in full. Keeping the days apart instead
// would take many times the memory.
class FeedbackReader {
 public:
  FeedbackReader(const FeedbackInput& input, FeatureLists lists, const LogOptions& options)
      : input_(input),
        options_(options),
        user_features_(std::move(lists.user)),
        ads_("ad", std::move(lists.ad)),
        columns_(input.user_table_paths.empty() ? user_features_ : std::span<const Feature>(),
                 input.ad_table_paths.empty() ? ads_.features() : std::span<const Feature>(),
                 !input.user_table_paths.empty()) {}

  absl::StatusOr<Feedback> Read(std::optional<double> half_life_days,
                                const v1::HideHistory& offered) {
    for (const Feature& feature : ContextFeatures())
      feedback_.user_features.push_back(feature.ListedAs());
    const v1::HideHistory& history =
        std::ranges::equal(offered.user_features(), feedback_.user_features)
            ? offered
            : v1::HideHistory::default_instance();
    feedback_.logs.emplace_back();
    ADRANK_RETURN_IF_ERROR(ReadTables());
    ADRANK_RETURN_IF_ERROR(Count(half_life_days, history));
    ADRANK_RETURN_IF_ERROR(MakeTable(history));
    RecallPast(history, feedback_);
    return std::move(feedback_);
  }

 private:
  std::vector<Feature> ContextFeatures() const {
    std::vector<Feature> features = user_features_;
    if (columns_.adds_app()) features.push_back({"app_id"});
    return features;
  }

  absl::Status ReadTables() {
    if (!input_.ad_table_paths.empty()) {
      ADRANK_ASSIGN_OR_RETURN(feedback_.logs.emplace_back(),
                              ads_.Read(input_.ad_table_paths, options_));
    }
    if (!input_.user_table_paths.empty()) {
      FeatureTable users("user", user_features_);
      ADRANK_ASSIGN_OR_RETURN(feedback_.logs.emplace_back(),
                              users.Read(input_.user_table_paths, options_));
      users_.emplace(users);
    }
    return absl::OkStatus();
  }

  absl::Status Count(std::optional<double> half_life_days, const v1::HideHistory& history) {
    ADRANK_ASSIGN_OR_RETURN(const std::vector<LogFile> files,
                            ListLogFiles(input_.paths, /*rereadable=*/true));
    RecallEdges(history, user_features_);
    std::vector<bool> needs_edges;
    for (Feature& feature : user_features_) {
      needs_edges.push_back(feature.binned() && !feature.edges);
      // With edges, however wrong, reading a value does not turn its number into text.
      if (needs_edges.back()) feature.edges.emplace();
    }
    const auto read = [&](FeedbackSurvey* survey) {
      if (users_) users_->Bin(user_features_);
      return ReadFeedbackPass(files, options_,
                              {columns_, users_ ? &*users_ : nullptr, feedback_.recency, ads_,
                               survey, counter_ ? &*counter_ : nullptr});
    };

    if (std::ranges::count(needs_edges, true) == 0) counter_.emplace(ContextFeatures());
    FeedbackSurvey survey(user_features_.size());
    ADRANK_ASSIGN_OR_RETURN(feedback_.logs.front(), read(&survey));
    ADRANK_RETURN_IF_ERROR(TakeSurvey(survey, needs_edges));
    feedback_.recency = WeighDays(days_, history.calendar(), half_life_days);
    if (counter_ && feedback_.recency.weights.empty()) return absl::OkStatus();
    counter_.emplace(ContextFeatures());
    return read(nullptr).status();
  }

  absl::Status TakeSurvey(FeedbackSurvey& survey, const std::vector<bool>& needs_edges) {
    if (survey.impressions == 0) return Invalid("the feedback log has no impressions");
    if (survey.impressions_without_user == survey.impressions)
      return Invalid(
          "no user of the feedback log is in the user table; ids are text, so 7 and 007 differ");
    feedback_.impressions_without_user = survey.impressions_without_user;
    feedback_.undated = survey.undated;
    feedback_.logs.front().shared_user = survey.hides_by_user.FindSharedUser();
    days_ = survey.TakeDays();
    if (!days_.days.empty()) feedback_.newest = days_.days.back();

    for (size_t i = 0; i < user_features_.size(); ++i) {
      Feature& feature = user_features_[i];
      if (!feature.binned()) continue;
      std::map<double, double> weights;
      for (const auto& [value, totals] : survey.values[i]) weights[value] = totals.trials;
      if (needs_edges[i]) feature.ChooseEdges(weights);

      Feature quarters = {"", Feature::Kind::kEqualSizeBins, 4};
      quarters.ChooseEdges(weights);
      std::vector<Totals>& quartiles = feedback_.quartiles[feature.name];
      quartiles.resize(quarters.edges->size() + 1);
      for (const auto& [value, totals] : survey.values[i])
        quartiles[BinOf(*quarters.edges, value)].Add(totals);
    }
    return absl::OkStatus();
  }

  absl::Status MakeTable(const v1::HideHistory& history) {
    for (const auto& [ad_id, sighting] : ads_.rows()) counter_->AddItem(ad_id);
    for (const std::string& ad_id : days_.ad_ids) counter_->AddItem(ad_id);
    for (const std::string& ad_id : history.ad_ids()) counter_->AddItem(ad_id);
    for (int i = 0; i < history.user_keys_size(); ++i) {
      counter_->AddContext(history.user_keys(i),
                           history.user_impressions(i) * feedback_.recency.past_weight);
    }
    BinomialTable& table = feedback_.table = counter_->Finish(feedback_.ad_ids, &feedback_.users);
    feedback_.features = ContextFeatures();
    if (columns_.adds_app() && table.factors.back().levels.size() == 1) {
      table.factors.pop_back();
      feedback_.features.pop_back();
    }
    ADRANK_RETURN_IF_ERROR(DescribeAds(history));
    std::vector<Feature> columns = ads_.features();
    RecallEdges(history, columns);
    return AddAdFeatures(std::move(columns), feedback_);
  }

  absl::Status DescribeAds(const v1::HideHistory& history) {
    std::vector<Feedback::Ad>& ads = feedback_.ads;
    for (const Totals& counted : TotalsBy(feedback_.table, Side::kItem))
      ads.push_back({counted, counted.trials, false, ""});
    if (!feedback_.undated) {
      const std::vector<Totals> logged = TotalsBy(days_.table, Side::kItem);
      for (size_t i = 0; i < logged.size(); ++i)
        ads[feedback_.FindAd(days_.ad_ids[i]).value()].logged = logged[i];
    }
    for (int i = 0; i < history.ad_ids_size(); ++i) {
      if (ads_.rows().contains(history.ad_ids(i))) continue;
      Feedback::Ad& ad = ads[feedback_.FindAd(history.ad_ids(i)).value()];
      ad.only_in_history = ad.logged.trials == 0;
      ad.values = RecallValues(history, i, ads_.features());
    }

    bool any_matched = input_.ad_table_paths.empty();
    std::string_view example;
    for (size_t i = 0; i < ads.size(); ++i) {
      const std::string& ad_id = feedback_.ad_ids[i];
      if (ads[i].logged.trials > 0 && !input_.ad_table_paths.empty()) {
        example = ad_id;
        const bool matched = ads_.rows().contains(ad_id);
        any_matched |= matched;
        if (!matched && ads[i].values.empty()) ++feedback_.ads_without_features;
      }
      if (!ads[i].values.empty()) continue;
      for (const std::string_view value : ads_.ValuesOf(ad_id)) AppendLevel(value, ads[i].values);
    }
    if (any_matched) return absl::OkStatus();
    return Invalid(
        "no ad of the feedback log, such as {}, is in the ad table; ids are text, so 7 and 007 "
        "differ",
        Quoted(example));
  }

  const FeedbackInput& input_;
  const LogOptions& options_;
  std::vector<Feature> user_features_;
  FeatureTable ads_;
  const FeedbackColumns columns_;
  std::optional<UserTable> users_;
  std::optional<TableCounter> counter_;
  DailyCounts days_;
  Feedback feedback_;
};

}  // namespace

absl::StatusOr<Feedback> ReadFeedback(const FeedbackInput& input, const LogOptions& options,
                                      std::optional<double> half_life_days,
                                      const v1::HideHistory& history) {
  ADRANK_ASSIGN_OR_RETURN(FeatureLists lists, ParseLists(input));
  return FeedbackReader(input, std::move(lists), options).Read(half_life_days, history);
}

absl::StatusOr<Schema> FeedbackSchema(const FeedbackInput& input) {
  ADRANK_ASSIGN_OR_RETURN(const FeatureLists lists, ParseLists(input));
  return FeedbackColumns(lists.user, lists.ad).schema();
}

}  // namespace adrank
