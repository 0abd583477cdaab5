#include "models/fit/hide_half.h"

#include <fmt/format.h>

#include <utility>

#include "cli/report/hide_sections.h"
#include "core/base/text.h"

namespace adrank {
namespace {

// An ad without impressions in this log keeps its previous rate, which has its own effect in it.
void SetHideRates(const Feedback& feedback, const HideFit& fit, const v1::Model& previous,
                  int keep_absent_fits, FitOutput& output) {
  v1::Model& model = output.model;
  model.set_default_hide_rate(fit.network_mean);
  *model.mutable_feature_model() = fit.feature_model;
  for (size_t i = 0; i < feedback.ad_ids.size(); ++i) {
    v1::Ad& ad = *model.add_ads();
    ad.set_ad_id(feedback.ad_ids[i]);
    ad.set_hide_rate(fit.rates[i]);
  }
  int64_t carried = 0;
  int64_t dropped = 0;
  for (const v1::Ad& ad : previous.ads()) {
    const auto found = std::ranges::lower_bound(feedback.ad_ids, ad.ad_id());
    const auto i = static_cast<int>(found - feedback.ad_ids.begin());
    const bool listed = found != feedback.ad_ids.end() && *found == ad.ad_id();
    if (listed && !feedback.table.RowsOf(i).empty()) continue;
    if (!listed && std::cmp_greater_equal(ad.absent_fits(), keep_absent_fits)) {
      ++dropped;
      continue;
    }
    v1::Ad& kept = *(listed ? model.mutable_ads(i) : model.add_ads());
    kept.set_ad_id(ad.ad_id());
    kept.set_hide_rate(ad.hide_rate());
    if (!listed) kept.set_absent_fits(ad.absent_fits() + 1);
    ++carried;
  }
  output.result.mutable_hides()->set_carried_ads(carried);
  output.result.mutable_hides()->set_dropped_ads(dropped);
}

}  // namespace

absl::Status CheckHideHalf(const HideHalfOptions& options) {
  ADRANK_RETURN_IF_ERROR(FeedbackSchema(options.feedback, SqlEngine::kDuckDb).status());
  ADRANK_RETURN_IF_ERROR(ListLogFiles(options.feedback.paths).status());
  return ListLogFiles(options.feedback.ad_table_paths).status();
}

absl::Status FitHideHalf(const HideHalfOptions& options, const FitContext& context,
                         FitOutput& output) {
  const v1::Model& previous = context.previous;
  if (options.feedback.paths.empty()) {
    output.model.set_default_hide_rate(previous.default_hide_rate());
    *output.model.mutable_ads() = previous.ads();
    if (previous.has_feature_model())
      *output.model.mutable_feature_model() = previous.feature_model();
    output.history.hides = context.history.hides;
    return absl::OkStatus();
  }
  const auto progress = [&](std::string_view task) {
    if (context.logs.progress) context.logs.progress(task, -1);
  };
  ADRANK_ASSIGN_OR_RETURN(const Feedback feedback, ReadFeedback(options.feedback, context.logs));
  output.newest = std::max(output.newest, feedback.newest);
  progress("fitting hide rates");
  ADRANK_ASSIGN_OR_RETURN(const HideFit fit,
                          FitHideRates(feedback.table, feedback.features, options.fit));
  SetHideRates(feedback, fit, previous, options.keep_absent_fits, output);

  std::vector<Section>& sections = output.hide_sections;
  sections = {{"", DescribeRows("feedback log", feedback.rows)}};
  if (feedback.ad_table_rows)
    sections[0].note += "\n" + DescribeRows("ad table", *feedback.ad_table_rows);
  sections.push_back(HideModelSection(feedback, fit));
  if (context.analyze) {
    progress("analyzing feedback");
    ADRANK_ASSIGN_OR_RETURN(std::vector<Section> analyses,
                            AnalyzeFeedback(feedback, fit, options.fit));
    std::ranges::move(analyses, std::back_inserter(sections));
  }
  std::vector<std::string> warnings = fit.warnings;
  if (feedback.ads_without_features > 0) {
    warnings.push_back(
        fmt::format("Ads that are in the feedback log but not in the ad table, and so have "
                    "unknown features: {}.",
                    WithCommas(feedback.ads_without_features)));
  }
  if (options.feedback.user_features.empty() && options.fit.model != HideModel::kUncorrected) {
    warnings.emplace_back(
        "Without --user-features, the rates are not corrected for whom each ad was shown to.");
  }
  if (!warnings.empty())
    sections.push_back({"Worth a look", fmt::format("  {}", fmt::join(warnings, "\n  "))});
  return absl::OkStatus();
}

}  // namespace adrank
