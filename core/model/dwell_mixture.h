// What an app's mixture says about one click.
#pragma once

#include <vector>

#include "adrank/v1/model.pb.h"

namespace adrank {

// The log density of one weighted component at x = ln(dwell in seconds).
class ComponentDensity {
 public:
  ComponentDensity(v1::DwellFamily family, double weight, double location, double scale,
                   double shape = 0);
  double LogAt(double x) const;
  double mode() const { return location_; }

 private:
  double location_;
  double scale_;
  double shape_;  // As in GENERALIZED_GAMMA, of which the other families are cases.
  double log_constant_;
};

// The probability that a click is accidental, given its dwell. Immutable.
class AccidentalPosterior {
 public:
  // `mixture` has passed CheckModel.
  explicit AccidentalPosterior(const v1::DwellMixture& mixture);

  // Never rises with dwell. A wide component has the heavier tail on both sides, so the plain
  // posterior would call the very shortest clicks deliberate; those get the peak's value instead.
  double At(double dwell_ms) const;

 private:
  double AtLog(double x) const;

  std::vector<ComponentDensity> components_;
  double peak_;
};

}  // namespace adrank
