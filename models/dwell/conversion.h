// The check that dwell predicts conversion (section 2.1 of the paper), on x = ln(dwell in seconds).
#pragma once

#include <array>
#include <optional>
#include <span>

#include "models/dwell/click_counts.h"

namespace adrank {

struct ConversionCheck {
  struct Sample {
    double clicks = 0;
    double mean = 0;
    double deviation = 0;
  };
  struct Line {
    double intercept = 0;
    double slope = 0;
    double slope_error = 0;
    double aic = 0;
  };

  std::array<Sample, 2> samples;  // Not converted, and converted.
  double t = 0;                   // Welch's.
  double p = 1;                   // Two-tailed.
  // Least squares. Its AIC takes the line as a probability: one from a normal density, as R's lm
  // gives, could not be compared with the logit's.
  Line linear;
  Line logit;
};

// Leaves out zero dwell, and takes each click at the middle of its bin. Empty unless at least two
// clicks of each kind, with differing dwell, are left.
std::optional<ConversionCheck> CheckConversions(std::span<const AppClicks> apps);

}  // namespace adrank
