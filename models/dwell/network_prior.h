// What a small app borrows from the network, and a segment from its app: whether there are
// accidents, and where they lie.
#pragma once

#include "adrank/v1/history/click_history.pb.h"
#include "models/dwell/accidents.h"

namespace adrank {

// From the largest apps of `history`, each by how sure and how precise its own bump is. With few
// such apps the prior stays about as vague as BumpPrior's default.
AccidentOptions OptionsForApp(const v1::ClickHistory& history, ThresholdRule rule);

// The options for a segment or a week of an app, given those that `app` was found with.
AccidentOptions OptionsForPart(const AccidentOptions& options, const Accidents& app);

}  // namespace adrank
