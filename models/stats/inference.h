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

// The ratio of two sums over independent units, such as the clicks and the impressions of users.
class RatioSums {
 public:
  void Add(long double part, long double whole);

  double count() const { return count_; }
  double part() const { return static_cast<double>(part_); }
  double whole() const { return static_cast<double>(whole_); }
  // By the delta method. The variance is NaN with fewer than two units.
  Sampled Ratio() const;

 private:
  double count_ = 0;
  // The variance is a small difference of these, which doubles would lose.
  long double part_ = 0;
  long double whole_ = 0;
  long double part_squares_ = 0;
  long double products_ = 0;
  long double whole_squares_ = 0;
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
