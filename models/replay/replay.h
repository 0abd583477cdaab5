// All of `adrank replay` but the files that it writes: what each rule and setting would cost.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/report/section.h"
#include "models/hide/feedback_log.h"
#include "models/replay/tuning.h"

namespace adrank {

struct ReplayOptions {
  std::vector<std::string> auction_paths;
  LogOptions logs;
  size_t top = 0;
  v1::Pricing pricing = v1::CRITICAL_PRICE;

  // Where estimates come from: a model file, feedback to fit them on, or both.
  std::string model_path;
  FeedbackInput feedback;
  std::vector<std::string> estimates = {"model",  "joint",   "corrected",
                                        "biased", "ad-only", "oracle"};

  // What judges them. With neither, half of the feedback is set aside.
  std::string truth_path;
  std::vector<std::string> holdout_paths;

  std::vector<double> taus = {0.01, 0.02, 0.05, 0.1, 0.2, 0.3};
  std::vector<int64_t> hide_prices_micros;  // Empty: a range that suits each estimate.
  Goal goal;
};

struct ReplayRow {
  std::string estimate;
  AuctionSettings settings;
  ReplayResult result;
};

struct Replay {
  std::string description;  // Of the inputs and the judge.
  std::vector<ReplayRow> sweep;
  // With a goal, and for the first estimate: the setting on the half of the auctions that it was
  // found on, and on the other half.
  std::vector<ReplayRow> tuned;
};

absl::StatusOr<Replay> RunReplay(const ReplayOptions& options);

}  // namespace adrank
