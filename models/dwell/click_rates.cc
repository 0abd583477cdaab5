#include "models/dwell/click_rates.h"

#include <algorithm>
#include <numeric>

#include "core/bill/charge.h"
#include "core/model/limits.h"

namespace adrank {
namespace {

struct Cut {
  Cut(const v1::App& app, std::string_view segment)
      : threshold_ms(app.threshold_ms()), resolution_ms(app.dwell_resolution_ms()) {
    const auto own = std::ranges::lower_bound(app.segments(), segment, {}, &v1::Segment::segment);
    if (own == app.segments().end() || own->segment() != segment) return;
    threshold_ms = own->threshold_ms();
    resolution_ms = own->dwell_resolution_ms();
  }

  bool Flags(int64_t dwell_ms) const { return IsAccidental(dwell_ms, threshold_ms, resolution_ms); }

  double ShareUnder(int64_t dwell_ms) const {
    const int32_t width = resolution_ms > 1 && dwell_ms % resolution_ms == 0 ? resolution_ms : 1;
    return std::clamp(static_cast<double>(threshold_ms - dwell_ms) / width, 0.0, 1.0);
  }

  int32_t threshold_ms;
  int32_t resolution_ms;
};

Tally TallyOf(const AppClicks& app, const v1::App& terms, std::string_view ad_id) {
  Tally tally;
  for (const AdEntry& entry : std::ranges::equal_range(app.ads, ad_id, {}, &AdEntry::ad_id)) {
    const Cut cut(terms, entry.segment);
    entry.clicks->bins.ForEach(
        [&](uint32_t, int64_t count) { tally.measured += static_cast<double>(count); });
    entry.clicks->short_ms.ForEach([&](uint32_t ms, int64_t count) {
      tally.accidental += static_cast<double>(count) * cut.ShareUnder(ms);
    });
  }
  return tally;
}

}  // namespace

Flagged CountFlagged(const AppClicks& app, const v1::App& terms) {
  Flagged flagged;
  for (const auto& [name, segment] : app.segments) {
    const Cut cut(terms, name);
    segment.short_ms.ForEach([&](uint32_t ms, int64_t count) {
      flagged.verdicts += cut.Flags(ms) ? count : 0;
      flagged.clicks += static_cast<double>(count) * cut.ShareUnder(ms);
    });
    for (const auto& [ms, spend] : segment.short_spend_micros) {
      flagged.spend_micros += cut.Flags(ms) ? spend : 0;
    }
  }
  return flagged;
}

double AccidentalByMixture(const ThresholdFit& fit, const Flagged& flagged, ThresholdRule rule) {
  const double measured = std::reduce(fit.bins.begin(), fit.bins.end());
  if (!fit.pooled_first_is_accidental) {
    return std::min(measured, flagged.clicks * (rule == ThresholdRule::kCenter ? 2 : 1));
  }
  const Histogram histogram = ToHistogram(fit.bins, fit.resolution_ms);
  const double too_short_to_fit =
      measured - histogram.total() - fit.bins[DwellEdgesMs().size() - 1];
  return std::min(measured, too_short_to_fit + ComponentCounts(histogram, *fit.pooled)[0]);
}

std::pair<Tally, Tally> CountCommonAds(const AppClicks& app, const v1::App& app_terms,
                                       const AppClicks& pivot, const v1::App& pivot_terms) {
  std::pair<Tally, Tally> totals;
  for (size_t i = 0; i < app.ads.size(); ++i) {
    if (i > 0 && app.ads[i].ad_id == app.ads[i - 1].ad_id) continue;
    const Tally here = TallyOf(app, app_terms, app.ads[i].ad_id);
    if (here.measured < kMinClicksForDiscount) continue;
    const Tally there = TallyOf(pivot, pivot_terms, app.ads[i].ad_id);
    if (there.measured < kMinClicksForDiscount) continue;
    totals.first = {totals.first.measured + here.measured,
                    totals.first.accidental + here.accidental};
    totals.second = {totals.second.measured + there.measured,
                     totals.second.accidental + there.accidental};
  }
  return totals;
}

}  // namespace adrank
