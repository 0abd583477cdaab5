// From a regression to what the server holds: coefficients for new ads, and a rate for known ones.
#pragma once

#include <span>
#include <vector>

#include "adrank/v1/model.pb.h"
#include "models/hide/feedback.h"

namespace adrank {

// A regression, and the users to average it over.
struct Population {
  // `impressions` are by context of `table`. Without any, terms that involve a user are left out.
  Population(const Regression& fit, const BinomialTable& table, std::vector<double> impressions);

  // For an interaction of a user feature with an ad feature: by level of the latter, the log of the
  // mean odds ratio that it gives. That is its average effect as long as hides are rare.
  std::vector<double> MeanShifts(const Regression::TermFit& cross) const;

  const Regression& fit;
  const BinomialTable& table;
  const std::vector<double> impressions;
  std::vector<double> scores;  // By context, of the users' terms.
};

// The ad side of the regression, averaged over the users. Features are matched by name.
v1::FeatureModel AdSideOf(const Population& population, std::span<const Feature> features);

// Appends the groupings to the model's features, and puts their shift in its intercept.
void AddGroups(std::span<const Grouping> groupings, const GroupEffects& effects,
               v1::FeatureModel& model);

// A feature with these levels, whose coefficients are `coefficients`.
v1::FeatureModel::Feature FeatureOf(const Feature& feature, std::span<const std::string> levels,
                                    std::span<const double> coefficients);

// By ad of `feedback`: the rate that the server would give it as a new ad. With `effects`, which
// AddGroups has put in `model`, its own effect is added.
std::vector<double> ServedRates(const v1::FeatureModel& model, const Feedback& feedback,
                                const GroupEffects* effects = nullptr);

}  // namespace adrank
