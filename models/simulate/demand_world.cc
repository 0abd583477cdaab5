#include "models/simulate/demand_world.h"

#include <fmt/core.h>

#include <cmath>

namespace adrank {
namespace {

// About half of the usual bid of 10 for a thousand impressions, so that it turns a few away.
constexpr int64_t kFloorCpmMicros = 5'000'000;
// A deal's floor, as a share of its bid.
constexpr double kDealFloor = 0.8;
constexpr int kExclusionGroups = 10;

}  // namespace

PlantedDemand PlantedDemand::Draw(Random& random) {
  return {.bid_type = Happens(0.6, random)   ? "CPC"
                      : Happens(0.6, random) ? "CPM"
                                             : "CPA",
          .conversion_probability = std::uniform_real_distribution(0.01, 0.1)(random),
          .has_deal = Happens(0.1, random),
          .priority = Happens(0.01, random) ? 1 : 0,
          .exclusion_group = static_cast<int>(random() % kExclusionGroups)};
}

std::string PlantedDemand::Cells(double cpc_micros, double click_probability) const {
  const bool per_mille = bid_type == "CPM";
  const bool per_action = bid_type == "CPA";
  const double bid = per_mille    ? 1000 * cpc_micros * click_probability
                     : per_action ? cpc_micros / conversion_probability
                                  : cpc_micros;
  // CPM demand comes from exchanges, and pays its bid.
  return fmt::format("{},{},{},{},{},{:d},{},{},{}", std::llround(bid),
                     per_mille ? "" : fmt::format("{:.6f}", click_probability), bid_type,
                     per_action ? fmt::format("{:.6f}", conversion_probability) : "",
                     has_deal ? std::llround(kDealFloor * bid) : 0, per_mille, priority,
                     exclusion_group, kFloorCpmMicros);
}

}  // namespace adrank
