// The three families of dwell components, all on the axis x = ln(dwell in seconds) and all by a
// location and a scale; model.proto says what these mean in each.
#pragma once

#include <span>

#include "adrank/v1/model.pb.h"

namespace adrank {

struct Component {
  double weight = 1;
  double location = 0;
  double scale = 1;
};

// Writes the component's distribution function at each x, and its derivatives by the location and
// by ln(scale). The length of `x` is a multiple of kSimdDoubles.
void EvaluateCdf(v1::DwellFamily family, const Component& component, std::span<const double> x,
                 double* cdf, double* by_location, double* by_log_scale);

// The M step, from the mean over the component's clicks of the log density's two derivatives. It is
// exact for log-normals, and one step of Fisher scoring for the others.
void Maximize(v1::DwellFamily family, double by_location, double by_log_scale,
              Component& component);

// The component whose x has about this mean and standard deviation.
Component FromMoments(v1::DwellFamily family, double weight, double mean, double deviation);

// Of x.
double MedianOf(v1::DwellFamily family, const Component& component);
double DeviationOf(v1::DwellFamily family, const Component& component);

// Of dwell itself.
double MeanSeconds(v1::DwellFamily family, const Component& component);

}  // namespace adrank
