// The click half of a model: thresholds, then rates, then the pivot, then discounts.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "adrank/v1/model.pb.h"
#include "models/dwell/click_counts.h"
#include "models/dwell/click_rates.h"
#include "models/dwell/conversion.h"
#include "models/dwell/thresholds.h"

namespace adrank {

struct DiscountOptions {
  IntervalMethod interval = IntervalMethod::kAgrestiCoull;
  bool nacr_from_mixture = false;
  bool unmeasured_as_valid = false;
  // Section 5.4 of the paper: the pivot's threshold for all, and only the ads shared with the
  // pivot. The counts must have been made with `exact_by_ad`.
  bool common_ads = false;
  std::string pivot = {};
  std::optional<double> pivot_limit = {};
};

struct ClickFitOptions {
  ThresholdOptions thresholds = {};
  bool choose_family = false;
  bool shared_threshold = false;  // That of the app with the most clicks, for all.
  DiscountOptions discounts = {};
  std::function<void(std::string_view task, double share)> progress = {};
};

// What the summary and the report show beyond the model.
struct ClickFindings {
  struct App {
    ThresholdFit fit;
    std::map<uint16_t, double> weekly_threshold_ms;  // Where a week has one of its own.
    Flagged flagged;
    // Clicks stand in for money unless all have a CPC.
    double spend = 0;
    double flagged_spend = 0;
  };

  std::vector<App> apps;  // Those of the log, which are the first in the model, in its order.
  bool spend_is_money = false;
  v1::DwellFamily family = v1::LOG_NORMAL;
  std::optional<std::array<double, 3>> mean_aic_by_family;
  std::optional<ConversionCheck> conversions;
  std::optional<std::chrono::sys_days> newest;
};

// Sets the apps, the default threshold and the pivot of `model`. The apps of `previous` that the
// log lacks are carried over, and its pivot has the incumbent's advantage.
absl::StatusOr<ClickFindings> FitClicks(const ClickCounts& counts, const ClickFitOptions& options,
                                        const v1::Model& previous, v1::Model& model);

}  // namespace adrank
