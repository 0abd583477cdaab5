// The options of `adrank fit` that belong to the click half.
#pragma once

#include "cli/flags/command.h"
#include "models/fit/click_half.h"

namespace adrank {

// Adds them under headings of their own. The flags that name the logs are added apart.
void AddClickFitFlags(Command command, ClickFitOptions& clicks);

}  // namespace adrank
