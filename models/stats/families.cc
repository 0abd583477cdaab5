#include "models/stats/families.h"

#include <algorithm>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <cmath>
#include <numbers>

#include "models/stats/normal_cdf.h"

namespace adrank {
namespace {

using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
using std::numbers::egamma;

// The standard deviation of x for a Weibull of scale 1.
constexpr double kWeibullDeviation = std::numbers::pi / 2.449489742783178;

double ShapeOf(const Component& component) { return 1 / (component.scale * component.scale); }

// P(k, y) = y^k e^-y / Gamma(k + 1) * sum_n y^n / ((k + 1) ... (k + n)). No library gives its
// derivative by k, which the same series does, term by term.
void GammaCdf(const Component& component, std::span<const double> x, double* cdf,
              double* by_location, double* by_log_scale) {
  const double shape = ShapeOf(component);
  const double log_gamma = boost::math::lgamma(shape + 1, InDouble());
  const double digamma = boost::math::digamma(shape + 1, InDouble());
  const double log_shape = std::log(shape);
  for (size_t i = 0; i < x.size(); ++i) {
    const double log_y = std::min(log_shape + x[i] - component.location, 100.0);
    const double y = std::exp(log_y);
    const double log_lead = shape * log_y - y - log_gamma;
    if (log_lead < -36) {
      cdf[i] = y > shape ? 1 : 0;
      by_location[i] = by_log_scale[i] = 0;
      continue;
    }
    const double lead = std::exp(log_lead);
    double sum = 0;
    double by_shape = 0;
    for (double term = lead, slope = log_y - digamma, n = shape + 1; term > 1e-15 * sum; n += 1) {
      sum += term;
      by_shape += term * slope;
      const double reciprocal = 1 / n;
      term *= y * reciprocal;
      slope -= reciprocal;
    }
    cdf[i] = std::min(sum, 1.0);
    by_location[i] = -lead * shape;
    by_log_scale[i] = -2 * shape * (by_shape + lead);
  }
}

void WeibullCdf(const Component& component, std::span<const double> x, double* cdf,
                double* by_location, double* by_log_scale) {
  for (size_t i = 0; i < x.size(); ++i) {
    const double z = std::clamp((x[i] - component.location) / component.scale, -100.0, 5.0);
    const double hazard = std::exp(z);
    const double survival = std::exp(-hazard);
    cdf[i] = hazard < 1e-8 ? hazard : 1 - survival;
    by_location[i] = -hazard * survival / component.scale;
    by_log_scale[i] = -hazard * survival * z;
  }
}

}  // namespace

void EvaluateCdf(v1::DwellFamily family, const Component& component, std::span<const double> x,
                 double* cdf, double* by_location, double* by_log_scale) {
  if (family == v1::GAMMA) {
    GammaCdf(component, x, cdf, by_location, by_log_scale);
  } else if (family == v1::WEIBULL) {
    WeibullCdf(component, x, cdf, by_location, by_log_scale);
  } else {
    NormalCdf(x.data(), x.size(), component.location, component.scale, cdf, by_location,
              by_log_scale);
  }
}

void Maximize(v1::DwellFamily family, double by_location, double by_log_scale,
              Component& component) {
  double shift = by_location * component.scale;  // In units of the scale.
  double log_stretch = 0;
  if (family == v1::LOG_NORMAL) {
    // The two means are E[z] / scale and E[z^2] - 1.
    component.location += shift * component.scale;
    component.scale *= std::sqrt(std::max(1 + by_log_scale - shift * shift, 1e-4));
    return;
  }
  if (family == v1::GAMMA) {
    const double shape = ShapeOf(component);
    log_stretch =
        by_log_scale / (4 * shape * (shape * boost::math::trigamma(shape, InDouble()) - 1));
  } else {
    // The information matrix is [1, c; c, c^2 + pi^2 / 6], with c = 1 - Euler's constant.
    log_stretch = (by_log_scale - (1 - egamma) * shift) / (kWeibullDeviation * kWeibullDeviation);
    shift -= (1 - egamma) * log_stretch;
  }
  component.location += std::clamp(shift, -1.0, 1.0) * component.scale;
  component.scale *= std::exp(std::clamp(log_stretch, -0.5, 0.5));
}

Component FromMoments(v1::DwellFamily family, double weight, double mean, double deviation) {
  if (family == v1::WEIBULL) {
    const double scale = deviation / kWeibullDeviation;
    return {weight, mean + egamma * scale, scale};
  }
  if (family == v1::GAMMA) {
    const double scale = std::sqrt(std::sqrt(1 + 2 * deviation * deviation) - 1);
    return {weight, mean + scale * scale / 2, scale};
  }
  return {weight, mean, deviation};
}

double MedianOf(v1::DwellFamily family, const Component& component) {
  if (family == v1::GAMMA) {
    const double shape = ShapeOf(component);
    return component.location + std::log(boost::math::gamma_p_inv(shape, 0.5, InDouble()) / shape);
  }
  return component.location +
         (family == v1::WEIBULL ? component.scale * std::log(std::numbers::ln2) : 0);
}

double DeviationOf(v1::DwellFamily family, const Component& component) {
  if (family == v1::GAMMA) return std::sqrt(boost::math::trigamma(ShapeOf(component), InDouble()));
  return component.scale * (family == v1::WEIBULL ? kWeibullDeviation : 1);
}

double MeanSeconds(v1::DwellFamily family, const Component& component) {
  const double unit = std::exp(component.location);
  if (family == v1::GAMMA) return unit;
  if (family == v1::WEIBULL) return unit * std::tgamma(1 + component.scale);
  return unit * std::exp(component.scale * component.scale / 2);
}

}  // namespace adrank
