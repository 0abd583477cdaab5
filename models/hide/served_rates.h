// From a regression to what the server holds: coefficients for new ads, and a rate for known ones.
#pragma once

#include <span>
#include <vector>

#include "adrank/v1/model.pb.h"
#include "models/hide/features.h"
#include "models/stats/regression.h"

namespace adrank {

// The ad side of `fit`, which was fitted on `table`, averaged over the contexts with the trials of
// `users`. Without `users`, terms that involve a user are left out. Features are matched by name.
//
// An interaction of a user and an ad feature becomes the shift that it gives the ad level's mean
// odds. That is exact while hides are rare and one ad feature interacts, and close otherwise.
v1::FeatureModel AdSideOf(const Regression& fit, const BinomialTable& table,
                          std::span<const Feature> features, std::span<const Totals> users = {});

// By item of `table`, whose item factors are the features of `model`: the rate that the server
// would give it as a new ad, with `own_effects` added to its score.
std::vector<double> ServedRates(const v1::FeatureModel& model, const BinomialTable& table,
                                std::span<const double> own_effects = {});

}  // namespace adrank
