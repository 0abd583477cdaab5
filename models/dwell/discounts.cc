#include "models/dwell/discounts.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/bill/charge.h"
#include "core/model/limits.h"

namespace adrank {
namespace {

constexpr int64_t kMinPivotClicks = 10'000;

double Rounded(double factor) { return ToMillionths(factor) / static_cast<double>(kMillion); }

}  // namespace

double NacrRatio(const Estimate& app, const Estimate& pivot) {
  if (pivot.upper <= 0) return 1;
  return std::max(app.lower / pivot.upper, std::min(1.0, app.upper / pivot.upper));
}

absl::StatusOr<std::optional<size_t>> ChoosePivot(std::span<const PivotCandidate> apps,
                                                  const std::string& named,
                                                  const std::string& previous) {
  const auto position = [&](auto at) { return std::optional<size_t>(at - apps.begin()); };
  if (!named.empty()) {
    const auto found = std::ranges::find(apps, named, &PivotCandidate::app_id);
    if (found == apps.end() || found->measured_clicks < kMinClicksForDiscount) {
      return Invalid("--pivot {} is not an app with at least {} measured clicks in the log",
                     Quoted(named), kMinClicksForDiscount);
    }
    return position(found);
  }
  const auto large = [](const PivotCandidate& app) {
    return app.measured_clicks >= kMinPivotClicks;
  };
  const auto best = std::ranges::max_element(apps, {}, [&](const PivotCandidate& app) {
    return std::tuple(app.has_threshold, large(app), large(app) ? app.nacr.lower : 0,
                      app.measured_clicks);
  });
  if (best == apps.end() || !best->has_threshold) return std::optional<size_t>();
  const auto holder = std::ranges::find(apps, previous, &PivotCandidate::app_id);
  // A holder that has dwindled has so wide an interval that nobody could pass it.
  const bool stays = holder != apps.end() && holder->has_threshold &&
                     (large(*holder) || !large(*best)) && best->nacr.lower <= holder->nacr.upper;
  return position(stays ? holder : best);
}

double DiscountFactor(const Estimate& app, const Estimate& pivot, double measured_clicks) {
  if (measured_clicks < kMinClicksForDiscount) return 1;
  return Rounded(std::min(1.0, NacrRatio(app, pivot)));
}

double PivotFactor(const Estimate& pivot, double limit, std::span<const double> other_factors) {
  if (1 - pivot.upper <= limit) return 1;
  std::optional<double> mildest;
  for (const double factor : other_factors) {
    if (factor < 1) mildest = std::max(factor, mildest.value_or(0));
  }
  return mildest.value_or(Rounded(pivot.upper / (1 - limit)));
}

}  // namespace adrank
