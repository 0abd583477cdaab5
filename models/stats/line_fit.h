// Regressions of a yes-or-no outcome on one number. FitRegression is for categories only.
#pragma once

#include <Eigen/Core>

namespace adrank {

// At each value of x, some trials and the successes among them.
struct BinnedOutcomes {
  Eigen::ArrayXd x;
  Eigen::ArrayXd trials;
  Eigen::ArrayXd successes;
};

struct LineFit {
  double intercept = 0;
  double slope = 0;
  double slope_error = 0;
  double aic = 0;  // With the fitted value as a probability, so that the two kinds can be compared.
};

// Both need trials at two values of x, and three trials in all.
LineFit FitLeastSquares(const BinnedOutcomes& outcomes);
LineFit FitLogOdds(const BinnedOutcomes& outcomes);

}  // namespace adrank
