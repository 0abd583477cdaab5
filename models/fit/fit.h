// All of `adrank fit` but the files that it writes: logs in, a model and a summary out.
#pragma once

#include <string>
#include <vector>

#include "adrank/v1/model.pb.h"
#include "cli/report/section.h"
#include "models/dwell/click_fit.h"
#include "models/hide/feedback_log.h"
#include "models/hide/hide_fit.h"

namespace adrank {

struct FitOptions {
  std::vector<std::string> click_paths;
  FeedbackInput feedback;
  LogOptions logs;
  ClickFitOptions clicks;
  HideOptions hides;
  // Supplies a half for which there is no log, the apps and ads that the logs lack, and the pivot.
  v1::Model previous;
  // Ads come and go, so a model that kept them all would grow with every refit.
  int keep_absent_fits = 90;
  std::string version;
  bool analyze = false;  // Also make the charts and the analyses of feedback, which take longer.
};

struct FitResult {
  v1::Model model;
  std::string file_bytes;
  std::vector<Section> sections;
};

absl::StatusOr<FitResult> Fit(const FitOptions& options);

}  // namespace adrank
