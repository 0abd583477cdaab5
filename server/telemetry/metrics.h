// What /metrics shows. docs/metrics.md lists the series.
#pragma once

#include <prometheus/metric_family.h>

#include <deque>
#include <vector>

#include "core/service/series_names.h"
#include "core/service/worker_stats.h"
#include "server/reload/refresher.h"
#include "server/telemetry/decision_log.h"
#include "server/telemetry/http_port.h"
#include "server/transport/data_port.h"
#include "server/transport/tls.h"

namespace adrank {

// Reads its sources at each scrape, so that requests pay only for their own thread's counters.
class Metrics {
 public:
  // All of these outlive the scrapes.
  struct Sources {
    const std::deque<WorkerStats>& stats;
    const SeriesNames& app_names;
    const SeriesNames& policy_names;
    const Refresher& refresher;
    const Tls& tls;
    const DataPort& data_port;
    const DecisionLog& decision_log;
  };

  explicit Metrics(Sources sources) : sources_(sources) {}

  // The page, in Prometheus's text format.
  HttpReply Scrape() const;

 private:
  std::vector<prometheus::MetricFamily> Collect() const;

  Sources sources_;
  std::chrono::system_clock::time_point started_ = std::chrono::system_clock::now();
};

}  // namespace adrank
