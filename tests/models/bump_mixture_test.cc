#include "models/stats/bump_mixture.h"

#include <boost/math/special_functions/gamma.hpp>
#include <cmath>

#include "core/model/dwell_mixture.h"
#include "models/stats/inference.h"
#include "tests/support/testing.h"

namespace adrank {
namespace {

struct Part {
  double weight;
  double location;
  double scale;
  double shape = 0;
};

// By the incomplete gamma function, which the fitter does not use.
double Cdf(const Part& part, double x) {
  const double z = (x - part.location) / part.scale;
  if (part.shape == 0) return 1 - NormalTail(z);
  const double k = 1 / (part.shape * part.shape);
  const double p = boost::math::gamma_p(k, k * std::exp(part.shape * z));
  return part.shape > 0 ? p : 1 - p;
}

// The counts that `parts` expect of a million values, from 0.3 s to 600 s.
Histogram Expected(const std::vector<Part>& parts) {
  Histogram histogram = {{-1.2}, {}};
  while (histogram.edges.back() < 6.3) {
    const double from = histogram.edges.back();
    histogram.edges.push_back(from + 0.15);
    double& count = histogram.counts.emplace_back();
    for (const Part& part : parts)
      count += 1e6 * part.weight * (Cdf(part, from + 0.15) - Cdf(part, from));
  }
  return histogram;
}

TEST(GeneralizedGamma, HasTheSlopeOfItsDistributionFunctionAsItsDensity) {
  constexpr double kStep = 1e-5;
  for (const double shape : {-1.2, -0.1, 0.0, 0.5, 1.5}) {
    for (const double x : {-1.0, 1.5, 2.0, 3.5}) {
      const Part part = {1, 2, 0.8, shape};
      EXPECT_NEAR(std::exp(ComponentDensity(v1::GENERALIZED_GAMMA, 1, 2, 0.8, shape).LogAt(x)),
                  (Cdf(part, x + kStep) - Cdf(part, x - kStep)) / (2 * kStep), 1e-7);
    }
  }
}

TEST(BumpFitter, RecoversAMixtureFromItsExpectedCounts) {
  const std::vector<Part> planted = {
      {0.2, 0.9, 0.3}, {0.45, 2.6, 0.6, 0.7}, {0.35, 4.6, 0.7, -0.4}};
  const Histogram histogram = Expected(planted);
  const BumpFitter fitter(histogram, {});
  const BumpFit fit = fitter.Fit();
  const v1::DwellMixture mixture = fit.ToProto();
  for (int k = 0; k < 3; ++k) {
    EXPECT_NEAR(mixture.components(k).weight(), planted[k].weight, 0.005) << k;
    EXPECT_NEAR(mixture.components(k).location(), planted[k].location, 0.015) << k;
    EXPECT_NEAR(mixture.components(k).scale(), planted[k].scale, 0.015) << k;
    EXPECT_NEAR(mixture.components(k).shape(), planted[k].shape, 0.06) << k;
  }
  EXPECT_GT(fitter.Evidence(fit, 0, INFINITY), 1000);
}

TEST(BumpFitter, GainsNothingFromABumpWhereVisitsAreLogNormalGammaOrWeibull) {
  for (const Part& visits :
       {Part{1, 3, 1.4}, {1, 1.8, 0.4}, {1, 3, 0.7, 0.7}, {1, 3.4, 1.6, 1}, {1, 3.4, 0.8, 1}}) {
    Histogram histogram = Expected({visits});
    for (double& count : histogram.counts) count *= 0.04;
    const BumpFitter fitter(histogram, {});
    EXPECT_LT(fitter.Evidence(fitter.Fit(), 3, 15), 3) << visits.scale << " " << visits.shape;
  }
}

}  // namespace
}  // namespace adrank
