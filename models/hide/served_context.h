// From the users' side of a regression to the context that the server holds.
#pragma once

#include <cstdint>
#include <vector>

#include "adrank/v1/model.pb.h"
#include "models/hide/served_rates.h"

namespace adrank {

// Sets the context of `model`, which has its ad features and groups, unless the regression has no
// user feature. Returns each ad's kind.
//
// The rate in context is the regression's own if a request gives every feature, and the mean over
// the app's users if it gives only the app. In between, each feature that is left out is averaged
// over within the app, with a correction for each other feature that it goes together with.
std::vector<uint32_t> AddContext(const Population& population, const Feedback& feedback,
                                 v1::FeatureModel& model);

}  // namespace adrank
