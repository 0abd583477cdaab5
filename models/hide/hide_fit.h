// The three estimators of an ad's hide rate. docs/hide-rates.md gives the method.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "adrank/v1/model.pb.h"
#include "models/hide/feedback.h"
#include "models/stats/selection.h"

namespace adrank {

enum class HideModel : uint8_t { kUncorrected, kTwoStage, kJoint };

inline constexpr std::array kHideModels = {HideModel::kJoint, HideModel::kTwoStage,
                                           HideModel::kUncorrected};

// What `fit` and `replay` call an estimator.
constexpr std::string_view NameOf(HideModel model) {
  return std::array{"uncorrected", "two-stage", "joint"}[static_cast<size_t>(model)];
}

struct HideOptions {
  HideModel model = HideModel::kJoint;
  // Formulas such as a+b+a:b. Where one is empty, its terms are selected.
  std::string user_terms = {};
  std::string ad_terms = {};
};

// A regression, and the table that it was fitted on if that is not the log's own.
struct SelectedModel {
  std::optional<BinomialTable> collapsed;
  TermSelection selection;
};

// The paper's model of who hides (section 5), by maximum likelihood on the user features alone.
// Its terms number the factors as `table` does.
absl::StatusOr<SelectedModel> FitUserModel(const BinomialTable& table,
                                           const std::string& user_terms);

// The paper's indicator u (section 6): whether a kind of user hides more than the average one.
struct UserIndicator {
  // `levels` are by user factor.
  bool IsProne(const BinomialTable& table, std::span<const std::optional<uint16_t>> levels) const {
    return steadied.ContextScore(table, levels) > mean_score;
  }

  SelectedModel user_model;
  Regression steadied;  // The same terms with a weak prior.
  double mean_score = 0;
};

struct HideFit {
  // Sets the hide half of a model that has none. Its ads are those of `feedback`, in their order.
  void AddTo(const Feedback& feedback, v1::Model& served) const;

  SelectedModel model;
  std::optional<GroupEffects> groups;  // Of joint, even without groupings.
  v1::FeatureModel feature_model;
  double network_mean = 0;

  // By ad: its rate over all users, and its kind.
  std::vector<double> rates;
  std::vector<uint32_t> kinds;
  // By ad: what the model expects of the users whom the ad was really shown to. NaN without any.
  std::vector<double> audience_rates;
  // Of two-stage: u, and by ad the rate where it is 1.
  std::optional<UserIndicator> indicator;
  std::vector<double> prone_rates;
};

// `like` is a fit with the same options on other counts of the same ads and users. The new one then
// has its terms, which saves selecting them.
absl::StatusOr<HideFit> FitHideRates(const Feedback& feedback, const HideOptions& options,
                                     const HideFit* like = nullptr);

}  // namespace adrank
