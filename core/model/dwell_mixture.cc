#include "core/model/dwell_mixture.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/model/limits.h"

namespace adrank {

namespace {

double ShapeOf(v1::DwellFamily family, double scale, double shape) {
  // Under this the density is log-normal to three digits, and its formula loses its precision.
  constexpr double kLeastShape = 1e-4;
  if (family == v1::GAMMA) return scale;
  if (family == v1::WEIBULL) return 1;
  return family == v1::GENERALIZED_GAMMA && std::abs(shape) >= kLeastShape ? shape : 0;
}

}  // namespace

// With z = (x - location) / scale, q = shape and k = 1 / q^2, the density of x is
//
//   |q| k^k / (scale Gamma(k)) exp(k (q z - exp(q z))),
//
// which tends to the normal density as q tends to 0.
ComponentDensity::ComponentDensity(v1::DwellFamily family, double weight, double location,
                                   double scale, double shape)
    : location_(location),
      scale_(scale),
      shape_(ShapeOf(family, scale, shape)),
      log_constant_(std::log(weight / scale)) {
  if (shape_ == 0) {
    log_constant_ -= 0.5 * std::log(2 * std::numbers::pi);
  } else {
    const double k = 1 / (shape_ * shape_);
    int sign = 0;  // std::lgamma writes a global.
    log_constant_ += (k - 0.5) * std::log(k) - lgamma_r(k, &sign);
  }
}

double ComponentDensity::LogAt(double x) const {
  constexpr double kLargestExponent = 600;  // exp() of it is still finite.
  const double z = (x - location_) / scale_;
  if (shape_ == 0) return log_constant_ - 0.5 * z * z;
  const double exponent = std::min(shape_ * z, kLargestExponent);
  return log_constant_ + (exponent - std::exp(exponent)) / (shape_ * shape_);
}

AccidentalPosterior::AccidentalPosterior(const v1::DwellMixture& mixture) {
  for (const auto& component : mixture.components()) {
    components_.emplace_back(mixture.family(), component.weight(), component.location(),
                             component.scale(), component.shape());
  }
  // Climb towards shorter dwell from the first component's mode, down to about a millisecond.
  constexpr double kStep = 0.05;
  peak_ = components_.front().mode();
  while (peak_ > -7 && AtLog(peak_ - kStep) > AtLog(peak_)) peak_ -= kStep;
}

double AccidentalPosterior::AtLog(double x) const {
  const double first = components_.front().LogAt(x);
  double odds_against = 0;
  for (size_t k = 1; k < components_.size(); ++k) {
    odds_against += std::exp(components_[k].LogAt(x) - first);
  }
  return 1 / (1 + odds_against);
}

double AccidentalPosterior::At(double dwell_ms) const {
  if (dwell_ms > kMaxDwellMs) return 0;
  return AtLog(std::max(peak_, std::log(std::max(dwell_ms, 0.5) / 1000)));
}

}  // namespace adrank
