// What `adrank simulate` prints.
#pragma once

#include <string>

#include "adrank/v1/results/simulate.pb.h"

namespace adrank {

// Where the logs are, and the command that fits them.
std::string SimulateText(const v1::SimulateResult& result);

}  // namespace adrank
