// The click half of `adrank fit`: from click logs to thresholds and discounts.
#pragma once

#include <string>
#include <vector>

#include "models/dwell/click_fit.h"
#include "models/fit/half.h"

namespace adrank {

struct ClickHalfOptions {
  std::vector<std::string> paths;
  ClickFitOptions fit;
};

// Without a log, it carries over the previous model's click half and its history.
absl::Status FitClickHalf(const ClickHalfOptions& options, const FitContext& context,
                          FitOutput& output);

}  // namespace adrank
