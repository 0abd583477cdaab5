// Simulated ads that are sold on other terms than a plain bid per click.
#pragma once

#include <string>
#include <string_view>

#include "models/simulate/dwell_world.h"

namespace adrank {

// How one ad is bought. It changes the unit of its bid, and not what an impression of it is worth.
struct PlantedDemand {
  // An auction log has these after bid_micros and p_click.
  static constexpr std::string_view kColumns =
      "bid_type,p_conversion,candidate_floor_micros,first_price,priority,exclusion_group,"
      "floor_cpm_micros";

  // Most ads stay CPC. Some are deals with a floor of their own, and a few are in a higher tier.
  static PlantedDemand Draw(Random& random);

  // The cells from bid_micros on, for an ad that would bid `cpc_micros` for a click.
  std::string Cells(double cpc_micros, double click_probability) const;

  std::string_view bid_type;
  double conversion_probability;
  bool has_deal;
  int priority;
  int exclusion_group;
};

}  // namespace adrank
