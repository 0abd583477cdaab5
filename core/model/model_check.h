// The ranges that model.proto states, enforced before a model is written or served.
#pragma once

#include <string_view>

#include "adrank/v1/model.pb.h"
#include "core/base/status.h"

namespace adrank {

// Names the first field that is missing, repeated or out of range.
absl::Status CheckModel(const v1::Model& model);

// A version goes into billing tokens, metric labels and file names, so it is short and printable.
absl::Status CheckVersion(std::string_view version);

}  // namespace adrank
