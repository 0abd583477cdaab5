// What /metrics shows. docs/metrics.md lists the series.
#pragma once

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <deque>
#include <vector>

#include "server/decision_log.h"
#include "server/refresher.h"
#include "server/series_names.h"
#include "server/tls.h"
#include "server/transport.h"
#include "server/worker_stats.h"

namespace adrank {

// Reads its sources at each scrape, so that requests pay only for their own thread's counters.
class Metrics final : public prometheus::Collectable {
 public:
  // All of these outlive the scrapes.
  struct Sources {
    const std::deque<WorkerStats>& stats;
    const SeriesNames& app_names;
    const SeriesNames& policy_names;
    const Refresher& refresher;
    const Tls& tls;
    const Transport& transport;
    const DecisionLog& decision_log;
  };

  explicit Metrics(Sources sources) : sources_(sources) {}

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  Sources sources_;
  std::chrono::system_clock::time_point started_ = std::chrono::system_clock::now();
};

}  // namespace adrank
