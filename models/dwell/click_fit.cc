#include "models/dwell/click_fit.h"

#include <tbb/parallel_for.h>

#include <mutex>
#include <set>

#include "core/base/text.h"
#include "core/model/limits.h"
#include "models/dwell/discounts.h"

namespace adrank {
namespace {

// Stability is shown for the last weeks only, so that the time does not grow with their square.
constexpr size_t kWeeksShown = 8;

void SetInterval(const Estimate& estimate, v1::Interval& interval) {
  interval.set_lower(estimate.lower);
  interval.set_upper(estimate.upper);
}

// `Unit` is v1::App or v1::Segment.
template <typename Unit>
void SetThreshold(const ThresholdFit& fit, Unit& unit) {
  unit.set_threshold_ms(static_cast<int32_t>(fit.threshold_ms.value));
  unit.set_threshold_source(fit.source);
  if (fit.resolution_ms > 1) unit.set_dwell_resolution_ms(fit.resolution_ms);
  if (fit.has_own_threshold()) SetInterval(fit.threshold_ms, *unit.mutable_threshold_interval_ms());
  if (fit.pooled_first_is_accidental) *unit.mutable_mixture() = ToProto(*fit.pooled);
  if (fit.long_click_ms) unit.set_long_click_ms(*fit.long_click_ms);
}

bool HasThreshold(const v1::App& app) {
  const v1::ThresholdSource source = app.threshold_source();
  return source == v1::FITTED || source == v1::POOLED || source == v1::SHARED;
}

std::set<uint16_t> RecentWeeks(const AppClicks& app) {
  std::set<uint16_t> weeks;
  for (const AdEntry& entry : app.ads) {
    uint32_t last = 0;
    entry.clicks->bins.ForEach([&](uint32_t key, int64_t) {
      if (std::exchange(last, key / 256) != key / 256) weeks.insert(last);
    });
  }
  while (weeks.size() > kWeeksShown) weeks.erase(weeks.begin());
  return weeks.size() > 1 ? weeks : std::set<uint16_t>();
}

void FitApp(const AppClicks& clicks, const ThresholdOptions& options, ClickFindings::App& found,
            v1::App& app) {
  app.set_app_id(clicks.app_id);
  found.fit = FitThreshold(clicks, {}, options);
  SetThreshold(found.fit, app);
  for (const auto& [name, unused] : clicks.segments) {
    if (name.empty() || clicks.segments.size() == 1) continue;
    const ThresholdFit fit = FitThreshold(clicks, {.segment = name}, options);
    if (fit.source == v1::DEFAULT) continue;  // The app's threshold is the better guess.
    v1::Segment& segment = *app.add_segments();
    segment.set_segment(name);
    SetThreshold(fit, segment);
  }
  if (!found.fit.has_own_threshold()) return;
  for (const uint16_t week : RecentWeeks(clicks)) {
    const ThresholdFit fit = FitThreshold(clicks, {.week = week}, options);
    if (fit.has_own_threshold()) found.weekly_threshold_ms[week] = fit.threshold_ms.value;
  }
}

// The steps of FitClicks, over the state that they share.
class ClickFit {
 public:
  ClickFit(const ClickCounts& counts, const ClickFitOptions& options, const v1::Model& previous,
           v1::Model& model)
      : logged_(counts.apps), options_(options), previous_(previous), model_(model) {}

  absl::StatusOr<ClickFindings> Run() {
    FitThresholds();
    CarryOverAbsentApps();
    SetDefaultThreshold();
    if (options_.shared_threshold) {
      const auto largest = std::ranges::max_element(
          logged_, {}, [](const AppClicks& app) { return app.Sum(&SegmentClicks::measured); });
      ADRANK_RETURN_IF_ERROR(ShareThresholdOf(static_cast<int>(largest - logged_.begin())));
    }
    MeasureRates();
    ADRANK_ASSIGN_OR_RETURN(
        const std::optional<size_t> pivot,
        ChoosePivot(candidates_, options_.discounts.pivot, previous_.pivot_app_id()));
    if (pivot) ADRANK_RETURN_IF_ERROR(SetDiscounts(static_cast<int>(*pivot)));
    findings_.conversions = CheckConversions(logged_);
    return std::move(findings_);
  }

 private:
  int logged_count() const { return static_cast<int>(logged_.size()); }

  void FitThresholds() {
    ThresholdOptions thresholds = options_.thresholds;
    if (options_.choose_family) findings_.mean_aic_by_family = MeanAicByFamily(logged_);
    if (const auto& means = findings_.mean_aic_by_family) {
      thresholds.family = static_cast<v1::DwellFamily>(
          v1::LOG_NORMAL + (std::ranges::min_element(*means) - means->begin()));
    }
    findings_.family = thresholds.family;
    findings_.apps.resize(logged_.size());
    double total = 0;
    for (const AppClicks& app : logged_) {
      model_.add_apps()->set_discount_factor(1);
      total += static_cast<double>(app.ads.size() + 1);
    }
    std::mutex mutex;
    double done = 0;
    tbb::parallel_for(0, logged_count(), [&](int i) {
      FitApp(logged_[i], thresholds, findings_.apps[i], *model_.mutable_apps(i));
      const std::lock_guard lock(mutex);
      done += static_cast<double>(logged_[i].ads.size() + 1);
      if (options_.progress) options_.progress("fitting thresholds", done / total);
    });
  }

  void CarryOverAbsentApps() {
    for (const v1::App& app : previous_.apps()) {
      if (!std::ranges::binary_search(logged_, app.app_id(), {}, &AppClicks::app_id))
        *model_.add_apps() = app;
    }
  }

  void SetDefaultThreshold() {
    std::vector<double> own;
    for (const v1::App& app : model_.apps()) {
      if (HasThreshold(app)) own.push_back(app.threshold_ms());
    }
    const auto median =
        own.empty() ? kPaperThresholdMs : static_cast<int32_t>(std::lround(Quantile(own, 0.5)));
    model_.set_default_threshold_ms(std::min(median, kExactBelowMs));
    for (v1::App& app : *model_.mutable_apps()) {
      if (app.threshold_source() == v1::DEFAULT)
        app.set_threshold_ms(model_.default_threshold_ms());
    }
  }

  absl::Status ShareThresholdOf(int source) {
    const v1::App giver = model_.apps(source);
    if (!HasThreshold(giver) || giver.threshold_ms() > kExactBelowMs) {
      return Invalid(
          "app {} has no fitted threshold ({}) to share with the others; fit one per app",
          Quoted(giver.app_id()), v1::ThresholdSource_Name(giver.threshold_source()));
    }
    model_.set_default_threshold_ms(giver.threshold_ms());
    for (int i = 0; i < logged_count(); ++i) {
      v1::App& app = *model_.mutable_apps(i);
      app.clear_segments();
      if (i == source) continue;
      app.set_threshold_ms(giver.threshold_ms());
      app.set_threshold_source(v1::SHARED);
      app.clear_threshold_interval_ms();
    }
    return absl::OkStatus();
  }

  Estimate Nacr(double clicks, double accidental) const {
    return Proportion(std::max(0.0, clicks - accidental), clicks, options_.discounts.interval);
  }

  void MeasureRates() {
    findings_.spend_is_money = std::ranges::all_of(logged_, [](const AppClicks& app) {
      return app.Sum(&SegmentClicks::priced) == app.Sum(&SegmentClicks::clicks);
    });
    candidates_.clear();
    for (int i = 0; i < model_.apps_size(); ++i) {
      if (i < logged_count()) MeasureApp(logged_[i], findings_.apps[i], *model_.mutable_apps(i));
      const v1::App& app = model_.apps(i);
      const v1::ClickStatistics& seen = app.statistics();
      // An app that is absent from the log can stay the pivot, but cannot become it.
      const bool eligible = i < logged_count() || app.app_id() == previous_.pivot_app_id();
      candidates_.push_back(
          {app.app_id(),
           eligible && seen.has_nacr() && HasThreshold(app),
           seen.measured_clicks(),
           {seen.nacr(), seen.nacr_interval().lower(), seen.nacr_interval().upper()}});
    }
  }

  void MeasureApp(const AppClicks& clicks, ClickFindings::App& found, v1::App& app) {
    found.flagged = CountFlagged(clicks, app);
    v1::ClickStatistics& seen = *app.mutable_statistics();
    seen.set_clicks(clicks.Sum(&SegmentClicks::clicks));
    seen.set_measured_clicks(clicks.Sum(&SegmentClicks::measured));
    seen.set_accidental_clicks(found.flagged.verdicts);
    const auto all = static_cast<double>(seen.clicks());
    const auto measured = static_cast<double>(seen.measured_clicks());
    seen.set_unmeasured_share((all - measured) / all);
    if (measured > 0) {
      const Estimate nacr =
          Nacr(options_.discounts.unmeasured_as_valid ? all : measured,
               options_.discounts.nacr_from_mixture
                   ? AccidentalByMixture(found.fit, found.flagged, options_.thresholds.rule)
                   : found.flagged.clicks);
      seen.set_nacr(nacr.value);
      SetInterval(nacr, *seen.mutable_nacr_interval());
    }
    double spend_micros = 0;
    for (const auto& [name, segment] : clicks.segments) {
      spend_micros += segment.spend_micros;
      findings_.newest = std::max(findings_.newest, segment.newest);
    }
    found.spend = findings_.spend_is_money ? spend_micros : all;
    found.flagged_spend = findings_.spend_is_money ? found.flagged.spend_micros
                                                   : static_cast<double>(found.flagged.verdicts);
  }

  absl::Status SetDiscounts(int pivot) {
    model_.set_pivot_app_id(model_.apps(pivot).app_id());
    if (options_.discounts.common_ads) {
      if (pivot >= logged_count()) {
        return Invalid("--common-ads needs the clicks of the pivot, {}",
                       Quoted(model_.pivot_app_id()));
      }
      ADRANK_RETURN_IF_ERROR(ShareThresholdOf(pivot));
      MeasureRates();
    }
    std::vector<double> factors;
    for (int i = 0; i < logged_count(); ++i) {
      if (i == pivot) continue;
      factors.push_back(FactorOf(i, pivot));
      model_.mutable_apps(i)->set_discount_factor(factors.back());
    }
    model_.mutable_apps(pivot)->set_discount_factor(
        PivotFactor(candidates_[pivot].nacr, options_.discounts.pivot_limit.value_or(1), factors));
    return absl::OkStatus();
  }

  double FactorOf(int app, int pivot) const {
    if (!options_.discounts.common_ads) {
      return DiscountFactor(candidates_[app].nacr, candidates_[pivot].nacr,
                            static_cast<double>(candidates_[app].measured_clicks));
    }
    const auto [here, there] =
        CountCommonAds(logged_[app], model_.apps(app), logged_[pivot], model_.apps(pivot));
    if (here.measured == 0) return 1;
    return DiscountFactor(Nacr(here.measured, here.accidental),
                          Nacr(there.measured, there.accidental), here.measured);
  }

  const std::vector<AppClicks>& logged_;
  const ClickFitOptions& options_;
  const v1::Model& previous_;
  v1::Model& model_;
  ClickFindings findings_;
  std::vector<PivotCandidate> candidates_;  // By position in the model.
};

}  // namespace

absl::StatusOr<ClickFindings> FitClicks(const ClickCounts& counts, const ClickFitOptions& options,
                                        const v1::Model& previous, v1::Model& model) {
  return ClickFit(counts, options, previous, model).Run();
}

}  // namespace adrank
