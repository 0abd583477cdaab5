#include "models/fit/fit.h"

#include <fmt/format.h>

#include <utility>

#include "cli/report/click_sections.h"
#include "cli/report/hide_sections.h"
#include "cli/report/model_sections.h"
#include "core/base/text.h"
#include "core/model/model_file.h"
#include "models/dwell/click_log.h"

namespace adrank {
namespace {

// The two halves are fitted one after the other, so that only one log's counts are in memory.
class ModelFit {
 public:
  explicit ModelFit(const FitOptions& options) : options_(options) {}

  absl::StatusOr<FitResult> Run() {
    // A mistyped path or list should not surface only after the clicks have been read.
    ADRANK_RETURN_IF_ERROR(FeedbackSchema(options_.feedback, SqlEngine::kDuckDb).status());
    ADRANK_RETURN_IF_ERROR(ListLogFiles(options_.feedback.paths).status());
    ADRANK_RETURN_IF_ERROR(ListLogFiles(options_.feedback.ad_table_paths).status());

    v1::Model& model = result_.model;
    const v1::Model& previous = options_.previous;
    if (options_.click_paths.empty()) {
      model.set_default_threshold_ms(previous.has_default_threshold_ms()
                                         ? previous.default_threshold_ms()
                                         : kPaperThresholdMs);
      *model.mutable_apps() = previous.apps();
      model.set_pivot_app_id(previous.pivot_app_id());
    } else {
      ADRANK_RETURN_IF_ERROR(FitClickHalf());
    }
    if (options_.feedback.paths.empty()) {
      model.set_default_hide_rate(previous.default_hide_rate());
      *model.mutable_ads() = previous.ads();
      if (previous.has_feature_model()) *model.mutable_feature_model() = previous.feature_model();
    } else {
      ADRANK_RETURN_IF_ERROR(FitHideHalf());
    }
    ADRANK_RETURN_IF_ERROR(options_.logs.columns.CheckAllFound());
    // New logs without dates leave the age unknown, rather than that of the previous model for
    // ever.
    if (newest_)
      model.set_newest_data_date(std::max(FormatIsoDate(*newest_), previous.newest_data_date()));
    model.set_version(options_.version);
    ADRANK_ASSIGN_OR_RETURN(result_.file_bytes, EncodeModel(model));
    Describe();
    return std::move(result_);
  }

 private:
  void Progress(std::string_view task) const {
    if (options_.logs.progress) options_.logs.progress(task, -1);
  }

  absl::Status FitClickHalf() {
    ADRANK_ASSIGN_OR_RETURN(const ClickLog log, ReadClickLog(options_.click_paths, options_.logs,
                                                             options_.clicks.discounts.common_ads));
    read_.push_back(DescribeRows("click log", log.rows));
    ClickFitOptions options = options_.clicks;
    options.progress = options_.logs.progress;
    ADRANK_ASSIGN_OR_RETURN(clicks_,
                            FitClicks(log.counts, options, options_.previous, result_.model));
    newest_ = std::max(newest_, clicks_->newest);
    warnings_ = ClickWarnings(*clicks_, result_.model);
    if (const int64_t carried = result_.model.apps_size() - std::ssize(clicks_->apps);
        carried > 0) {
      read_.push_back(fmt::format("Apps without clicks that keep their previous terms: {}.",
                                  WithCommas(carried)));
    }
    return absl::OkStatus();
  }

  absl::Status FitHideHalf() {
    ADRANK_ASSIGN_OR_RETURN(const Feedback feedback,
                            ReadFeedback(options_.feedback, options_.logs));
    read_.push_back(DescribeRows("feedback log", feedback.rows));
    if (feedback.ad_table_rows) read_.push_back(DescribeRows("ad table", *feedback.ad_table_rows));
    newest_ = std::max(newest_, feedback.newest);
    Progress("fitting hide rates");
    ADRANK_ASSIGN_OR_RETURN(const HideFit fit,
                            FitHideRates(feedback.table, feedback.features, options_.hides));
    SetHideRates(feedback, fit);

    std::ranges::copy(fit.warnings, std::back_inserter(warnings_));
    if (feedback.ads_without_features > 0) {
      warnings_.push_back(
          fmt::format("Ads that are in the feedback log but not in the ad table, and so have "
                      "unknown features: {}.",
                      WithCommas(feedback.ads_without_features)));
    }
    if (options_.feedback.user_features.empty() &&
        options_.hides.model != HideModel::kUncorrected) {
      warnings_.emplace_back(
          "Without --user-features, the rates are not corrected for whom each ad was shown to.");
    }
    hide_sections_ = {HideModelSection(feedback, fit)};
    if (!options_.analyze) return absl::OkStatus();
    Progress("analyzing feedback");
    ADRANK_ASSIGN_OR_RETURN(std::vector<Section> analyses,
                            AnalyzeFeedback(feedback, fit, options_.hides));
    std::ranges::move(analyses, std::back_inserter(hide_sections_));
    return absl::OkStatus();
  }

  // An ad without impressions in this log keeps its previous rate, which has its own effect in it.
  void SetHideRates(const Feedback& feedback, const HideFit& fit) {
    v1::Model& model = result_.model;
    model.set_default_hide_rate(fit.network_mean);
    *model.mutable_feature_model() = fit.feature_model;
    for (size_t i = 0; i < feedback.ad_ids.size(); ++i) {
      v1::Ad& ad = *model.add_ads();
      ad.set_ad_id(feedback.ad_ids[i]);
      ad.set_hide_rate(fit.rates[i]);
    }
    int64_t carried = 0;
    int64_t dropped = 0;
    for (const v1::Ad& ad : options_.previous.ads()) {
      const auto found = std::ranges::lower_bound(feedback.ad_ids, ad.ad_id());
      const auto i = static_cast<int>(found - feedback.ad_ids.begin());
      const bool listed = found != feedback.ad_ids.end() && *found == ad.ad_id();
      if (listed && !feedback.table.RowsOf(i).empty()) continue;
      if (!listed && std::cmp_greater_equal(ad.absent_fits(), options_.keep_absent_fits)) {
        ++dropped;
        continue;
      }
      v1::Ad& kept = *(listed ? model.mutable_ads(i) : model.add_ads());
      kept.set_ad_id(ad.ad_id());
      kept.set_hide_rate(ad.hide_rate());
      if (!listed) kept.set_absent_fits(ad.absent_fits() + 1);
      ++carried;
    }
    if (carried > 0)
      read_.push_back(fmt::format("Ads without impressions that keep their previous rates: {}.",
                                  WithCommas(carried)));
    if (dropped > 0)
      read_.push_back(fmt::format("Ads dropped for being absent past --keep-absent-fits: {}.",
                                  WithCommas(dropped)));
  }

  void Describe() {
    constexpr size_t kWarningsShown = 10;
    std::vector<Section>& sections = result_.sections;
    sections = DescribeModel(result_.model);
    sections.front().note += fmt::format(".\n{}", fmt::join(read_, "\n"));
    if (clicks_) {
      AddExpectedDiscounts(*clicks_, result_.model, sections[1]);
      const std::vector<Section> found =
          DescribeClickFit(*clicks_, result_.model, options_.analyze);
      sections.insert(sections.end() - 1, found.begin(), found.end());
    }
    std::ranges::move(hide_sections_, std::back_inserter(sections));
    if (warnings_.size() > kWarningsShown) {
      warnings_[kWarningsShown] =
          fmt::format("... and {} more.", warnings_.size() - kWarningsShown);
      warnings_.resize(kWarningsShown + 1);
    }
    if (!warnings_.empty())
      sections.push_back({"Worth a look", fmt::format("  {}", fmt::join(warnings_, "\n  "))});
  }

  const FitOptions& options_;
  FitResult result_;
  std::optional<std::chrono::sys_days> newest_;
  std::vector<std::string> read_;
  std::vector<std::string> warnings_;
  std::optional<ClickFindings> clicks_;
  std::vector<Section> hide_sections_;
};

}  // namespace

absl::StatusOr<FitResult> Fit(const FitOptions& options) { return ModelFit(options).Run(); }

}  // namespace adrank
