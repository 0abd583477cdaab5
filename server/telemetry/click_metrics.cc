// The metrics of clicks: their verdicts and their charges.
#include "server/telemetry/metrics_page.h"

namespace adrank {

void AddClicks(Page& page, const std::vector<std::string>& apps) {
  page.Family("adrank_clicks_total", "Clicks billed. A click that is billed again counts again.");
  for (size_t i = 0; i < apps.size(); ++i) {
    for (const v1::Verdict verdict : {v1::VALID, v1::ACCIDENTAL, v1::UNMEASURED}) {
      page.Add(page.Sum([&](auto& stats) { return &stats.apps[i].clicks[verdict]; }),
               {{"app_id", apps[i]}, {"verdict", v1::Verdict_Name(verdict)}});
    }
  }
  const auto by_app = [&](const char* name, Counter AppStats::* counter, const char* help) {
    page.Family(name, help);
    for (size_t i = 0; i < apps.size(); ++i) {
      page.Add(page.Sum([&](auto& stats) { return &(stats.apps[i].*counter); }),
               {{"app_id", apps[i]}});
    }
  };
  by_app("adrank_charged_micros_total", &AppStats::charged_micros, "Money charged for clicks.");
  by_app("adrank_discounted_micros_total", &AppStats::discounted_micros, "Money taken off clicks.");
  by_app("adrank_negative_dwells_total", &AppStats::negative_dwells,
         "Clicks that were billed as unmeasured because their dwell was negative.");
}

}  // namespace adrank
