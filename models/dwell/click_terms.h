// What the two estimators of the click half are given, and the steps that they share.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "adrank/v1/model.pb.h"
#include "adrank/v1/results/click_fit.pb.h"
#include "models/dwell/click_counts.h"
#include "models/dwell/click_memory.h"
#include "models/dwell/thresholds.h"
#include "models/logs/warn.h"

namespace adrank {

struct DiscountOptions {
  IntervalMethod interval = IntervalMethod::kAgrestiCoull;
  bool nacr_from_mixture = false;
  bool unmeasured_as_valid = false;
  std::string pivot = {};
  std::optional<double> pivot_limit = {};
};

struct ClickFitOptions {
  // What the counts must hold for this fit.
  AdDetail ad_detail() const {
    if (estimator != v1::ClickFitResult::VOTES) return AdDetail::kNone;
    return votes.common_ads ? AdDetail::kMilliseconds : AdDetail::kBins;
  }

  v1::ClickFitResult::Estimator estimator = v1::ClickFitResult::BUMP;
  VoteOptions votes = {};
  ThresholdRule rule = ThresholdRule::kCenter;
  DiscountOptions discounts = {};
  double half_life_days = kDefaultHalfLifeDays;
  // Apps whose missing dwell, and whose change since the last fit, are to be taken on trust.
  std::vector<std::string> trusted_apps = {};
  bool histograms = false;
  std::function<void(std::string_view task, double share)> progress = {};
};

// One fit in the making. The first entries of model.apps and of result.apps are the apps of
// `logged`, in its order. The model's further apps are carried over from `previous`.
struct ClickTerms {
  int logged_count() const { return static_cast<int>(logged.size()); }

  // Calls `fit(i)` for each logged app, on all cores, and reports the progress.
  void ForEachLogged(const std::function<void(int)>& fit) const;

  // Sets the default threshold to the median of `own_ms` and of the carried apps' own thresholds,
  // and gives it to the apps whose source is DEFAULT.
  void SetDefaultThreshold(std::vector<double> own_ms);

  // The position in the model of the app that --pivot names. It has to be measured.
  absl::StatusOr<int> NamedPivot() const;

  // Makes an app the pivot, once the other logged apps have their factors.
  void SetPivot(int pivot);

  // Keeps the histogram of `bins` for the report, if there is to be one.
  void KeepHistogram(int app, const BinCounts& bins, int32_t resolution_ms,
                     const v1::DwellMixture& mixture, bool first_is_accidental);

  const std::vector<AppClicks>& logged;
  const ClickFitOptions& options;
  const v1::Model& previous;
  v1::Model& model;
  v1::ClickFitResult& result;
  Warnings& warnings;
};

// Whether the app's threshold is neither the default one, nor 0 for want of accidents.
bool HasThreshold(const v1::App& app);

// The last few weeks in which the app has clicks, or none if it has only one.
std::vector<Week> RecentWeeks(const AppClicks& app);

void AddWeek(Week week, double threshold_ms, v1::ClickFitResult::AppFit& app);

Estimate NacrOf(const v1::App& app);
void SetNacr(const Estimate& nacr, v1::App& app);
void SetInterval(const Estimate& estimate, v1::Interval& interval);

}  // namespace adrank
