// The three estimators of an ad's hide rate. docs/hide-rates.md gives the method.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "adrank/v1/model.pb.h"
#include "models/hide/features.h"
#include "models/stats/selection.h"

namespace adrank {

enum class HideModel : uint8_t { kUncorrected, kTwoStage, kJoint };

struct HideOptions {
  HideModel model = HideModel::kJoint;
  // Formulas such as a+b+a:b. Where one is empty, its terms are selected.
  std::string user_terms = {};
  std::string ad_terms = {};
};

// A regression, and the table that it was fitted on if that is not the log's own.
struct SelectedModel {
  std::optional<BinomialTable> collapsed;
  Selection selection;
};

// The paper's model of who hides (section 5), by maximum likelihood on the user features alone.
// Its terms number the factors as `table` does.
absl::StatusOr<SelectedModel> FitUserModel(const BinomialTable& table,
                                           const std::string& user_terms);

// The paper's indicator u (section 6): whether a kind of user hides more than the average one.
struct UserIndicator {
  // `levels` are by user factor.
  bool IsProne(const BinomialTable& table, std::span<const uint16_t> levels) const;

  SelectedModel user_model;
  Regression steadied;  // The same terms with a weak prior.
  double mean_score = 0;
};

struct HideFit {
  SelectedModel model;
  v1::FeatureModel feature_model;
  std::vector<double> rates;  // By ad: what is served.
  double network_mean = 0;
  // By ad: what the model expects of the users whom the ad was really shown to. NaN without any.
  std::vector<double> audience_rates;
  // Of two-stage: u, and by ad the rate where it is 1.
  std::optional<UserIndicator> indicator;
  std::vector<double> prone_rates;
  std::vector<std::string> warnings;
};

// `features` are by factor of `table`.
absl::StatusOr<HideFit> FitHideRates(const BinomialTable& table, std::span<const Feature> features,
                                     const HideOptions& options);

}  // namespace adrank
