// The features of a user or an ad as one cell of a log: a JSON object such as {"age":"25-34"}.
#pragma once

#include <string>
#include <string_view>

#include "core/base/status.h"
#include "core/model/feature_index.h"

namespace adrank {

// Empty if there are no features, or if they take over 64 KiB, which no real ones do.
std::string FeaturesToJson(const FeatureValues& features);

// Adds to `features`. A number or a boolean becomes its text, and null the empty value.
absl::Status ParseFeaturesJson(std::string_view json, FeatureValues& features);

}  // namespace adrank
