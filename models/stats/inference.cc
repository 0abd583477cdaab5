#include "models/stats/inference.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <numbers>
#include <numeric>

namespace adrank {
namespace {

// Ranks less their mean.
std::vector<double> CenteredRanks(const std::vector<double>& values) {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  std::vector<double> ranks;
  ranks.reserve(values.size());
  for (const double value : values) {
    const auto [first, last] = std::ranges::equal_range(sorted, value);
    ranks.push_back(static_cast<double>((first - sorted.begin()) - (sorted.end() - last)) / 2);
  }
  return ranks;
}

}  // namespace

Estimate Proportion(double successes, double trials, IntervalMethod method) {
  const double z = method == IntervalMethod::kMle ? 0 : kZ95;
  const double added = method == IntervalMethod::kAgrestiCoull ? z * z : 0;
  const double center = (successes + added / 2) / (trials + added);
  const double half_width = z * std::sqrt(center * (1 - center) / (trials + added));
  return {successes / trials, std::max(0.0, center - half_width),
          std::min(1.0, center + half_width)};
}

double Quantile(std::vector<double> values, double share) {
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<ptrdiff_t>(position);
  std::ranges::nth_element(values, below);
  if (below + 1 == values.end()) return *below;
  return std::lerp(*below, *std::min_element(below + 1, values.end()),
                   position - std::floor(position));
}

double Mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

Estimate PercentileInterval(double value, const std::vector<double>& replicates) {
  return {value, Quantile(replicates, 0.025), Quantile(replicates, 0.975)};
}

double CriticalT(double degrees_of_freedom) {
  return degrees_of_freedom > 0 ? quantile(boost::math::students_t(degrees_of_freedom), 0.975)
                                : kZ95;
}

double NormalTail(double z) { return std::erfc(z / std::numbers::sqrt2) / 2; }

double StudentTail(double t, double degrees_of_freedom) {
  if (!std::isfinite(t) || !(degrees_of_freedom > 0)) return NormalTail(t);
  return cdf(complement(boost::math::students_t(degrees_of_freedom), t));
}

double ChiSquaredTail(double statistic, double degrees_of_freedom) {
  if (!(degrees_of_freedom > 0) || !(statistic > 0)) return 1;
  return boost::math::gamma_q(degrees_of_freedom / 2, statistic / 2);
}

void RatioSums::Add(long double part, long double whole) {
  count_ += 1;
  part_ += part;
  whole_ += whole;
  part_squares_ += part * part;
  products_ += part * whole;
  whole_squares_ += whole * whole;
}

// With r = sum(y) / sum(n) over m units, the variance is m / (m - 1) sum((y - r n)^2) / sum(n)^2.
Sampled RatioSums::Ratio() const {
  const long double ratio = part_ / whole_;
  const long double squares =
      part_squares_ - 2 * ratio * products_ + ratio * ratio * whole_squares_;
  const auto variance = static_cast<double>(std::max(0.0L, squares) / (whole_ * whole_));
  return {static_cast<double>(ratio), count_ > 1 ? variance * count_ / (count_ - 1) : NAN, count_};
}

// t = (b - a) / sqrt(va + vb), on (va + vb)^2 / (va^2 / (na - 1) + vb^2 / (nb - 1)) degrees.
WelchTest::WelchTest(const Sampled& a, const Sampled& b)
    : t((b.value - a.value) / std::sqrt(a.variance + b.variance)),
      degrees(std::pow(a.variance + b.variance, 2) /
              (a.variance * a.variance / (a.count - 1) + b.variance * b.variance / (b.count - 1))) {
}

double RankCorrelation(const std::vector<double>& a, const std::vector<double>& b) {
  const std::vector<double> x = CenteredRanks(a);
  const std::vector<double> y = CenteredRanks(b);
  const auto dot = [](const auto& u, const auto& v) {
    return std::inner_product(u.begin(), u.end(), v.begin(), 0.0);
  };
  return dot(x, y) / std::sqrt(dot(x, x) * dot(y, y));
}

}  // namespace adrank
