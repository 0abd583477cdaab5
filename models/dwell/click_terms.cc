#include "models/dwell/click_terms.h"

#include <tbb/parallel_for.h>

#include <mutex>
#include <set>

#include "core/base/text.h"
#include "core/model/limits.h"
#include "models/dwell/discounts.h"

namespace adrank {

void ClickTerms::ForEachLogged(const std::function<void(int)>& fit) const {
  const auto work = [](const AppClicks& app) { return static_cast<double>(app.ads.size() + 1); };
  double total = 0;
  for (const AppClicks& app : logged) total += work(app);
  std::mutex mutex;
  double done = 0;
  tbb::parallel_for(0, logged_count(), [&](int i) {
    fit(i);
    if (!options.progress) return;
    const std::lock_guard lock(mutex);
    done += work(logged[i]);
    options.progress("fitting thresholds", done / total);
  });
}

void ClickTerms::SetDefaultThreshold(std::vector<double> own_ms) {
  for (int i = logged_count(); i < model.apps_size(); ++i) {
    if (HasThreshold(model.apps(i))) own_ms.push_back(model.apps(i).threshold_ms());
  }
  const auto median =
      own_ms.empty() ? kPaperThresholdMs : static_cast<int32_t>(std::lround(Quantile(own_ms, 0.5)));
  model.set_default_threshold_ms(std::min(median, kExactBelowMs));
  for (v1::App& app : *model.mutable_apps()) {
    if (app.threshold_source() != v1::DEFAULT) continue;
    // Where the dwells themselves mean nothing, any threshold would get most clicks waived.
    const v1::CannotTellCause cause = app.cannot_tell();
    const bool meaningless =
        cause == v1::DWELL_TOO_COARSE || cause == v1::ZEROS_FOR_MISSING || cause == v1::POOR_FIT;
    app.set_threshold_ms(meaningless ? 0 : model.default_threshold_ms());
  }
}

absl::StatusOr<int> ClickTerms::NamedPivot() const {
  const std::string& name = options.discounts.pivot;
  const auto found = std::ranges::find(model.apps(), name, &v1::App::app_id);
  if (found != model.apps().end() && found->cannot_tell() != v1::CANNOT_TELL_CAUSE_UNSPECIFIED) {
    return Invalid("--pivot {} is an app whose dwell cannot be trusted ({}); name another, or none",
                   Quoted(name), v1::CannotTellCause_Name(found->cannot_tell()));
  }
  if (found == model.apps().end() || !found->statistics().has_nacr() ||
      std::max<double>(found->statistics().measured_clicks(),
                       found->statistics().effective_clicks()) < kMinClicksForDiscount) {
    return Invalid("--pivot {} is not an app with at least {} measured clicks in the log",
                   Quoted(name), kMinClicksForDiscount);
  }
  return static_cast<int>(found - model.apps().begin());
}

void ClickTerms::SetPivot(int pivot) {
  std::vector<double> factors;
  for (int i = 0; i < logged_count(); ++i) {
    if (i != pivot) factors.push_back(model.apps(i).discount_factor());
  }
  v1::App& app = *model.mutable_apps(pivot);
  model.set_pivot_app_id(app.app_id());
  const double factor =
      PivotFactor(NacrOf(app), options.discounts.pivot_limit.value_or(1), factors);
  app.set_discount_factor(factor);
  SetInterval({factor, factor, 1}, *app.mutable_discount_factor_interval());
}

void ClickTerms::KeepHistogram(int app, const BinCounts& bins, int32_t resolution_ms,
                               const v1::DwellMixture& mixture, bool first_is_accidental) {
  constexpr double kLeastClicks = 20;  // Fewer make no picture.
  if (!options.histograms) return;
  const Histogram histogram = ToHistogram(bins, resolution_ms, {.merge_empty = false});
  if (histogram.total() < kLeastClicks) return;
  v1::ClickFitResult::DwellHistogram& kept = *result.mutable_apps(app)->mutable_histogram();
  for (const double edge : histogram.edges)
    kept.add_edges_seconds(std::round(1000 * std::exp(edge)) / 1000);
  kept.mutable_clicks()->Add(histogram.counts.begin(), histogram.counts.end());
  if (mixture.components_size() > 0) *kept.mutable_mixture() = mixture;
  kept.set_first_is_accidental(first_is_accidental);
}

bool HasThreshold(const v1::App& app) {
  const v1::ThresholdSource source = app.threshold_source();
  return source == v1::FITTED || source == v1::POOLED || source == v1::SHARED;
}

std::vector<Week> RecentWeeks(const AppClicks& app) {
  // Each week is a fit of its own, and a table has room for no more.
  constexpr size_t kWeeks = 8;
  std::set<Week> weeks;
  for (const auto& [name, segment] : app.segments) {
    Day last = kNoDay;
    segment.by_day.ForEach([&](uint32_t key, int64_t) {
      const Day day = DayAndSlot::Unpack(key).day;
      if (std::exchange(last, day) != day) weeks.insert(WeekOf(day));
    });
  }
  while (weeks.size() > kWeeks) weeks.erase(weeks.begin());
  return weeks.size() > 1 ? std::vector(weeks.begin(), weeks.end()) : std::vector<Week>();
}

void AddWeek(Week week, double threshold_ms, v1::ClickFitResult::AppFit& app) {
  v1::ClickFitResult::Week& added = *app.add_weeks();
  added.set_monday(FormatIsoDate(MondayOf(week)));
  added.set_threshold_ms(static_cast<int32_t>(threshold_ms));
}

Estimate NacrOf(const v1::App& app) {
  const v1::ClickStatistics& seen = app.statistics();
  return {seen.nacr(), seen.nacr_interval().lower(), seen.nacr_interval().upper()};
}

void SetNacr(const Estimate& nacr, v1::App& app) {
  app.mutable_statistics()->set_nacr(nacr.value);
  SetInterval(nacr, *app.mutable_statistics()->mutable_nacr_interval());
}

void SetInterval(const Estimate& estimate, v1::Interval& interval) {
  interval.set_lower(estimate.lower);
  interval.set_upper(estimate.upper);
}

}  // namespace adrank
