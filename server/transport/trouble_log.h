// Tells the log what a worker has refused and dropped, without a line for each.
#pragma once

#include <array>
#include <chrono>

#include "server/transport/port_stats.h"

namespace adrank {

class TroubleLog {
 public:
  // Logs what `stats` has counted since the last line, if anything, and at most once a minute.
  void Update(const PortStats& stats, std::chrono::steady_clock::time_point now);

 private:
  std::array<double, kRefusalCount> refusals_ = {};
  std::array<double, kDropCount> drops_ = {};
  std::chrono::steady_clock::time_point quiet_until_;
};

}  // namespace adrank
