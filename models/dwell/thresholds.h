// The paper's threshold of one app, or of one segment or week of it: the vote of its ads.
// docs/accidental-clicks.md gives the method.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "adrank/v1/model.pb.h"
#include "models/dwell/click_counts.h"
#include "models/dwell/dwell_bins.h"
#include "models/dwell/landmarks.h"
#include "models/stats/inference.h"
#include "models/stats/mixture.h"

namespace adrank {

inline constexpr int32_t kPaperThresholdMs = 2100;

enum class Statistic : uint8_t { kMedian, kMean };

struct VoteOptions {
  v1::DwellFamily family = v1::LOG_NORMAL;  // Unspecified: the one with the best mean AIC.
  Criterion criterion = Criterion::kAic;
  Statistic per_ad = Statistic::kMedian;
  Statistic across_ads = Statistic::kMedian;
  bool shared_threshold = false;  // That of the app with the most clicks, for all.
  // Section 5.4 of the paper: the pivot's threshold for all, and only the ads shared with the
  // pivot.
  bool common_ads = false;
};

struct ThresholdFit {
  bool has_own_threshold() const { return source == v1::FITTED || source == v1::POOLED; }

  v1::ThresholdSource source = v1::DEFAULT;
  Estimate threshold_ms;  // 0 without a threshold of its own, and no interval for a week.
  int32_t resolution_ms = 1;
  std::array<int, kMaxComponents> ads_by_components = {};
  int votes = 0;                  // The ads that voted.
  BinCounts bins = {};            // Of all measured clicks.
  std::optional<Mixture> pooled;  // One mixture over all of them.
  bool pooled_first_is_accidental = false;
  std::optional<int32_t> long_click_ms;
};

// `options` names a family.
ThresholdFit FitThreshold(const AppClicks& app, const ClickSubset& subset,
                          const VoteOptions& options, ThresholdRule rule);

// The mean over a sample of the ads with enough clicks of their best mixture's AIC, for LOG_NORMAL,
// GAMMA and WEIBULL in that order. Empty if there is no such ad.
std::vector<double> MeanAicByFamily(std::span<const AppClicks> apps);

v1::DwellMixture ToProto(const Mixture& mixture);

}  // namespace adrank
