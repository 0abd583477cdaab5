// What the two halves of a fit are both given, and what they both add to.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "adrank/v1/model.pb.h"
#include "adrank/v1/results/fit.pb.h"
#include "core/model/model_file.h"
#include "models/logs/log_options.h"

namespace adrank {

struct FitContext {
  LogOptions logs;
  // The model of --previous and its history. Both are empty without one.
  v1::Model previous;
  ModelHistory history;
  // The age at which a day's counts have half their weight. Absent: each half has its own default.
  std::optional<double> half_life_days;
  bool analyze = false;  // Also make the charts and the analyses, which take longer.
};

// Each half sets its own part of the model, the history and the result, and appends to the result's
// logs and warnings.
struct FitOutput {
  v1::Model model;
  ModelHistory history;
  v1::FitResult result;
  std::optional<std::chrono::sys_days> newest;  // The last day in any log that was read.
};

}  // namespace adrank
