// The default estimator for one app or segment: from its tally to its threshold and the share of
// its clicks under that. docs/accidental-clicks.md gives the method.
//
// Every figure here is a continuous function of the counts, so that one click cannot flip it.
#pragma once

#include <optional>

#include "adrank/v1/model.pb.h"
#include "models/dwell/dwell_tally.h"
#include "models/dwell/landmarks.h"
#include "models/stats/bump_mixture.h"
#include "models/stats/inference.h"

namespace adrank {

// Nobody leaves a page sooner. Such clicks count as accidents, but do not shape the threshold.
inline constexpr int32_t kHumanFromMs = 300;

struct AccidentOptions {
  BumpPrior prior = {};
  ThresholdRule rule = ThresholdRule::kCenter;
  // How sure it is beforehand that there is a bump, as it is for a segment of an app that has one.
  double least_belief = 0;
  // The share of the network's apps that have a bump. It counts only for an app with few clicks.
  double network_belief = 0;
};

struct Accidents {
  int32_t resolution_ms = 1;
  // The clicks with a dwell that means something, and the zeros that stand for "not measured". Both
  // are in the tally's units.
  double measured = 0;
  double false_zeros = 0;
  double clicks = 0;  // How many clicks of equal weight the measured ones are as precise as.

  // How sure it is that the bump is real, from 0 to 1. The threshold flags that much less.
  double belief = 0;
  Estimate threshold_ms;
  // Where the bump is and how wide, on the axes of BumpPrior.
  double log_median = 0;
  double log_median_error = 0;
  double log_width = 0;
  v1::DwellMixture mixture;  // Empty if no click has a human dwell.

  // The rest are shares of the measured clicks.
  Estimate flagged;       // Under the threshold.
  double accidental = 0;  // All accidents, of which kCenter flags about half.
  double instant = 0;     // Above zero and under kHumanFromMs.
  // What kCenter flags of the clicks that are not instant, and its standard error.
  double human_flagged = 0;
  double error = 0;
  // What the mixture fails to explain, beyond chance: the largest gap between the fitted and the
  // counted distribution of short dwell; clicks piled on single values or past the longest bin; and
  // instant clicks for which there is no threshold.
  double misfit = 0;
  double piled = 0;
  double stray_instant = 0;
};

Accidents FindAccidents(const DwellTally& tally, const AccidentOptions& options);

}  // namespace adrank
