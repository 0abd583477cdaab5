// Writes simulated logs, and the truth that was planted in them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "adrank/v1/results/simulate.pb.h"
#include "core/base/status.h"
#include "models/simulate/hide_world.h"

namespace adrank {

struct SimulateOptions {
  uint64_t seed = 1;
  int apps = 6;
  std::vector<std::string> messes = {};  // Further apps: ids of MessyApps, or "all".
  int64_t clicks = 500'000;
  int64_t impressions = 300'000;
  int64_t auctions = 20'000;
  int candidates = 20;
  bool mixed_demand = false;  // CPM and CPA bids too, with floors, tiers and exclusion groups.
  int feedback_days = 0;      // 0: the feedback log has no dates.
  HideWorldOptions hides = {};
};

// Writes clicks.csv, impressions.csv, feedback.csv, ads.csv, auctions.csv, truth_apps.csv,
// truth_ads.csv and truth_auctions.csv. Each log has a random stream of its own, so one's size does
// not change another.
absl::StatusOr<v1::SimulateResult> Simulate(const SimulateOptions& options,
                                            const std::filesystem::path& folder);

}  // namespace adrank
