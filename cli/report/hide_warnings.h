// The sentences for the warnings of the hide half, of `replay` and of `abtest`.
#pragma once

#include <string>

#include "adrank/v1/results/warning.pb.h"

namespace adrank {

// For a code from 200 to 299. WarningText calls it.
std::string HideWarningText(const v1::Warning& warning);

}  // namespace adrank
