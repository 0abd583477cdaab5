// How much each day of a feedback log counts, and how much the logs before it still do.
#pragma once

#include <chrono>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "adrank/v1/history/hide_history.pb.h"
#include "models/stats/binomial_table.h"

namespace adrank {

// The half-life under which all days count alike.
inline constexpr double kNoDecay = INFINITY;

// A log's impressions and hides by ad and day.
struct DailyCounts {
  BinomialTable table;                      // Its contexts are the days.
  std::vector<std::chrono::sys_days> days;  // Ascending.
  std::vector<std::string> ad_ids;
};

struct Recency {
  // A row without a date counts in full.
  double WeightOf(std::optional<std::chrono::sys_days> day) const {
    const auto found = day ? weights.find(*day) : weights.end();
    return found == weights.end() ? 1 : found->second;
  }

  double half_life_days = kNoDecay;
  std::map<std::chrono::sys_days, double> weights;  // Of the days that do not count in full.
  double past_weight = 1;                           // Of the evidence of earlier logs.
  int repeated_days = 0;                            // Those that an earlier log had too.
  v1::HideCalendar calendar;                        // With this log's days added.
};

// A day of age a has the weight 2^(-a / half-life). Without `half_life_days`, it is the one that
// has best foretold each day's hides from the days before. A log without dates is a day after the
// last.
//
// No day counts twice. If `before` has counted n of a day's impressions and the log has m, they get
// the share max(0, 1 - n / m): all of a day that was cut short comes to count, and no more.
Recency WeighDays(const DailyCounts& counts, const v1::HideCalendar& before,
                  std::optional<double> half_life_days);

}  // namespace adrank
