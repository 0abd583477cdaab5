// All of `adrank fit` but the files that it writes: logs in, a model and a result out.
#pragma once

#include <string>

#include "models/fit/click_half.h"
#include "models/fit/hide_half.h"

namespace adrank {

struct FitOptions {
  FitContext context;
  ClickHalfOptions clicks;
  HideHalfOptions hides;
  std::string version;  // Empty: a hash of the model's content.
};

struct FittedModel : FitOutput {
  std::string file_bytes;
};

absl::StatusOr<FittedModel> Fit(const FitOptions& options);

}  // namespace adrank
