// The results of `adrank model pack`, `diff`, `publish` and `versions`, for people.
#pragma once

#include <string>

#include "adrank/v1/results/rollout.pb.h"

namespace adrank {

std::string PackText(const v1::PackResult& result);

// Without `details`, the list of apps is cut short.
std::string DiffText(const v1::ModelDiff& diff, bool details);

// A refusal is left to the command's error message.
std::string PublishText(const v1::PublishResult& result);

std::string VersionsText(const v1::ModelVersions& versions);

// For the codes from 400.
std::string RolloutWarningText(const v1::Warning& warning);

// Each on a line of its own, after a line break.
std::string ListOfReasons(const google::protobuf::RepeatedPtrField<v1::Warning>& warnings);

}  // namespace adrank
