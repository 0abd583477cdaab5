// A narrow bump on a flexible background, fitted to a histogram of x = ln(dwell in seconds).
//
// The bump is normal in x. The background is two generalised gamma components, a family that holds
// the log-normal, the gamma and the Weibull, so that no ordinary shape of visits needs a bump to
// fit it. What tells the two apart is their width in seconds, which stays the same whatever
// constant an app adds to its dwell.
//
//   const BumpFitter fitter(histogram, prior);
//   const BumpFit fit = fitter.Fit();
//   if (fitter.Evidence(fit, 3, 15) > 10) ...
#pragma once

#include <Eigen/Core>
#include <optional>
#include <vector>

#include "adrank/v1/model.pb.h"
#include "models/stats/mixture.h"

namespace adrank {

// What is expected of the bump before the histogram is seen. Each belief is a t distribution, so
// that enough clicks overrule it at little cost.
struct BumpPrior {
  struct Belief {
    double center;
    double spread;
  };

  Belief log_median = {0.7, 0.7};  // Of ln(median in seconds): about 1 to 4 s.
  Belief log_width = {-0.3, 0.5};  // Of ln(median in seconds * sigma): about 0.45 to 1.2 s.
};

struct BumpFit {
  static constexpr int kParameters = 10;
  using Parameters = Eigen::Matrix<double, kParameters, 1>;

  // The bump and then the two kinds of visit, in the family GENERALIZED_GAMMA.
  v1::DwellMixture ToProto() const;
  double log_median() const;
  double log_width() const;

  // What the bump and the background put between two values of x, which may lie outside the
  // histogram, for each value that they put inside it.
  double BumpBetween(double from, double to) const;
  double BackgroundBetween(double from, double to) const;

  // In x, this far under a histogram, no component has any mass to speak of.
  static constexpr double kFarBelow = 4.5;

  Parameters parameters;
  double log_posterior = 0;
  double inside = 1;                // The mass that the parameters put inside the histogram.
  std::vector<double> shares = {};  // Of that mass, by bin.
  // Standard errors: of log_median(), and of the share of the values that are under the median.
  double log_median_error = 0;
  double share_under_error = 0;
};

// Equal histograms and priors give equal fits. `histogram` outlives the fitter, and has at most
// kMaxBumpBins bins between ln(0.1) and ln(1000).
class BumpFitter {
 public:
  // `most_below`, if given, is the count under the histogram, where it may hold values that are not
  // the mixture's. The fit is then kept from expecting more than that, but may expect fewer.
  BumpFitter(const Histogram& histogram, const BumpPrior& prior,
             std::optional<double> most_below = {});

  // The most probable mixture that has a bump.
  BumpFit Fit() const;

  // The gain in ln(posterior) of `fit` over the best background without a bump. The search ends
  // once the gain is known to be under `least` or over `most`.
  double Evidence(const BumpFit& fit, double least, double most) const;

  static constexpr int kMaxBumpBins = 63;

 private:
  class Climb;
  static constexpr int kMaxNodes = 96;
  using Nodes = Eigen::Array<double, Eigen::Dynamic, 1, 0, kMaxNodes>;

  double DensestLogMedian() const;

  const Histogram& histogram_;
  const BumpPrior prior_;
  const std::optional<double> most_below_;
  std::vector<double> edges_;  // Padded for SIMD.
  // The background is integrated by the midpoint rule, on one or more nodes in each bin. What lies
  // under the histogram counts as one more bin after the last. Node b is the first of bin b, and
  // the further nodes of wide bins come after those.
  Nodes node_positions_;
  Nodes node_widths_;
  std::vector<int> node_bins_;
};

}  // namespace adrank
