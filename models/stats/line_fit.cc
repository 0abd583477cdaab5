#include "models/stats/line_fit.h"

#include <cmath>

namespace adrank {
namespace {

using Eigen::ArrayXd;

// Weighted least squares, given each bin's weight and its weight times y. The slope's error is for
// weights that are the reciprocals of variances.
LineFit WeightedLine(const ArrayXd& x, const ArrayXd& weights, const ArrayXd& weighted_y) {
  const double mean_x = (weights * x).sum() / weights.sum();
  const double spread = (weights * (x - mean_x).square()).sum();
  const double slope = (weighted_y * (x - mean_x)).sum() / spread;
  return {weighted_y.sum() / weights.sum() - slope * mean_x, slope, 1 / std::sqrt(spread)};
}

ArrayXd ValuesOf(const LineFit& line, const ArrayXd& x) { return line.intercept + line.slope * x; }

double AicOf(const BinnedOutcomes& outcomes, const ArrayXd& rates) {
  constexpr double kLeastRate = 1e-9;  // A straight line may leave [0, 1].
  constexpr int kParameters = 2;
  const ArrayXd p = rates.max(kLeastRate).min(1 - kLeastRate);
  return 2 * kParameters -
         2 * (outcomes.successes * p.log() + (outcomes.trials - outcomes.successes) * (1 - p).log())
                 .sum();
}

}  // namespace

LineFit FitLeastSquares(const BinnedOutcomes& outcomes) {
  const auto& [x, trials, successes] = outcomes;
  LineFit line = WeightedLine(x, trials, successes);
  const ArrayXd rates = ValuesOf(line, x);
  const double squares =
      (successes * (1 - rates).square() + (trials - successes) * rates.square()).sum();
  line.slope_error *= std::sqrt(squares / (trials.sum() - 2));
  line.aic = AicOf(outcomes, rates);
  return line;
}

// By least squares again and again, each time with the weights that the last line implies.
LineFit FitLogOdds(const BinnedOutcomes& outcomes) {
  constexpr int kRounds = 30;             // It needs about eight, unless x separates the outcomes.
  constexpr double kLeastWeight = 1e-12;  // Keeps the line finite if it does.
  const auto& [x, trials, successes] = outcomes;
  LineFit line;
  ArrayXd rates;
  for (int round = 0; round < kRounds; ++round) {
    const ArrayXd log_odds = ValuesOf(line, x);
    rates = 1 / (1 + (-log_odds).exp());
    const ArrayXd weights = trials * (rates * (1 - rates) + kLeastWeight);
    line = WeightedLine(x, weights, weights * log_odds + successes - trials * rates);
  }
  line.aic = AicOf(outcomes, rates);
  return line;
}

}  // namespace adrank
