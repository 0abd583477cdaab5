#include "models/dwell/dwell_bins.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/model/limits.h"

namespace adrank {
namespace {

std::vector<int32_t> MakeEdges() {
  constexpr double kLogWidth = 0.09;
  std::vector<int32_t> edges = {0, 1, 2, 5, 10, 20, 30, 40};
  const auto add_range = [&](double from, double to, int32_t step) {
    const int count = static_cast<int>(std::ceil(std::log(to / from) / kLogWidth));
    for (int i = 0; i < count; ++i) {
      const double edge = from * std::pow(to / from, static_cast<double>(i) / count);
      edges.push_back(step * static_cast<int32_t>(std::lround(edge / step)));
    }
  };
  add_range(50, 1000, 1);
  for (int32_t second = 1000; second < kExactBelowMs; second += 1000)
    add_range(second, second + 1000, 1);
  add_range(kExactBelowMs, kMaxDwellMs, 1000);
  edges.push_back(kMaxDwellMs + 1);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return edges;
}

}  // namespace

std::span<const int32_t> DwellEdgesMs() {
  static const std::vector<int32_t> edges = MakeEdges();
  return edges;
}

uint8_t DwellBinOf(int64_t dwell_ms) {
  // By the millisecond up to kExactBelowMs, and by the second from there.
  static const std::vector<uint8_t> table = [] {
    std::vector<uint8_t> bins;
    for (int32_t ms = 0; ms <= kMaxDwellMs + 1000; ms += ms < kExactBelowMs ? 1 : 1000) {
      bins.push_back(std::ranges::upper_bound(DwellEdgesMs(), ms) - DwellEdgesMs().begin() - 1);
    }
    return bins;
  }();
  if (dwell_ms > kMaxDwellMs) return table.back();
  return table[std::min(dwell_ms, kExactBelowMs + (dwell_ms - kExactBelowMs) / 1000)];
}

double LogSecondsOfBin(size_t bin) {
  const std::span<const int32_t> edges = DwellEdgesMs();
  return LogSeconds((edges[bin] + edges[std::min(bin + 1, edges.size() - 1)]) / 2.0);
}

Histogram ToHistogram(const BinCounts& counts, int32_t resolution_ms,
                      const HistogramOptions& options) {
  const std::span<const int32_t> edges = DwellEdgesMs();
  const auto next_step = [&](int32_t ms) {
    return (ms + resolution_ms - 1) / resolution_ms * resolution_ms;
  };
  // A bin with no step in it belongs to the step before.
  std::vector<std::pair<int32_t, double>> steps;
  steps.reserve(edges.size());
  for (size_t bin = DwellBinOf(options.from_ms); bin + 1 < edges.size(); ++bin) {
    if (const int32_t start = next_step(edges[bin]); start < edges[bin + 1])
      steps.emplace_back(start, 0);
    if (!steps.empty()) steps.back().second += counts[bin];
  }
  Histogram histogram;
  // A narrower component is a spike, such as a video's end or a time-out, and not a kind of visit.
  // It would use up one of the three, and so merge accidents with short visits.
  histogram.min_scale = 0.2;
  histogram.edges.reserve(steps.size() + 1);
  histogram.counts.reserve(steps.size());
  for (const auto& [start, count] : steps) {
    if (options.merge_empty && count == 0 && !histogram.counts.empty() &&
        histogram.counts.back() == 0)
      continue;
    histogram.edges.push_back(LogSeconds(start));
    histogram.counts.push_back(count);
  }
  histogram.edges.push_back(LogSeconds(next_step(edges.back())));
  return histogram.total() > 0 ? histogram : Histogram();
}

}  // namespace adrank
