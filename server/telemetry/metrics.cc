#include "server/telemetry/metrics.h"

#include <prometheus/text_serializer.h>

#include "server/telemetry/metrics_page.h"

namespace adrank {

HttpReply Metrics::Scrape() const {
  return {.body = prometheus::TextSerializer().Serialize(Collect()),
          .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

std::vector<prometheus::MetricFamily> Metrics::Collect() const {
  Page page(sources_.stats);
  AddCalls(page, sources_.data_port);
  AddAuctions(page, sources_.policy_names.names());
  AddClicks(page, sources_.app_names.names());
  AddFiles(page, sources_.refresher);

  page.Family("adrank_certificate_expiry_timestamp_seconds",
              "When the certificates in use run out.");
  for (const Tls::Expiry& expiry : sources_.tls.Expiries()) {
    page.Add(static_cast<double>(expiry.unix_seconds), {{"file", expiry.certificate}});
  }
  page.Family("adrank_logged_auctions_total", "Auctions sampled for the decision log.");
  page.Add(static_cast<double>(sources_.decision_log.written()), {{"result", "written"}});
  page.Add(static_cast<double>(sources_.decision_log.lost()) +
               page.Sum([](auto& stats) { return &stats.decisions_dropped; }),
           {{"result", "dropped"}});
  AddProcess(page, started_);
  return std::move(page).Finish();
}

}  // namespace adrank
