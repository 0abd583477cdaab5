// From each ad's raw values to the factors and groupings of the regression.
#pragma once

#include <span>

#include "models/hide/feedback.h"

namespace adrank {

// Appends a factor or a grouping to `feedback` for each of `columns`, from its ads' values. Where a
// binned feature has no edges yet, they are chosen so that every ad counts the same.
absl::Status AddAdFeatures(std::vector<Feature> columns, Feedback& feedback);

}  // namespace adrank
