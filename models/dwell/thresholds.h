// The dwell threshold of one app, or of one segment or week of it. docs/accidental-clicks.md gives
// the method.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "adrank/v1/model.pb.h"
#include "models/dwell/click_counts.h"
#include "models/dwell/dwell_bins.h"
#include "models/stats/inference.h"
#include "models/stats/mixture.h"

namespace adrank {

inline constexpr int32_t kPaperThresholdMs = 2100;

enum class Statistic : uint8_t { kMedian, kMean };

enum class ThresholdRule : uint8_t {
  kCenter,     // The paper's: the center of the first component, which flags about half of it.
  kCrossover,  // Where a click becomes more likely deliberate than accidental.
};

struct ThresholdOptions {
  v1::DwellFamily family = v1::LOG_NORMAL;
  Criterion criterion = Criterion::kAic;
  Statistic per_ad = Statistic::kMedian;
  Statistic across_ads = Statistic::kMedian;
  ThresholdRule rule = ThresholdRule::kCenter;
};

// Which of an app's clicks to use.
struct ClickSubset {
  std::optional<std::string_view> segment = {};
  std::optional<uint16_t> week = {};
};

struct ThresholdFit {
  bool has_own_threshold() const { return source == v1::FITTED || source == v1::POOLED; }

  v1::ThresholdSource source = v1::DEFAULT;
  Estimate threshold_ms;  // 0 without a threshold of its own, and no interval for a week.
  int32_t resolution_ms = 1;
  std::array<int, kMaxComponents> ads_by_components = {};
  int votes = 0;
  BinCounts bins = {};  // Of all measured clicks.
  std::optional<Mixture> pooled;
  bool pooled_first_is_accidental = false;
  std::optional<int32_t> long_click_ms;
};

ThresholdFit FitThreshold(const AppClicks& app, const ClickSubset& subset,
                          const ThresholdOptions& options);

// The mean over a sample of the ads with enough clicks of their best mixture's AIC, for LOG_NORMAL,
// GAMMA and WEIBULL in that order. Empty if there is no such ad.
std::optional<std::array<double, 3>> MeanAicByFamily(std::span<const AppClicks> apps);

v1::DwellMixture ToProto(const Mixture& mixture);

}  // namespace adrank
