#include "models/fit/hide_half.h"

#include <utility>

#include "models/hide/findings.h"
#include "models/hide/history.h"
#include "models/logs/log_summary.h"

namespace adrank {
namespace {

// A rate that comes without evidence, as from a model that was packed from JSON, counts for as much
// as so many hides. One new impression hardly moves it, and a day of real traffic replaces it.
constexpr double kInheritedHides = 3;
// Once its share of an ad's rate is smaller, it is forgotten.
constexpr double kNegligibleShare = 0.01;

// Brings the ads of the previous model into the new one, whose first ads are those of the feedback.
class AdCarrier {
 public:
  AdCarrier(const Feedback& feedback, const HideHalfOptions& options, v1::Model& model)
      : feedback_(feedback), options_(options), model_(model), kept_(feedback.ads.size(), true) {}

  void Carry(const v1::Model& previous, const v1::HideHistory& history, v1::HideFitResult& result) {
    const auto has_evidence = [&](const std::string& ad_id) {
      return feedback_.earlier_fit && std::ranges::binary_search(history.ad_ids(), ad_id);
    };
    for (const v1::Ad& was : previous.ads()) {
      const std::optional<size_t> ad = feedback_.FindAd(was.ad_id());
      if (ad && !has_evidence(was.ad_id())) Inherit(*ad, was.hide_rate(), 1);
      if (ad && !feedback_.ads[*ad].only_in_history) continue;
      if (std::cmp_greater_equal(was.absent_fits(), options_.keep_absent_fits)) {
        if (ad) kept_[*ad] = false;
        result.set_dropped_ads(result.dropped_ads() + 1);
        continue;
      }
      v1::Ad& carried = ad ? AdAt(*ad) : *model_.add_ads() = was;
      // The kinds are numbered anew in each model.
      if (!ad) carried.clear_kind();
      carried.set_absent_fits(was.absent_fits() + 1);
      result.set_carried_ads(result.carried_ads() + 1);
    }
    for (const v1::HideHistory::InheritedRate& old : history.inherited()) {
      if (const std::optional<size_t> ad = feedback_.FindAd(old.ad_id());
          ad && has_evidence(old.ad_id()))
        Inherit(*ad, old.hide_rate(), old.weight() * feedback_.recency.past_weight);
    }
  }

  void RemoveDroppedAds() {
    auto& ads = *model_.mutable_ads();
    int count = 0;
    for (int i = 0; i < ads.size(); ++i) {
      if (i >= std::ssize(kept_) || kept_[i]) ads.SwapElements(count++, i);
    }
    ads.DeleteSubrange(count, ads.size() - count);
  }

  std::string History(const Regression& fit) {
    v1::HideHistory history = Remember(feedback_, fit, kept_);
    history.mutable_inherited()->Swap(&inherited_);
    return history.SerializeAsString();
  }

 private:
  v1::Ad& AdAt(size_t ad) { return *model_.mutable_ads(static_cast<int>(ad)); }

  // The old rate gets the share w a / (a + h), where w is what is left of its weight, a is
  // kInheritedHides, and h is the hides that the ad's new impressions had or should have had.
  void Inherit(size_t ad, double rate, double weight) {
    const Feedback::Ad& counts = feedback_.ads[ad];
    v1::Ad& served = AdAt(ad);
    // The paper's estimators rate an ad by its features alone, once it has been shown.
    if (options_.fit.model != HideModel::kJoint && counts.impressions > 0) return;
    const double hides = counts.impressions * std::max(rate, served.hide_rate());
    const double share = weight * kInheritedHides / (kInheritedHides + hides);
    if (share < kNegligibleShare) return;
    served.set_hide_rate(std::lerp(served.hide_rate(), rate, share));
    v1::HideHistory::InheritedRate& stored = *inherited_.Add();
    stored.set_ad_id(served.ad_id());
    stored.set_hide_rate(rate);
    stored.set_weight(weight);
  }

  const Feedback& feedback_;
  const HideHalfOptions& options_;
  v1::Model& model_;
  std::vector<bool> kept_;  // By ad of the feedback.
  google::protobuf::RepeatedPtrField<v1::HideHistory::InheritedRate> inherited_;
};

void KeepPreviousHalf(const FitContext& context, FitOutput& output) {
  const v1::Model& previous = context.previous;
  output.model.set_default_hide_rate(previous.default_hide_rate());
  *output.model.mutable_ads() = previous.ads();
  if (previous.has_feature_model())
    *output.model.mutable_feature_model() = previous.feature_model();
  output.history.hides = context.history.hides;
}

}  // namespace

absl::Status CheckHideHalf(const HideHalfOptions& options) {
  ADRANK_RETURN_IF_ERROR(FeedbackSchema(options.feedback).status());
  ADRANK_RETURN_IF_ERROR(ListLogFiles(options.feedback.paths).status());
  ADRANK_RETURN_IF_ERROR(ListLogFiles(options.feedback.user_table_paths).status());
  return ListLogFiles(options.feedback.ad_table_paths).status();
}

absl::Status FitHideHalf(const HideHalfOptions& options, const FitContext& context,
                         FitOutput& output) {
  if (options.feedback.paths.empty()) {
    KeepPreviousHalf(context, output);
    return absl::OkStatus();
  }
  const auto progress = [&](std::string_view task) {
    if (context.logs.progress) context.logs.progress(task, -1);
  };
  // The paper's estimators have no memory, and weigh all days alike unless they are told otherwise.
  const bool remembers = options.fit.model == HideModel::kJoint;
  ADRANK_ASSIGN_OR_RETURN(const v1::HideHistory history,
                          ParseHideHistory(remembers ? context.history.hides : std::string_view()));
  ADRANK_ASSIGN_OR_RETURN(
      const Feedback feedback,
      ReadFeedback(options.feedback, context.logs,
                   remembers ? context.half_life_days : context.half_life_days.value_or(kNoDecay),
                   history));
  output.newest = std::max(output.newest, feedback.newest);
  auto& warnings = *output.result.mutable_warnings();
  for (const RowCounts& log : feedback.logs)
    *output.result.add_logs() = SummarizeLog(log, warnings);

  progress("fitting hide rates");
  ADRANK_ASSIGN_OR_RETURN(const HideFit fit, FitHideRates(feedback, options.fit));
  fit.AddTo(feedback, output.model);
  v1::HideFitResult& result = *output.result.mutable_hides();
  AdCarrier carrier(feedback, options, output.model);
  carrier.Carry(context.previous, history, result);
  result.MergeFrom(DescribeHideFit(feedback, fit, options.fit, output.model));
  carrier.RemoveDroppedAds();
  if (remembers) output.history.hides = carrier.History(fit.model.selection.fit);

  WarnOfHideFit(feedback, fit, options.fit, warnings);
  if (remembers && !feedback.earlier_fit && !context.previous.ads().empty())
    Warn(warnings, v1::Warning::NO_HIDE_HISTORY);
  if (!context.analyze) return absl::OkStatus();
  progress("analyzing feedback");
  return AnalyzeFeedback(feedback, fit, options.fit, result);
}

}  // namespace adrank
