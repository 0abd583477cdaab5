#include "core/model/dwell_mixture.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/model/limits.h"

namespace adrank {

ComponentDensity::ComponentDensity(v1::DwellFamily family, double weight, double location,
                                   double scale)
    : family_(family), location_(location), scale_(scale), log_constant_(std::log(weight)) {
  if (family == v1::GAMMA) {
    const double shape = 1 / (scale * scale);
    int sign = 0;  // std::lgamma writes a global.
    log_constant_ += shape * std::log(shape) - lgamma_r(shape, &sign);
  } else {
    log_constant_ -= std::log(scale);
    if (family == v1::LOG_NORMAL) log_constant_ -= 0.5 * std::log(2 * std::numbers::pi);
  }
}

double ComponentDensity::LogAt(double x) const {
  const double shift = x - location_;
  const double z = shift / scale_;
  switch (family_) {
    case v1::GAMMA:
      return log_constant_ + (shift - std::exp(shift)) / (scale_ * scale_);
    case v1::WEIBULL:
      return log_constant_ + z - std::exp(std::min(z, 600.0));
    default:
      return log_constant_ - 0.5 * z * z;
  }
}

AccidentalPosterior::AccidentalPosterior(const v1::DwellMixture& mixture) {
  for (const auto& component : mixture.components()) {
    components_.emplace_back(mixture.family(), component.weight(), component.location(),
                             component.scale());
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
