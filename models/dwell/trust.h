// Whether an app's dwell can be believed: the checks behind "cannot tell".
//
// Each check gives a weight that rises gradually from 0 to 1 across its line, and allows for
// chance. docs/accidental-clicks.md lists the lines, and what no check can see.
#pragma once

#include <vector>

#include "adrank/v1/model.pb.h"
#include "models/dwell/accidents.h"
#include "models/dwell/click_memory.h"

namespace adrank {

struct Doubt {
  v1::CannotTellCause cause = v1::CANNOT_TELL_CAUSE_UNSPECIFIED;
  double weight = 0;  // At 1 the fit cannot tell.
  // The figures of the warning that has the cause's name.
  double value = 0;
  double reference = 0;
};

// The share of an app's clicks that have no dwell, or a zero that stands for none.
struct MissingShare {
  static MissingShare Of(const DwellTally& tally, const Accidents& found);

  double share = 0;
  double clicks = 0;
};

// What is usual for the network: a little under the median of its apps, so that even half of them
// cannot make withholding look usual.
double UsualMissingShare(std::vector<MissingShare> apps);

// Whether dwell comes in heartbeats of more than a second.
Doubt Coarseness(const DwellTally& tally);

// The weightiest doubt about an app. `found` is from `clicks.all`. For an app that the user has
// `vouched_for`, only the doubts that its dwell can be fitted at all count.
Doubt FindDoubt(const Recalled& clicks, const Accidents& found, const AppHistory& history,
                double usual_missing_share, bool vouched_for);

// For an app that is in no doubt. The baseline stays where it is if the app seems better than it
// without more long visits, so that small steps cannot add up to a gain.
void UpdateBaseline(const DwellTally& tally, const Accidents& found, AppHistory& history);

}  // namespace adrank
