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

double LogSeconds(double milliseconds) { return std::log(milliseconds / 1000); }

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

int32_t DetectResolutionMs(const SparseCounts& short_ms) {
  const auto on_step = [&](uint32_t step) {
    double clicks = 0;
    short_ms.ForEach([&](uint32_t ms, int64_t count) {
      if (ms > 0 && ms % step == 0) clicks += static_cast<double>(count);
    });
    return clicks;
  };
  const double all = on_step(1);
  if (all < 3) return 1;  // Three values are on a step of 100 by chance once in a million.
  int32_t resolution = 1;
  for (const int32_t step : {50, 100, 200, 250, 500, 1000}) {
    if (on_step(step) >= 0.9 * all) resolution = step;
  }
  // A minority in whole seconds would otherwise show as narrow components at 1 s and 2 s.
  const double by_chance = resolution / 1000.0;
  return on_step(1000) >= std::max({10.0, 0.05 * all, 3 * by_chance * all}) ? 1000 : resolution;
}

Histogram ToHistogram(const BinCounts& counts, int32_t resolution_ms, bool merge_empty) {
  const std::span<const int32_t> edges = DwellEdgesMs();
  const auto next_step = [&](int32_t ms) {
    return (ms + resolution_ms - 1) / resolution_ms * resolution_ms;
  };
  // A bin with no step in it belongs to the step before.
  std::vector<std::pair<int32_t, double>> steps;
  for (size_t bin = 1; bin + 1 < edges.size(); ++bin) {
    if (const int32_t start = next_step(edges[bin]); start < edges[bin + 1])
      steps.emplace_back(start, 0);
    if (!steps.empty()) steps.back().second += counts[bin];
  }
  Histogram histogram;
  // A narrower component is a spike, such as a video's end or a time-out, and not a kind of visit.
  // It would use up one of the three, and so merge accidents with short visits.
  histogram.min_scale = 0.2;
  for (const auto& [start, count] : steps) {
    if (merge_empty && count == 0 && !histogram.counts.empty() && histogram.counts.back() == 0)
      continue;
    histogram.edges.push_back(LogSeconds(start));
    histogram.counts.push_back(count);
  }
  histogram.edges.push_back(LogSeconds(next_step(edges.back())));
  return histogram.total() > 0 ? histogram : Histogram();
}

}  // namespace adrank
