#include "models/simulate/dwell_world.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace adrank {

bool Happens(double probability, Random& random) {
  return std::generate_canonical<double, 53>(random) < probability;
}

double Normal(double mean, double deviation, Random& random) {
  return mean + deviation * std::normal_distribution()(random);
}

std::vector<PlantedApp> PlantApps(int count, Random& random) {
  std::vector<PlantedApp> apps = {
      {"mail", 1500, 0.06, 0.05, 0.8},  {"news", 1800, 0.15, 0.10, 1.0},
      {"games", 2400, 0.35, 0.20, 0.7}, {"weather", 2000, 0.22, 0.08, 0.4, true},
      {"reader", 0, 0, 0.05, 0.3},      {"startup", 2100, 0.20, 0.15, 0.003}};
  std::uniform_real_distribution<double> unit;
  while (std::ssize(apps) < count) {
    apps.push_back({fmt::format("app{}", apps.size() + 1), std::round(1300 + 1400 * unit(random)),
                    0.35 * unit(random), 0.3 * unit(random), 2 / static_cast<double>(apps.size()),
                    Happens(0.1, random)});
  }
  apps.resize(count);
  return apps;
}

PlantedPage PlantedPage::Draw(Random& random, double short_median_seconds) {
  return {Normal(std::log(short_median_seconds), 0.2, random), Normal(std::log(90.0), 0.25, random),
          std::uniform_real_distribution(0.3, 0.6)(random)};
}

SimulatedClick DrawClick(const PlantedApp& app, const PlantedPage& page, bool accidental,
                         Random& random) {
  const double log_seconds = accidental ? Normal(std::log(app.threshold_ms / 1000), 0.35, random)
                             : Happens(page.long_share, random)
                                 ? Normal(page.long_log_seconds, 0.8, random)
                                 : Normal(page.short_log_seconds, 0.7, random);
  const auto dwell_ms = static_cast<int64_t>(1000 * std::exp(log_seconds));
  SimulatedClick click = {
      accidental, app.whole_seconds ? dwell_ms / 1000 * 1000 : dwell_ms,
      !accidental && Happens(1 / (1 + std::exp(5 - 0.4 * log_seconds)), random)};
  if (Happens(app.unmeasured_share, random)) click.dwell_ms.reset();
  return click;
}

}  // namespace adrank
