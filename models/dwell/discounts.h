// From non-accidental click rates (NACR) to the pivot and the discount factors.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "models/stats/inference.h"

namespace adrank {

// Our reconstruction of the paper's Equation 14. It is above 1 only if the app is surely better
// than the pivot, and otherwise gives the app the benefit of the doubt.
double NacrRatio(const Estimate& app, const Estimate& pivot);

struct PivotCandidate {
  std::string app_id;
  bool has_threshold = false;  // Not the default one, and not 0 for want of a component.
  int64_t measured_clicks = 0;
  Estimate nacr;
};

// The vote's pivot: its position, or nothing if no app has a threshold. The `previous` one stays
// unless a challenger is surely better.
std::optional<int> ChoosePivot(std::span<const PivotCandidate> apps, const std::string& previous);

// In the millionths in which Bill applies it.
double RoundedFactor(double factor);

// A 95% interval for the ratio of two rates, cut off at 1, and widened to hold `factor`.
Estimate FactorInterval(double factor, const Estimate& app, const Estimate& pivot);

// The vote's factor, rounded. `measured_clicks` are the app's.
double DiscountFactor(const Estimate& app, const Estimate& pivot, double measured_clicks);

// 1, unless the pivot's accidental rate is surely above `limit`. Then it is the mildest of the
// other apps' discounts or, if none has one, what brings the pivot back to the limit.
double PivotFactor(const Estimate& pivot, double limit, std::span<const double> other_factors);

}  // namespace adrank
