// The sentences of the warnings about the click half of a fit.
#pragma once

#include <string>

#include "adrank/v1/results/warning.pb.h"

namespace adrank {

// For the codes from 100 to 199. WarningText calls it.
std::string ClickWarningText(const v1::Warning& warning);

}  // namespace adrank
