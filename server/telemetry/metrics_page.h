// One scrape as it is put together, and the function that adds each subject to it.
#pragma once

#include <prometheus/metric_family.h>

#include <chrono>
#include <deque>
#include <string>
#include <vector>

#include "core/service/worker_stats.h"

namespace adrank {

class DataPort;
class Refresher;

using Labels = std::vector<prometheus::ClientMetric::Label>;

inline double UnixSeconds(std::chrono::system_clock::time_point time) {
  return std::chrono::duration<double>(time.time_since_epoch()).count();
}

// Samples go to the family begun last.
class Page {
 public:
  explicit Page(const std::deque<WorkerStats>& stats) : stats_(stats) {}

  // A name that ends in _total is a counter.
  Page& Family(std::string name, std::string help) {
    const auto type =
        name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
    families_.push_back({std::move(name), std::move(help), type, {}});
    return *this;
  }

  void Add(double value, Labels labels = {}) {
    prometheus::ClientMetric& metric = families_.back().metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = value;
  }

  void AddHistogram(prometheus::ClientMetric::Histogram histogram, Labels labels) {
    Add(0, std::move(labels));
    families_.back().type = prometheus::MetricType::Histogram;
    families_.back().metric.back().histogram = std::move(histogram);
  }

  // The sum over all threads of the counter that `pick` points to.
  template <typename Pick>
  double Sum(Pick pick) const {
    double sum = 0;
    for (const WorkerStats& stats : stats_) sum += pick(stats)->value();
    return sum;
  }

  std::vector<prometheus::MetricFamily> Finish() && {
    std::erase_if(families_, [](const auto& family) { return family.metric.empty(); });
    return std::move(families_);
  }

 private:
  const std::deque<WorkerStats>& stats_;
  std::vector<prometheus::MetricFamily> families_;
};

// Each is in the file named after its subject, such as call_metrics.cc. The lists of names are by
// counter slot.
void AddCalls(Page& page, const DataPort& port);
void AddAuctions(Page& page, const std::vector<std::string>& policies);
void AddClicks(Page& page, const std::vector<std::string>& apps);
void AddFiles(Page& page, const Refresher& refresher);
void AddProcess(Page& page, std::chrono::system_clock::time_point started);

}  // namespace adrank
