// All of `adrank replay` but the files that it writes: what each rule and setting would cost.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/hide/feedback_log.h"
#include "models/replay/tuning.h"

namespace adrank {

// The names of all estimates, with the ones that a server would use first.
std::vector<std::string> AllEstimates();

struct ReplayOptions {
  std::vector<std::string> auction_paths;
  LogOptions logs = {};
  size_t top = 0;
  v1::Pricing pricing = v1::CRITICAL_PRICE;

  // Where estimates come from: a model file, feedback to fit them on as `fit` would, or both.
  std::string model_path = {};
  FeedbackInput feedback = {};
  std::optional<double> half_life_days = {};
  // Those that the inputs do not allow are left out. A goal is met with the first of the others.
  std::vector<std::string> estimates = AllEstimates();

  // What judges them. With neither, the feedback does, by cross-validation.
  std::string truth_path = {};
  std::vector<std::string> holdout_paths = {};

  std::vector<double> taus = {0.01, 0.02, 0.05, 0.1, 0.2, 0.3};
  std::vector<int64_t> hide_prices_micros = {};  // Empty: a range that suits each estimate.
  std::optional<Goal> goal = {};
};

absl::StatusOr<v1::ReplayResult> RunReplay(const ReplayOptions& options);

}  // namespace adrank
