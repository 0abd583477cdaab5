// How many of an app's clicks are accidental under its thresholds.
#pragma once

#include <cstdint>
#include <utility>

#include "adrank/v1/model.pb.h"
#include "models/dwell/click_counts.h"
#include "models/dwell/thresholds.h"

namespace adrank {

struct Flagged {
  int64_t verdicts = 0;  // The clicks that Bill calls accidental.
  // The same, but a step that straddles the threshold counts by the part of it that is under. In
  // whole seconds, verdicts alone can be half or double the true rate.
  double clicks = 0;
  double spend_micros = 0;  // Of the verdicts.
};

// Each click by its segment's threshold in `terms` if it has one, else by the app's.
Flagged CountFlagged(const AppClicks& app, const v1::App& terms);

// The clicks that the first component accounts for, zeros included: about twice those under its
// median. Without a mixture, twice `flagged`.
double AccidentalByMixture(const ThresholdFit& fit, const Flagged& flagged, ThresholdRule rule);

struct Tally {
  double measured = 0;
  double accidental = 0;
};

// The app's and the pivot's clicks on the ads that have at least 40 on both (section 5.4 of the
// paper). The counts were made with AdDetail::kMilliseconds.
std::pair<Tally, Tally> CountCommonAds(const AppClicks& app, const v1::App& app_terms,
                                       const AppClicks& pivot, const v1::App& pivot_terms);

}  // namespace adrank
