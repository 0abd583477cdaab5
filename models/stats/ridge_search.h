// The search for a ridge, the inverse variance of a group of coefficients, by marginal likelihood.
#pragma once

#include <algorithm>
#include <cmath>

namespace adrank {

// The search has settled once no standard deviation moves by more than this, in log odds.
inline constexpr double kDeviationTolerance = 2e-3;

// An effect that is known to within a variance v raises the expected rate as much as one that is
// higher by v times this. It is half of the rate's second derivative over its first.
inline double Convexity(double rate) { return 0.5 - rate; }

// The ridge to start from after an earlier search found `deviation`. From a deviation of nearly 0
// the search would take long to climb.
inline double RidgeNear(double deviation) {
  constexpr double kSmallestStart = 0.01;
  return std::pow(std::max(deviation, kSmallestStart), -2);
}

// MacKay's update: the number of coefficients that the data determine, over their sum of squares.
// The standard deviation stays between 0.001 and 3 in log odds.
inline double WantedRidge(double determined, double squares) {
  return std::clamp(std::max(determined, 1e-12) / (squares + 1e-300), 0.1, 1e6);
}

// The update rests on a quadratic that holds only nearby. Where successes are rare it overshoots,
// and would swing for ever, so each change of direction halves the stride.
class RidgeSearch {
 public:
  double Limit(double ridge, double wanted) const {
    const double stride = (wanted - ridge) * last_move_ < 0 ? log_stride_ / 2 : log_stride_;
    return std::clamp(wanted, ridge * std::exp(-stride), ridge * std::exp(stride));
  }

  // Returns the change of the standard deviation.
  double Moved(double ridge, double next) {
    if ((next - ridge) * last_move_ < 0) {
      log_stride_ /= 2;
      run_ = 0;
    } else if (++run_ >= 3) {
      log_stride_ = std::min(kLongestLogStride, 1.5 * log_stride_);
    }
    last_move_ = next - ridge;
    return std::abs(1 / std::sqrt(next) - 1 / std::sqrt(ridge));
  }

 private:
  static constexpr double kLongestLogStride = 2;

  double log_stride_ = kLongestLogStride;
  double last_move_ = 0;
  int run_ = 0;  // Moves in one direction.
};

}  // namespace adrank
