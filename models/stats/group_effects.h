// Splits the items' effects into those of the groups that they belong to, and what is their own.
// A grouping can have millions of groups, where a factor of the regression can have hundreds.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "models/stats/regression.h"

namespace adrank {

// One way to group the items, such as ads by advertiser. Groupings may be nested or crossed.
struct Grouping {
  static constexpr uint32_t kNoGroup = UINT32_MAX;

  std::string name;
  std::vector<std::string> groups = {};
  std::vector<uint32_t> group_of = {};  // By item.
};

// As in Regression, each effect is the log of an expected odds ratio.
struct GroupEffects {
  struct OfGrouping {
    std::vector<double> effects;  // By group.
    double new_group_effect = 0;  // That of a group without data.
    double deviation = 0;
  };

  std::vector<OfGrouping> groupings;
  // An item without data has this and its groups' effects.
  double new_item_effect = 0;
  // By item: all that it adds to the terms of the regression, its groups' effects included.
  std::vector<double> item_effects;
  double item_deviation = 0;  // Within its groups.
};

// `fit` has item effects, and was fitted on `table`. Its terms are taken as they are.
GroupEffects FitGroupEffects(const BinomialTable& table, const Regression& fit,
                             std::span<const Grouping> groupings);

}  // namespace adrank
