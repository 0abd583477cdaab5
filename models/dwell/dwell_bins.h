// The bins in which dwell is counted, and how they become a histogram at an app's resolution.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "models/stats/mixture.h"

namespace adrank {

// Shorter dwell is also counted by the millisecond, and no fitted threshold is longer. So the
// counts behind a discount are exactly Bill's verdicts.
inline constexpr int32_t kExactBelowMs = 10'000;

inline constexpr size_t kMaxDwellBins = 128;
using BinCounts = std::array<double, kMaxDwellBins>;

// The lower edge of each bin, in milliseconds. The first bin is zero dwell and the last is dwell
// over 600 s. Bins are about 9% wide. Every whole second up to kExactBelowMs is an edge, and from
// there on every edge but the last is a whole second. Model files hold counts by these bins, so
// other bins need a new format.
std::span<const int32_t> DwellEdgesMs();

uint8_t DwellBinOf(int64_t dwell_ms);

// The axis on which dwell is fitted.
inline double LogSeconds(double milliseconds) { return std::log(milliseconds / 1000); }

// ln(seconds) at the middle of a bin.
double LogSecondsOfBin(size_t bin);

struct HistogramOptions {
  int32_t from_ms = 1;      // The bins under the one that holds this are left out.
  bool merge_empty = true;  // A run of empty bins is one bin.
};

// Over ln(seconds), from one step to 600 s. A value v stands for [v, v + step). It has no counts if
// no click is in that range.
Histogram ToHistogram(const BinCounts& counts, int32_t resolution_ms,
                      const HistogramOptions& options = {});

}  // namespace adrank
