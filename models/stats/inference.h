// Intervals and tests.
#pragma once

#include <cstdint>
#include <vector>

namespace adrank {

inline constexpr double kZ95 = 1.96;

struct Estimate {
  double value = 0;
  double lower = 0;
  double upper = 0;
};

enum class IntervalMethod : uint8_t { kMle, kNormal, kAgrestiCoull };

// successes / trials and its 95% interval, clipped to [0, 1]. kMle has no width. `trials` is above
// 0.
Estimate Proportion(double successes, double trials, IntervalMethod method);

// These take a copy to reorder. `values` is not empty.
double Quantile(std::vector<double> values, double share);
double Mean(const std::vector<double>& values);

// `value` with the 2.5% and 97.5% points of its bootstrap replicates.
Estimate PercentileInterval(double value, const std::vector<double>& replicates);

// The half-width of a 95% interval, in standard errors.
double CriticalT(double degrees_of_freedom);

// The probability of a larger value. Here and above, 0 degrees of freedom stand for the normal.
double NormalTail(double z);
double StudentTail(double t, double degrees_of_freedom);
double ChiSquaredTail(double statistic, double degrees_of_freedom);

// An estimate from one sample, such as its mean.
struct Sampled {
  double value = 0;
  double variance = 0;  // Of the estimate: for a mean, the sample's variance over its count.
  double count = 0;     // At least 2.
};

// Welch's test of whether `b` is above `a`. StudentTail(t, degrees) is its one-tailed p.
struct WelchTest {
  WelchTest(const Sampled& a, const Sampled& b);

  double t;
  double degrees;
};

// Spearman's, with mean ranks for ties. NaN if either side is constant.
double RankCorrelation(const std::vector<double>& a, const std::vector<double>& b);

}  // namespace adrank
