// Simulated apps and clicks, with a known accidental component.
#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace adrank {

using Random = std::mt19937_64;

struct PlantedApp {
  std::string app_id;
  double threshold_ms = 1800;  // The median of its accidental clicks.
  double accidental_share = 0.15;
  double unmeasured_share = 0;
  double traffic = 1;  // Relative to the other apps.
  bool whole_seconds = false;
};

// The first six are the same for every seed. The rest are drawn, with a long tail of small ones.
std::vector<PlantedApp> PlantApps(int count, Random& random);

// How long deliberate visits to one ad's page last: a mixture of short and long ones.
struct PlantedPage {
  // Ads differ around the given median of short visits.
  static PlantedPage Draw(Random& random, double short_median_seconds = 12);

  double short_log_seconds;
  double long_log_seconds;
  double long_share;
};

struct SimulatedClick {
  bool accidental;
  std::optional<int64_t> dwell_ms;
  bool converted;
};

SimulatedClick DrawClick(const PlantedApp& app, const PlantedPage& page, bool accidental,
                         Random& random);

bool Happens(double probability, Random& random);
double Normal(double mean, double deviation, Random& random);

}  // namespace adrank
