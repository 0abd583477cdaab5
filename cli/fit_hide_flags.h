// The options of `adrank fit` that belong to the hide half.
#pragma once

#include "cli/flags/command.h"
#include "models/fit/hide_half.h"

namespace adrank {

// Adds them under a heading of their own. The command already has --previous.
void AddHideFitFlags(Command command, HideHalfOptions& options);

// Refuses options that make no sense together.
absl::Status CheckHideFitFlags(const HideHalfOptions& options);

}  // namespace adrank
