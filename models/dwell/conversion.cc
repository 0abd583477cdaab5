#include "models/dwell/conversion.h"

#include <cmath>

#include "models/dwell/dwell_bins.h"
#include "models/stats/inference.h"
#include "models/stats/line_fit.h"

namespace adrank {
namespace {

using ConversionCheck = v1::ClickFitResult::ConversionCheck;
using Eigen::ArrayXd;

ArrayXd CountByBin(std::span<const AppClicks> apps, bool converted) {
  ArrayXd counts = ArrayXd::Zero(std::ssize(DwellEdgesMs()));
  for (const AppClicks& app : apps) {
    for (const auto& [name, segment] : app.segments) {
      segment.by_conversion[converted ? 1 : 0].ForEach([&](uint32_t bin, int64_t clicks) {
        if (bin > 0) counts[bin] += static_cast<double>(clicks);
      });
    }
  }
  return counts;
}

// Fills `sample`, and returns its mean with that mean's variance.
Sampled Describe(const ArrayXd& x, const ArrayXd& counts, ConversionCheck::Sample& sample) {
  const double clicks = counts.sum();
  const double mean = (counts * x).sum() / clicks;
  const double variance = (counts * (x - mean).square()).sum() / (clicks - 1);
  sample.set_clicks(std::llround(clicks));
  sample.set_mean(mean);
  sample.set_deviation(std::sqrt(variance));
  return {mean, variance / clicks, clicks};
}

void Describe(const LineFit& fit, ConversionCheck::Line& line) {
  line.set_intercept(fit.intercept);
  line.set_slope(fit.slope);
  line.set_slope_error(fit.slope_error);
  line.set_p(2 * NormalTail(std::abs(fit.slope / fit.slope_error)));
  line.set_aic(fit.aic);
}

}  // namespace

std::optional<ConversionCheck> CheckConversions(std::span<const AppClicks> apps) {
  const ArrayXd converted = CountByBin(apps, true);
  const ArrayXd others = CountByBin(apps, false);
  if ((converted > 0).count() < 2 || (others > 0).count() < 2) return std::nullopt;
  const ArrayXd x =
      ArrayXd::NullaryExpr(others.size(), [](Eigen::Index bin) { return LogSecondsOfBin(bin); });
  ConversionCheck check;
  const WelchTest test(Describe(x, others, *check.mutable_not_converted()),
                       Describe(x, converted, *check.mutable_converted()));
  check.set_t(test.t);
  check.set_p(2 * StudentTail(std::abs(test.t), test.degrees));
  const BinnedOutcomes outcomes = {x, converted + others, converted};
  Describe(FitLeastSquares(outcomes), *check.mutable_linear());
  Describe(FitLogOdds(outcomes), *check.mutable_logit());
  return check;
}

}  // namespace adrank
