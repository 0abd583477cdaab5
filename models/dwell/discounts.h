// From non-accidental click rates (NACR) to the pivot and the discount factors.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "core/base/status.h"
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

// The position of the pivot, or nothing if no app has a threshold. A `named` pivot must be there.
// The `previous` one stays unless a challenger is surely better.
absl::StatusOr<std::optional<size_t>> ChoosePivot(std::span<const PivotCandidate> apps,
                                                  const std::string& named,
                                                  const std::string& previous);

// In millionths' precision. `measured_clicks` are the app's.
double DiscountFactor(const Estimate& app, const Estimate& pivot, double measured_clicks);

// 1, unless the pivot's accidental rate is surely above `limit`. Then it is the mildest of the
// other apps' discounts or, if none has one, what brings the pivot back to the limit.
double PivotFactor(const Estimate& pivot, double limit, std::span<const double> other_factors);

}  // namespace adrank
