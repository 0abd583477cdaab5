// The metrics of auctions: what they fill, give up and avoid.
#include "server/telemetry/metrics_page.h"

namespace adrank {

void AddAuctions(Page& page, const std::vector<std::string>& policies) {
  const auto by_policy = [&](const char* name, Counter PolicyStats::* counter, const char* help) {
    page.Family(name, help);
    for (size_t i = 0; i < policies.size(); ++i) {
      page.Add(page.Sum([&](auto& stats) { return &(stats.policies[i].*counter); }),
               {{"policy", policies[i]}});
    }
  };
  by_policy("adrank_auctions_total", &PolicyStats::auctions, "Auctions run.");
  by_policy("adrank_unfilled_auctions_total", &PolicyStats::unfilled_auctions,
            "Auctions with no eligible candidate.");
  by_policy("adrank_slots_total", &PolicyStats::slots, "Slots filled.");
  by_policy("adrank_changed_slots_total", &PolicyStats::changed_slots,
            "Slots that did not go to the ad with the top eCPI.");
  by_policy("adrank_top_ecpi_micros_total", &PolicyStats::top_ecpi_micros,
            "The top eCPI, summed over slots.");
  by_policy("adrank_ecpi_given_up_micros_total", &PolicyStats::ecpi_given_up_micros,
            "The top eCPI less the winner's, summed over slots.");
  by_policy("adrank_top_hides_total", &PolicyStats::top_hides,
            "The hides that the model expects for the ads with the top eCPI.");
  by_policy("adrank_hides_avoided_total", &PolicyStats::hides_avoided,
            "Those hides less the ones that the model expects for the winners.");
  by_policy("adrank_paid_micros_total", &PolicyStats::paid_micros,
            "What the winners are expected to pay at their prices, before discounts.");
  by_policy("adrank_sampled_paid_micros_total", &PolicyStats::sampled_paid_micros,
            "What the winners are expected to pay, in a random sample of auctions.");
  by_policy("adrank_sampled_max_revenue_paid_micros_total",
            &PolicyStats::sampled_max_revenue_paid_micros,
            "What MAX_REVENUE would have been paid in the sampled auctions.");

  page.Family("adrank_winners_total", "Winners, by what set their price.");
  for (size_t i = 0; i < policies.size(); ++i) {
    for (int basis = 1; basis < v1::PriceBasis_ARRAYSIZE; ++basis) {
      page.Add(page.Sum([&](auto& stats) { return &stats.policies[i].winners[basis]; }),
               {{"policy", policies[i]}, {"price_basis", v1::PriceBasis_Name(basis)}});
    }
  }
  page.Family("adrank_rejected_candidates_total", "Candidates that took no part in their auction.");
  for (int reason = 1; reason < v1::RejectReason_ARRAYSIZE; ++reason) {
    page.Add(page.Sum([&](auto& stats) { return &stats.rejected[reason]; }),
             {{"reason", v1::RejectReason_Name(reason)}});
  }
  page.Family("adrank_ad_lookups_total",
              "Hide rates needed for candidates near the top, by whether the model had the ad.");
  page.Add(page.Sum([](auto& stats) { return &stats.known_ads; }), {{"result", "known"}});
  page.Add(page.Sum([](auto& stats) { return &stats.unknown_ads; }), {{"result", "unknown"}});
  page.Family("adrank_unknown_features_total",
              "Feature names that the model does not use, and values that it has not seen.");
  for (const auto& side : {std::pair("user", &WorkerStats::unknown_user_features),
                           {"ad", &WorkerStats::unknown_ad_features}}) {
    page.Add(page.Sum([&](auto& stats) { return &(stats.*side.second).names; }),
             {{"of", side.first}, {"part", "name"}});
    page.Add(page.Sum([&](auto& stats) { return &(stats.*side.second).values; }),
             {{"of", side.first}, {"part", "value"}});
  }
}

}  // namespace adrank
