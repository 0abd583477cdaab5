#include "models/dwell/discounts.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/model/limits.h"
#include "core/model/terms.h"

namespace adrank {
namespace {

constexpr int64_t kMinPivotClicks = 10'000;

}  // namespace

double NacrRatio(const Estimate& app, const Estimate& pivot) {
  if (pivot.upper <= 0) return 1;
  return std::max(app.lower / pivot.upper, std::min(1.0, app.upper / pivot.upper));
}

double RoundedFactor(double factor) { return ToMillionths(factor) / static_cast<double>(kMillion); }

// The two rates are independent, so their margins add in squares.
Estimate FactorInterval(double factor, const Estimate& app, const Estimate& pivot) {
  if (pivot.value <= 0) return {factor, 0, 1};
  const double ratio = app.value / pivot.value;
  const double lower =
      ratio - std::hypot(app.value - app.lower, ratio * (pivot.upper - pivot.value)) / pivot.value;
  const double upper =
      ratio + std::hypot(app.upper - app.value, ratio * (pivot.value - pivot.lower)) / pivot.value;
  return {factor, RoundedFactor(std::clamp(lower, 0.0, factor)),
          RoundedFactor(std::clamp(upper, factor, 1.0))};
}

std::optional<int> ChoosePivot(std::span<const PivotCandidate> apps, const std::string& previous) {
  const auto large = [](const PivotCandidate& app) {
    return app.measured_clicks >= kMinPivotClicks;
  };
  const auto best = std::ranges::max_element(apps, {}, [&](const PivotCandidate& app) {
    return std::tuple(app.has_threshold, large(app), large(app) ? app.nacr.lower : 0,
                      app.measured_clicks);
  });
  if (best == apps.end() || !best->has_threshold) return std::nullopt;
  const auto holder = std::ranges::find(apps, previous, &PivotCandidate::app_id);
  // A holder that has dwindled has so wide an interval that nobody could pass it.
  const bool stays = holder != apps.end() && holder->has_threshold &&
                     (large(*holder) || !large(*best)) && best->nacr.lower <= holder->nacr.upper;
  return static_cast<int>((stays ? holder : best) - apps.begin());
}

double DiscountFactor(const Estimate& app, const Estimate& pivot, double measured_clicks) {
  if (measured_clicks < kMinClicksForDiscount) return 1;
  return RoundedFactor(std::min(1.0, NacrRatio(app, pivot)));
}

double PivotFactor(const Estimate& pivot, double limit, std::span<const double> other_factors) {
  if (1 - pivot.upper <= limit) return 1;
  std::optional<double> mildest;
  for (const double factor : other_factors) {
    if (factor < 1) mildest = std::max(factor, mildest.value_or(0));
  }
  return mildest.value_or(RoundedFactor(pivot.upper / (1 - limit)));
}

}  // namespace adrank
