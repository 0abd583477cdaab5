// Simulated apps and clicks, with a known accidental component.
#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <vector>

namespace adrank {

using Random = std::mt19937_64;

struct PlantedApp {
  // Itself on one day of the simulation, from 0.
  PlantedApp OnDay(int day) const;

  std::string app_id;
  double threshold_ms = 1800;  // The median of its accidental clicks, before any overhead.
  double accidental_share = 0.15;
  double unmeasured_share = 0;
  double traffic = 1;   // Relative to the other apps.
  int32_t step_ms = 1;  // Dwell is rounded down to this.

  // The rest make a mess.
  double accident_sigma = 0.35;  // In ln(dwell).
  double bot_share = 0;          // Clicks near 100 ms.
  double weibull_shape =
      0;                   // Unless 0, visits are Weibull with a scale of 30 s, whatever the page.
  double overhead_ms = 0;  // Added to all dwell.
  double withheld_share = 0;  // Of the dwells under kShortDwellMs, which are not reported.
  double padding_ms = 0;      // Added to the dwells under kShortDwellMs.
  bool missing_as_zero = false;

  // What changes from kChangeDay on: it starts to pad, has this many accidents, or nearly stops.
  double later_padding_ms = 0;
  std::optional<double> later_accidental_share = {};
  double later_traffic_share = 1;

  static constexpr double kShortDwellMs = 3000;
  static constexpr int kChangeDay = 14;
};

// One app for each kind of mess that real logs have, named after it.
std::vector<PlantedApp> MessyApps();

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

// The share of the app's clicks that are not under its threshold, before any is withheld, padded or
// rounded, if all of `pages` are clicked alike.
double PlantedNacr(const PlantedApp& app, std::span<const PlantedPage> pages);

bool Happens(double probability, Random& random);
double Normal(double mean, double deviation, Random& random);

}  // namespace adrank
