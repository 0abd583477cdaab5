// The sentence behind each coded warning.
#pragma once

#include <string>

#include "adrank/v1/results/warning.pb.h"

namespace adrank {

// What was found and what to do about it. A user's text in it is escaped for a terminal.
std::string WarningText(const v1::Warning& warning);

}  // namespace adrank
